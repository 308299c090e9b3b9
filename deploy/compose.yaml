# Its settings go in a .env file beside it; see docs/operations.md.
x-tocsin: &tocsin
  build: {context: .., dockerfile: deploy/Dockerfile}
  env_file: .env
  environment:
    DATABASE_URL: postgres://tocsin:${POSTGRES_PASSWORD:?Set it in .env}@postgres/tocsin
    REDIS_URL: redis://redis:6379/0
    TOCSIN_BASE_URL: ${TOCSIN_BASE_URL:?Set it in .env}
    TOCSIN_SECRET_KEY: ${TOCSIN_SECRET_KEY:?Set it in .env}
    TOCSIN_ENCRYPTION_KEYS: ${TOCSIN_ENCRYPTION_KEYS:?Set it in .env}
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}
  init: true
  restart: unless-stopped
  stop_grace_period: 45s  # so that requests in flight finish, and are not repeated

services:
  web:  # migrates, then becomes gunicorn; the worker waits for the migration
    <<: *tocsin
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 30s
      start_period: 60s
  worker:
    <<: *tocsin
    command: [celery, -A, config, --quiet, worker]
    healthcheck:  # passes while any worker has reached the database in the last minute
      test:
        - CMD
        - python
        - -c
        - "import json, urllib.request as r; assert json.load(r.urlopen('http://web:8000/healthz'))['workers']"
      interval: 30s
      start_period: 60s
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: tocsin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tocsin]
      interval: 5s
    restart: unless-stopped
  redis:  # it only wakes workers, so it saves nothing
    image: redis:7
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 30s
    restart: unless-stopped

volumes:
  postgres: {}
