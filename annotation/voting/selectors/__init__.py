"""The app's read-only queries."""
