"""A file is applied, or something is deleted, while someone is halfway through saving a form."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import pytest
from django.contrib.admin import site
from django.db import connection, connections, transaction

from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.facts.workflows.reports import RunReport
from alerts.facts.workflows.store import store_runs
from alerts.incidents.alerts.models import Mute
from channels.models import Channel
from config.file import applying
from deliveries.admin.channels import ChannelAdmin
from deliveries.db.locks import administrators_lock, outbox_lock, rules_lock, subscriptions_lock
from deliveries.models import QuietHours
from tests.support.factories import make_webhook
from tests.support.programs import wait_until

pytestmark = [
    pytest.mark.skipif(connection.vendor != "postgresql", reason="SQLite has one writer at a time"),
    pytest.mark.django_db(transaction=True),
]

FILE = """
quiet_hours: [{name: days, start: 9am, end: HOURpm}, {name: nights, start: 10pm, end: HOURam}]
users: [{email: ana@example.com}]
channels: [{name: hook, type: webhook, url: "https://example.com/HOUR"}]
mutes: [{name: move, assets: [orders], end: "2099-01-0HOURT00:00Z", reason: Move}]
rules: [{name: all, description: "HOUR", sources: [pipeline], destinations: [hook]}]
"""


def someone_waits():
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_locks WHERE pg_backend_pid() = ANY(pg_blocking_pids(pid))")
        return cursor.rowcount


@pytest.mark.parametrize(
    ("lock", "model"),
    [
        (nullcontext, Channel),
        (nullcontext, Mute),
        (nullcontext, QuietHours),
        (administrators_lock, None),
        (rules_lock, None),
        (subscriptions_lock, None),
    ],
)
def test_the_form_finishes_and_then_the_file_is_applied(tocsin, lock, model):
    def apply(hour):
        with closing(connections["default"]):
            return tocsin.apply(FILE.replace("HOUR", hour))

    with ThreadPoolExecutor(1) as pool:
        pool.submit(apply, "5").result()
        with transaction.atomic(), lock():
            if model:
                model.objects.exclude(name="days").update(name=model.objects.latest("name").name)
            waiting = pool.submit(apply, "6")
            wait_until(someone_waits, "apply to wait for the form")
            with outbox_lock():  # as each of these forms does last
                pass
        assert waiting.result().endswith("5 changed.\n")


@pytest.mark.parametrize(("name", "writes"), [("other", 1), ("load", 2)])
def test_a_report_is_stored_in_the_middle_of_the_write(tocsin, monkeypatch, name, writes):
    def report_elsewhere():
        with closing(connections["default"]):
            store_runs([RunReport(workflow=name, source="airflow", run_id="1", status="successful")])

    def write(*arguments):
        done.append(write_as_usual(*arguments))
        if len(done) == 1:
            pool.submit(report_elsewhere).result(timeout=60)

    done, write_as_usual = [], applying._write
    monkeypatch.setattr(applying, "_write", write)
    with ThreadPoolExecutor(1) as pool:
        tocsin.apply("workflows: [{name: load, tags: [gold]}]")
    assert (len(done), Asset.objects.get(name="load").tags) == (writes, ["gold"])
    assert Run.objects.get().asset.name == name


def test_a_write_that_deadlocks_with_a_report_starts_again(tocsin, monkeypatch):
    def report_elsewhere():
        with closing(connections["default"]), transaction.atomic():
            connection.cursor().execute("SET LOCAL deadlock_timeout = '1min'")  # so that the file gives way
            for name in "ba":
                Asset.objects.filter(name=name).update(domain="reported")

    def write(*arguments):
        if not reports:
            connection.cursor().execute("SET LOCAL deadlock_timeout = '10ms'")
            Asset.objects.filter(name="a").update(tags=[])
            reports.append(pool.submit(report_elsewhere))
            wait_until(someone_waits, "the report to wait for the file")
        write_as_usual(*arguments)

    tocsin.apply("workflows: [a, b]")
    reports, write_as_usual = [], applying._write
    monkeypatch.setattr(applying, "_write", write)
    with ThreadPoolExecutor(1) as pool:
        tocsin.apply("workflows: [{name: a, tags: [gold]}, {name: b, tags: [gold]}]")
    reports[0].result()
    assert list(Asset.objects.values_list("tags", "domain")) == [(["gold"], "reported")] * 2


@pytest.mark.parametrize("deleted", [QuietHours, Channel])
@pytest.mark.parametrize("saved", [QuietHours, Channel])
def test_deleting_waits_for_whoever_is_changing_the_links(saved, deleted, http_receiver):
    hours = QuietHours.objects.create(name="nights", start="22:00", end="07:00")
    hours.channels.add(make_webhook(http_receiver))

    def delete():
        with closing(connections["default"]):
            deleted.objects.get().delete()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            saved.objects.update(name="renamed")
            with outbox_lock():
                deleting = pool.submit(delete)
                wait_until(lambda: someone_waits() or deleting.done(), "the deletion to wait for the form")
                hours.channels.clear()
        deleting.result()
    assert not deleted.objects.exists()


def test_deleting_several_channels_waits_for_the_form_of_the_last(http_receiver):
    _, last = (make_webhook(http_receiver, name) for name in "ab")

    def delete():
        with closing(connections["default"]):
            page = ChannelAdmin(Channel, site)
            page.delete_queryset(None, page.get_queryset(None))

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            last.save()
            deleting = pool.submit(delete)
            wait_until(lambda: someone_waits() or deleting.done(), "the deletion to wait for the form")
            with outbox_lock():
                pass
        deleting.result()
    assert not Channel.objects.exists()
