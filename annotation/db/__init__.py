"""PostgreSQL helpers that are independent of any app: raw SQL, bulk writes, staging, exports and locks."""
