"""The backup and the health checks in deploy/, run as written against a real instance."""

import os
import re
import shlex
import subprocess
import sys
import time

import pytest
from ruamel.yaml import YAML

from tests.support.instance import TOCSIN, Instance
from tests.support.programs import ROOT, wait_until

pytestmark = pytest.mark.one_database


def unit_succeeds(name, instance, backups):
    """Runs a oneshot unit's commands as systemd would: in order, until one fails."""
    unit = (ROOT / "deploy/systemd" / name).read_text()
    for line in re.findall(r"^ExecStart(?:Post)?=(.+)", unit, re.MULTILINE):
        line = line.replace("%%", "%").replace("$$", "$").replace("/var/lib/tocsin-backups", str(backups))
        command = shlex.split(line.replace("/opt/tocsin/bin/tocsin", " ".join(TOCSIN)))
        if subprocess.run(command, env=instance.environment, cwd=instance.home).returncode:
            return False
    return True


def is_healthy(service, instance):
    compose = YAML(typ="safe").load(ROOT / "deploy/compose.yaml")
    *_, script = compose["services"][service]["healthcheck"]["test"]
    script = re.sub(r"http://[\w.]+:8000", instance.url, script)
    return not subprocess.run([sys.executable, "-c", script], env={}).returncode


def test_the_backup_is_reported_and_the_health_checks_notice_a_stop(tmp_path):
    backups = tmp_path / "backups"
    backups.mkdir()
    for days in (13.5, 14.5):
        (file := backups / f"{days}.backup").touch()
        os.utime(file, (time.time() - days * 86400,) * 2)
    with Instance(tmp_path / "home") as instance:
        instance.migrated().serve().sign_in()
        wait_until(lambda: is_healthy("worker", instance), "the worker")
        assert is_healthy("web", instance)
        assert unit_succeeds("tocsin-health.service", instance, backups)

        assert unit_succeeds("tocsin-backup.service", instance, backups)
        kept, new = sorted(backups.iterdir())
        assert (kept.name, new.stat().st_size > 0) == ("13.5.backup", True)
        assert [run["status"] for run in instance.api("runs", workflow="tocsin_backup")["items"]] == [
            "successful"
        ]

        instance.kill("web")
        assert not is_healthy("web", instance)
        assert not is_healthy("worker", instance)
        assert not unit_succeeds("tocsin-health.service", instance, backups)
