"""Database writes. The caller has checked that the user may see the project."""
