"""Django's PostgreSQL backend, made quicker, and fit for a pooler in transaction mode."""
