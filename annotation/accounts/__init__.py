"""Users, roles, authentication and request limits."""
