"""gunicorn's settings: `gunicorn -c python:config.gunicorn`. Its own options override these."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError
from gunicorn import glogging

from config.environment import load_env_files
from config.logs import Formatter

load_env_files()  # for WEB_CONCURRENCY and the log format, before any worker loads the settings


class Logger(glogging.Logger):
    """gunicorn's own logs quote paths, and a setup or password link is one."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        for handler in (*self.error_log.handlers, *self.access_log.handlers):
            handler.setFormatter(Formatter())


logger_class = Logger
wsgi_app = "config.wsgi:application"
workers = int(os.environ.get("WEB_CONCURRENCY", min(os.cpu_count() or 1, 4)))
worker_class = "gthread"
threads = 8  # each holds one database connection
keepalive = 75  # longer than a load balancer's usual 60 s, so that it closes first
control_socket_disable = True  # every gunicorn of one user would share its path


def on_starting(server: Any) -> None:
    """What is loaded before the processes fork is in memory once."""
    try:
        import_module("config.handlers")
    except (ImproperlyConfigured, CommandError) as error:
        sys.exit(str(error))  # a wrong setting or key, which needs no traceback
    import_module("kombu.transport.redis")
    gc.freeze()  # a collection writes to every object, and would copy their pages
