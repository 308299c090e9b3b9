"""Memory and the time to start are nearly all imports, so these tests watch what is imported."""

import re

import pytest

from tests.support.factories import run
from tests.support.instance import Instance
from tests.support.programs import wait_until

pytestmark = pytest.mark.one_database

UNUSED = {
    "aiosmtpd",
    "apprise",
    "bs4",
    "mcp",
    "nh3",
    "prometheus_client",
    "pybars",
    "redis",
}


def imported(output):
    """By the last program to start, which prints the heading again."""
    since_start = output.rpartition("imported package\n")[2]
    return set(re.findall(r"^import time: .*\| +(\S+)$", since_start, re.MULTILINE))


def test_a_server_and_a_command_load_only_what_they_use(tmp_path, http_receiver):
    with Instance(tmp_path, PYTHONPROFILEIMPORTTIME="1") as instance:
        instance.serve()
        instance.apply(f"""
channels: [{{name: hook, type: webhook, url: "{http_receiver.url("hook")}"}}]
sources: [{{name: flows, type: prefect, url: "{http_receiver.url("api")}", active: false}}]
workflows: [{{name: load_orders, alerts: [channel: hook]}}]
""")
        instance.sign_in()
        instance.api("runs", run())
        instance.api("checks", {})
        wait_until(lambda: http_receiver.requests, "the message")
        instance.session.get(instance.setup_link()).raise_for_status()
        by_server, by_command = imported(instance.output()), imported(instance.command("export").stderr)

    assert {"unfold.admin", "channels.posting"} <= by_server
    migrating = "django.db.migrations.autodetector"
    assert not by_server & {*UNUSED, "ruamel.yaml", "alerts.intake.sources.web", migrating}
    assert "alerts.intake.sources.web" in by_command
    assert not by_command & {*UNUSED, "ninja", "psycopg", "unfold.admin", "waitress"}
