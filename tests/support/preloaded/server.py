"""Imports the libraries, then forks for each client, until its input is closed."""

import gc
import marshal
import os
import runpy
import select
import signal
import socket
import sys
from contextlib import suppress
from importlib import import_module

# Only what needs no settings. One that is missing here is merely imported later.
LIBRARIES = """
    celery.app.amqp celery.app.base celery.app.task celery.fixups.django celery.schedules cron_descriptor
    cronsim crontab cryptography.fernet ctypes dateutil.parser dateutil.rrule django.contrib.admin
    django.contrib.auth.hashers django.contrib.staticfiles.finders django.core.mail django.core.management
    django.core.serializers.json django.db.migrations.executor django.template.defaultfilters django.test
    django.views.generic environ filelock jinja2 kombu.serialization orjson pydantic.fields
    pydantic.json_schema pydantic.main pydantic.type_adapter re2 requests ruamel.yaml smtplib sqlite3
    sqlparse statistics urllib3 yaml zoneinfo
"""


def next_client(listener):
    """Returns only in a new process."""
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        client, _ = listener.accept()
        if not os.fork():
            listener.close()
            return client
        client.close()
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


def watch(child, client):
    """Tell the client how its command ended. If the client is killed first, so is the command."""
    if client in select.select([os.pidfd_open(child), client], [], [])[0]:
        os.kill(child, signal.SIGKILL)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    with suppress(OSError):
        client.sendall(b"%d" % (status if status >= 0 else 128 - status))
    os._exit(0)


def become(client):
    """Take over its streams, arguments, environment and folder."""
    for number, theirs in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(theirs, number)
        os.close(theirs)
    with client.makefile("rb") as stream:
        sys.argv[:], environment, folder, mask = marshal.load(stream)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    os.umask(mask)
    sys.path.insert(0, folder)


for library in LIBRARIES.split():
    import_module(library)
gc.freeze()
print("ready", flush=True)
with next_client(socket.socket(fileno=int(sys.argv[1]))) as client:
    become(client)
    if child := os.fork():
        watch(child, client)
runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
