"""A partition and a promotion, as a process with Tocsin's settings meets them."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

from alerts.system import database
from tests.support.chaos.cluster import Cluster
from tests.support.chaos.network import OwnNetwork
from tests.support.instance import Instance
from tests.support.programs import wait_until

pytestmark = pytest.mark.one_database
FAR = "127.0.0.2"
# Each line is a request of its own.
SHELL = """
import os, sys
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
from django.db import OperationalError, close_old_connections, connection
for statement in sys.stdin:
    try:
        close_old_connections()
        with connection.cursor() as cursor:
            print(cursor.execute(statement).fetchone()[0], flush=True)
    except OperationalError:
        print("unavailable", flush=True)
"""


@contextmanager
def shell_of(home, url):
    environment = Instance(home, DATABASE_URL=url, TOCSIN_DATABASE_TIMEOUT_SECONDS="2").environment
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([sys.executable, "-c", SHELL], env=environment, cwd=home, **pipes) as shell:
        try:
            yield shell
        finally:
            shell.kill()


def ask(shell, statement):
    print(statement, file=shell.stdin)
    return shell.stdout.readline().strip()


def takes_no_writes(cluster):
    with cluster.connect() as session:
        return database.DatabaseState(
            *session.execute(database._CONDITION, {"patience": 0}).fetchone()
        ).read_only


def test_both_ends_give_up_a_connection_that_is_cut_off_and_the_next_finds_the_primary(tmp_path):
    with OwnNetwork() as network:
        if not network.is_own:
            pytest.skip("It needs a network namespace")
        with Cluster(["127.0.0.1", FAR]) as cluster, shell_of(tmp_path, cluster.url(FAR)) as shell:
            sessions = "SELECT state FROM pg_stat_activity WHERE application_name LIKE 'tocsin@%'"
            with cluster.connect() as holder:
                holder.execute("SELECT pg_advisory_lock(1)")
                print("SELECT pg_advisory_lock(1)", file=shell.stdin)
                wait_until(lambda: cluster.execute("SELECT 1 FROM pg_locks WHERE NOT granted"), "its query")
                with network.losing(FAR):
                    holder.close()  # it gets the lock, and never hears so
                    wait_until(lambda: not cluster.execute(sessions), "the server's end", timeout=20)
                    assert shell.stdout.readline() == "unavailable\n"
            assert ask(shell, "SELECT pg_is_in_recovery()") == "False"
            cluster.fail_over()  # the first host in the list is now a standby
            assert ask(shell, "SELECT pg_is_in_recovery()") == "False"
            assert not takes_no_writes(cluster)
            cluster.standby.stop()
            print("CREATE TABLE unconfirmed ()", file=shell.stdin)
            wait_until(lambda: takes_no_writes(cluster), "health to miss the standby")
