"""gunicorn's settings: `gunicorn -c python:config.gunicorn`. Its own options override these."""

import os

wsgi_app = "config.wsgi:application"
workers = int(os.environ.get("WEB_CONCURRENCY", min(os.cpu_count() or 1, 4)))
worker_class = "gthread"
threads = 8  # each holds one database connection
keepalive = 75  # longer than a load balancer's usual 60 s, so that it closes first
