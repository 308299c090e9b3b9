"""Backups, keys and upgrades, through the commands and on real processes."""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import timedelta

import psycopg
import pytest
from celery import Celery
from cryptography.fernet import Fernet
from django.conf import settings
from redis import Redis

from tests.support import operations as scene
from tests.support.instance import CELERY, TOCSIN, Instance
from tests.support.programs import wait_until
from tests.support.receivers import SmtpReceiver

GUNICORN = (sys.executable, "-m", "gunicorn", "-c", "python:config.gunicorn", "-b", "127.0.0.1:0")


def tables(path):
    """Each table's description and rows, in no order."""
    found = {}
    for line in gzip.decompress(path.read_bytes()).splitlines()[1:-1]:
        item = json.loads(line)
        if isinstance(item, dict):
            rows = found[item["table"], item["last_id"]] = set()
        else:
            rows.add(json.dumps(item, sort_keys=True))
    return found


@pytest.mark.timeout(600)
def test_messages_held_by_quiet_hours_move_to_postgresql_and_arrive_once(tmp_path, postgres, redis):
    backup = tmp_path / "tocsin.backup"
    with SmtpReceiver() as mail:
        shared = {"EMAIL_URL": mail.url, "TOCSIN_ENCRYPTION_KEYS": scene.KEY}
        with Instance(tmp_path / "old", **shared) as old:
            scene.fill(old.migrated())
            assert "key is NOT in the backup" in old.command("backup", backup).stdout
        assert backup.stat().st_mode & 0o777 == 0o600
        assert scene.KEY.encode() not in gzip.decompress(backup.read_bytes())

        shared |= {"DATABASE_URL": postgres.new_database(), "REDIS_URL": redis.url, "WEB_CONCURRENCY": "1"}
        with Instance(tmp_path / "new", **shared, TOCSIN_LOG_FORMAT="json") as new:
            with backup.open("rb") as piped:
                subprocess.run(
                    [*TOCSIN, "restore", "-"], stdin=piped, env=new.environment, cwd=new.home, check=True
                )
            new.command("backup", tmp_path / "again")
            assert tables(tmp_path / "again") == tables(backup)

            new.start_worker()
            new.start_beat()
            new.session.headers.update(old.session.headers)
            new.serve()
            assert not mail.messages_to("ana@example.com")
            new.apply(scene.configuration(quiet_in=timedelta(hours=6)))
            wait_until(lambda: mail.messages_to("ana@example.com"), "the held message")

            new.api("runs", [*scene.FAILURES, {"workflow": "another", "run_id": "1", "status": "failed"}])
            new.api("checks", {})
            wait_until(lambda: new.session.get(f"{new.url}/healthz").json()["schedulers"], "beat")
            report = new.command("doctor").stdout
            assert "/setup/" not in new.output()
            assert all(json.loads(line) for line in new.output("worker").splitlines() if line[:1] == "{")

        [message] = mail.messages_to("ana@example.com")
    assert "first" in str(message)
    assert "second" in str(message)
    assert [line.split()[0] for line in report.splitlines()[:8]] == ["ok"] * 7 + ["note"]


def use_earlier_data(instance):
    script = """
from channels.models import Channel
from alerts.incidents.alerts.models import Alert
from alerts.detection.check.check import run_check
from deliveries.models import Notice
from tests.support.factories import report, run
report(run(run_id="first"), run(run_id="third"))
run_check("a test")
print(Channel.objects.get(name="room").settings.url, Alert.objects.filter(kind="run_failed").count())
print(Notice.objects.filter(alert_id__in=Alert.objects.filter(kind="run_failed").values("id")).count())
"""
    assert instance.command("shell", "-v0", "-c", script).stdout.split() == [
        "https://example.com/hook",
        "3",
        "3",
    ]


def test_data_of_an_earlier_commit_opens_on_sqlite(installation):
    use_earlier_data(installation)


def test_data_of_an_earlier_commit_opens_on_postgresql(tmp_path, postgres):
    instance = Instance(tmp_path, DATABASE_URL=postgres.new_database(), TOCSIN_ENCRYPTION_KEYS=scene.KEY)
    scene.restore_fixture(instance)
    use_earlier_data(instance)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_times_of_alerts_first_checks_survive_their_migration(tmp_path, request, database):
    script = """
import django; django.setup()
from datetime import UTC, datetime
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from alerts.incidents.alerts.models import Alert, unchecked
earlier = MigrationExecutor(connection).migrate([("inbox", "0004_list_indexes")]).apps
now = datetime.now(UTC)
for key, hour in enumerate([1, 1, None, None, 3, 2, 2, None]):
    times = {"occurred_at": now, "raised_at": now, "checked_at": hour and now.replace(hour=hour)}
    earlier.get_model("inbox", "Alert").objects.create(key=key, asset_id=1, **times)
MigrationExecutor(connection).migrate([("inbox", "0005_checked_ranges")])
alerts = Alert.objects.order_by("id").only("id")
print([a.checked_at and a.checked_at.hour for a in alerts], [a.pk for a in alerts.filter(unchecked())])
"""
    variables = {"DJANGO_SETTINGS_MODULE": "config.settings"}
    if database == "postgresql":
        variables["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    environment = Instance(tmp_path, **variables).environment
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, text=True
    )
    assert printed == "[1, 1, None, None, 3, 2, 2, None] [3, 4, 8]\n"


