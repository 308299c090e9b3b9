"""The real settings, on a temporary data folder and, with TEST_DATABASE=postgres, a throw-away server."""

import atexit
import os
import tempfile
from contextlib import ExitStack

from tests.support.servers import Postgres

cleanup = ExitStack()
atexit.register(cleanup.close)

# Parallel test workers inherit the server that the first process started.
if os.environ.get("TEST_DATABASE") == "postgres" and "TEST_DATABASE_URL" not in os.environ:
    os.environ["TEST_DATABASE_URL"] = cleanup.enter_context(Postgres()).url()

os.environ.update(
    TOCSIN_HOME=cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tocsin-tests-")),
    TOCSIN_BASE_URL="http://tocsin.test",
    TOCSIN_ALLOWED_NETWORKS="127.0.0.0/8",
    TOCSIN_RECIPIENT_DOMAINS="example.com",
    DATABASE_URL=os.environ.get("TEST_DATABASE_URL", ""),
    REDIS_URL="",
    EMAIL_URL="",
    # Playwright keeps an event loop in the test's thread, which Django takes for async code.
    DJANGO_ALLOW_ASYNC_UNSAFE="true",
)

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES, HOME  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in real use: threads cannot share the in-memory database safely.
    DATABASES["default"]["NAME"] = str(HOME / "test.sqlite3")
    DATABASES["default"]["OPTIONS"]["cached_statements"] = 1_000  # the tests run every query that there is
DATABASES["default"]["CONN_MAX_AGE"] = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each new test client would list every static file
WAKE_WORKERS = False
