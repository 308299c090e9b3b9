"""The database as a whole: its schema, its keys, and its backups."""