def test_no_migration_since_the_first_release_lets_sqlite_use_an_id_again(tmp_path):
    script = """
import django; django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
released = [("inbox", "0005_checked_ranges"), ("channels", "0002_escalation")]
MigrationExecutor(connection).migrate([*released, ("workflows", "0004_run_rare_status")])
tables = ["inbox_alert", "channels_channel", "workflows_run"]
cursor = connection.cursor()
cursor.executemany("DELETE FROM sqlite_sequence WHERE name = %s", [[table] for table in tables])
cursor.executemany("INSERT INTO sqlite_sequence VALUES (%s, 77)", [[table] for table in tables])
django.core.management.call_command("migrate", verbosity=0)
print(sorted(name for name, in cursor.execute("SELECT name FROM sqlite_sequence WHERE seq = 77")))
"""
    environment = Instance(tmp_path, DJANGO_SETTINGS_MODULE="config.settings").environment
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, text=True
    )
    assert printed == "['channels_channel', 'inbox_alert', 'workflows_run']\n"


def test_a_backup_of_an_older_schema_is_migrated_forward_and_a_broken_one_leaves_nothing(
    installation, tmp_path
):
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    installation.command("migrate", "retention", "zero")
    installation.command("backup", whole)
    assert b"retention_forgottenrun" not in gzip.decompress(whole.read_bytes())
    cut.write_bytes(whole.read_bytes()[:-200])

    target = Instance(tmp_path / "target")
    assert "Wrong encryption key" in target.command("restore", whole, check=False).stderr
    target.environment["TOCSIN_ENCRYPTION_KEYS"] = scene.KEY
    assert "Nothing was restored" in target.command("restore", cut, check=False).stderr
    target.command("restore", whole)
    use_earlier_data(target)
    assert "is not empty" in target.command("restore", whole, check=False).stderr


def refusal(instance, *command):
    result = subprocess.run(
        command, env=instance.environment, cwd=instance.home, capture_output=True, text=True, timeout=120
    )
    assert result.returncode
    return result.stderr


def test_nothing_starts_with_the_wrong_key(installation):
    installation.environment |= {
        "TOCSIN_ENCRYPTION_KEYS": Fernet.generate_key().decode(),
        "WEB_CONCURRENCY": "1",
    }
    for command in ((*TOCSIN, "serve", "--port", "0"), GUNICORN, (*CELERY, "worker"), (*CELERY, "beat")):
        said = refusal(installation, *command)
        assert "Wrong encryption key" in said
        assert "Traceback" not in said

    assert 'No key opens the channel "room"' in installation.command("rotate_key", "--lost-key").stdout
    installation.command("setup_link")


def test_nothing_starts_on_a_newer_schema(installation):
    with closing(sqlite3.connect(installation.home / "tocsin.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('inbox', '0999_next', '2030-01-01')"
        )
    for command in ((*TOCSIN, "export"), (*TOCSIN, "migrate"), (*CELERY, "worker")):
        assert "from a newer release" in refusal(installation, *command)


def test_a_database_of_another_owner_is_refused_in_words(tmp_path, postgres):
    url = postgres.new_database()
    user = f"guest_{url[-8:]}"
    with psycopg.connect(url) as database:
        database.execute(f"CREATE ROLE {user} LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    instance = Instance(tmp_path, DATABASE_URL=url.replace("//tocsin@", f"//{user}@"))
    assert refusal(instance, *TOCSIN, "serve", "--port", "0") == (
        "Cannot create tables: permission denied for schema public. "
        "Make the user in DATABASE_URL the database's owner.\n"
    )


def test_after_a_rotation_the_new_key_alone_opens_everything(installation):
    installation.command("rotate_key", "--new")
    new, old = (installation.home / "encryption.key").read_text().split(",")
    assert old == scene.KEY
    installation.command("rotate_key")
    installation.environment["TOCSIN_ENCRYPTION_KEYS"] = new
    use_earlier_data(installation)


def test_a_worker_that_starts_without_its_broker_delivers(installation, redis):
    redis.stop()
    with SmtpReceiver() as mail:
        installation.environment |= {"REDIS_URL": redis.url, "EMAIL_URL": mail.url}
        installation.apply(scene.configuration(quiet_in=timedelta(hours=6)))
        installation.start_worker()
        assert wait_until(lambda: mail.messages_to("ana@example.com"), "the held message")


def test_a_worker_outlasts_losing_its_broker_while_tasks_wait_for_a_thread(installation, redis):
    installation.environment["REDIS_URL"] = redis.url
    broker, sender = Redis.from_url(redis.url), Celery(broker=redis.url, set_as_current=False)

    def hand_over(task):
        sender.send_task(task)
        wait_until(lambda: worker.poll() is not None or not broker.llen("celery"), "the worker to take it")
        assert worker.poll() is None, installation.output("worker")

    installation.start_worker()
    worker = installation.processes["worker"]
    hand_over("tocsin.judge")
    with closing(sqlite3.connect(installation.home / "tocsin.sqlite3", timeout=30)) as database, database:
        database.execute("BEGIN IMMEDIATE")  # so that each check keeps its thread
        for _ in range(settings.CELERY_WORKER_CONCURRENCY + 2):
            hand_over("tocsin.check_failures")
        redis.stop()
        wait_until(lambda: "Connection to broker lost" in installation.output("worker"), "it to notice")
        redis.start()
    hand_over("tocsin.judge")


def test_doctor_says_how_to_fix_each_part(installation, redis):
    redis.stop()
    with SmtpReceiver() as mail:
        installation.environment |= {"REDIS_URL": redis.url, "EMAIL_URL": mail.url}
    result = installation.command("doctor", check=False)
    assert "Not working: broker, workers, tasks, mail, base URL." in result.stderr
    assert result.stdout.count("Fix: ") == 5
