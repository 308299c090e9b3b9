"""Django's PostgreSQL backend, made fit for a pooler in transaction mode."""
