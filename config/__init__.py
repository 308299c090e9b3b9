"""Settings, URLs, the Celery app, the command line and the one-process server."""
