"""Database writes."""
