"""The Django apps, one a concern."""
