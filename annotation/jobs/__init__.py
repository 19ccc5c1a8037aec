"""Background jobs and periodic tasks. A job is a database row, and Celery carries only its id."""
