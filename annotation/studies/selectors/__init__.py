"""Read-only queries, and the values that are derived from them."""
