import gzip
import logging
import threading
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from alerts.accounts.models import Token
from alerts.accounts.roles import Role
from alerts.detection.judging import judge_backlog
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.reporter import Reporter
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Incident
from alerts.intake.pings.pairing import Ping, Signal, follow
from alerts.intake.pings.store import store_pings
from alerts.web.pings.address import ping_url
from config.logs import Formatter
from tests.support.factories import (
    check,
    make_channel,
    make_token,
    make_user,
    make_webhook,
    make_workflow,
    report,
    run,
    subscribe,
)

pytestmark = pytest.mark.django_db
A, B = uuid4(), uuid4()
CRON = Reporter("cron")


@pytest.fixture
def token():
    return make_token("ping")


@pytest.fixture
def ping(token):
    client = Client(enforce_csrf_checks=True)

    def send(path, body=None, method=None, **headers):
        method = method or ("GET" if body is None else "POST")
        form = "application/x-www-form-urlencoded"  # what curl calls any body
        return client.generic(method, f"/ping/{token}/{path}", body or "", form, headers=headers)

    return send


def stored(*fields):
    return list(Run.objects.order_by("id").values_list(*fields, flat=len(fields) == 1))


def test_a_failure_is_told_and_the_next_success_resolves_it(ping, token, http_receiver):
    make_webhook(http_receiver, workflows=["backup"])
    ping("backup/start")
    answer = ping("backup/fail", f"psql postgres://etl:s3cretpw@db/shop {token}\nKeyError: 'a&b=%41'")
    assert (answer.status_code, answer.content) == (200, b"OK")
    assert (answer["Ping-Body-Limit"], answer["Access-Control-Allow-Origin"]) == ("100000", "*")
    assert stored("error") == ["psql postgres://etl:[hidden]@db/shop [hidden]\nKeyError: 'a&b=%41'"]
    judge_backlog()
    check()
    assert "KeyError" in http_receiver.requests[0].json["data"]["alerts"][0]["run"]["error"]

    ping("backup", method="HEAD")
    judge_backlog()
    assert Incident.objects.get().resolved_at
    assert stored("status", "token") == [("failed", "ping"), ("successful", "ping")]


@pytest.mark.parametrize("has_started", [True, False])
def test_a_failure_that_curl_sends_again_pages_once(ping, clock, http_receiver, has_started):
    pager, chat = http_receiver.url("pager"), http_receiver.url("chat")
    subscribe("backup", make_channel("pager", "pagerduty", pace="immediate", routing_key="k" * 32, url=pager))
    subscribe("backup", make_channel("chat", "slack", pace="immediate", url=chat))
    if has_started:
        ping("backup/start")
        ping("backup/log", "OSError: disk full")
    for _ in range(2):
        ping("backup/1")
        judge_backlog()
        check()
        clock.shift(11)
    assert len(http_receiver.requests_to("chat")) == 1
    clock.shift(3_700)  # when a different error would be news
    check()
    assert len(http_receiver.requests_to("pager")) == 1


@pytest.mark.parametrize(
    ("story", "runs"),
    [
        ("/start 60 /0", [("successful", 60)]),
        ("/start 60 /3 60 /0", [("failed", 60), ("successful", None)]),
        ("/fail /fail /0 /0", [("failed", None)] * 2 + [("successful", None)] * 2),
        ("/start 11 /start 49 /0", [("successful", 60)]),  # curl tried again
        ("/start 60 /3 11 /3 60 /3", [("failed", 60), ("failed", None)]),  # so did it here
        ("/start 60 /3 1 /0 1 /3", [("failed", 60), ("successful", None), ("failed", None)]),
        ("/start /start /0 /1", [("successful", 0), ("failed", None)]),  # two at once after all
        ("/start 60 /start 60 /1 60 /0", [("successful", 180), ("failed", 60)]),  # overlapping
        ("/start 90000 /start 60 /0 60 /0", [("running", None), ("successful", 60), ("successful", None)]),
        ("/start 400000 /0", [("successful", 400_000)]),
        ("/start?A /start?B 60 /1?A 60 /0?B", [("failed", 60), ("successful", 120)]),
        ("/start?A 60 /1?A 11 /1?A", [("failed", 60)]),
        ("/start?A 60 /0?B", [("running", None), ("successful", None)]),
        ("/start?A 60 /fail", [("failed", 60)]),
        ("/0?A 1 /start?A", [("successful", None)]),  # the start was sent in the background
        ("/0?A /1?A", [("successful", None), ("failed", None)]),
        ("/start?A 9 /0?A 1 /start?A 9 /0?A 600 /0?A", [("successful", 9)] * 2 + [("successful", None)]),
        ("/start?rid= 60 /fail?rid=", [("failed", 60)]),
        ("/log /start /log", [("running", None)]),
    ],
)
def test_a_start_and_its_ending_are_one_run(ping, clock, story, runs):
    for step in story.split():
        if step.isdigit():
            clock.shift(int(step))
        else:
            path = "backup" + step.replace("?A", f"?rid={A}").replace("?B", f"?rid={B}")
            assert ping(path).content == b"OK"
    found = stored("status", "started_at", "ended_at")
    assert [status for status, *_ in found] == [status for status, _ in runs]
    lengths = [(end - start).total_seconds() if start and end else None for _, start, end in found]
    assert lengths == [length if length is None else pytest.approx(length, abs=4) for _, length in runs]


@given(st.lists(st.tuples(st.sampled_from(Signal), st.sampled_from(["", "a", "b"]), st.integers(0, 100))))
def test_no_failure_is_lost_in_any_order_of_pings(steps):
    attempts, now = [], timezone.now()
    for number, (signal, rid, seconds) in enumerate(steps):
        now += timedelta(seconds=seconds)
        follow(attempts, Ping(AssetKey("w", "default", "pipeline"), signal, CRON, rid, f"<{number}>"), now)
    failures = [f"<{number}>" for number, step in enumerate(steps) if step[0] == Signal.FAIL]
    assert sorted(one.error for one in attempts if one.status == "failed") == sorted(failures)
    assert len({(one.run_id, one.attempt) for one in attempts}) == len(attempts)


def test_a_reported_error_hides_the_token_in_a_ping_url():
    report(run(error=f"curl https://example.com/ping/tocsin_{'ab-cd_' * 7}e/backup failed"))
    assert stored("error") == ["curl https://example.com/ping/[hidden]/backup failed"]


def test_a_ping_leaves_another_tools_run_alone(ping):
    report(run("backup", "running"))
    ping("backup/fail")
    assert stored("status") == ["running", "failed"]


def test_the_error_is_the_body_or_the_log_or_the_exit_status(ping):
    for ending, body in [("1", "Disk full"), ("1", ""), ("0", "All done")]:
        ping("backup/start", "Starting")
        ping("backup/log", "one")
        ping("backup/log", "two password=hunter2hunter2")
        ping(f"backup/{ending}", body)
    ping("backup/137")
    ping("backup/fail", b"\xff\x00ok")
    ping("backup/fail", gzip.compress(b"Zipped"), **{"Content-Encoding": "gzip"})
    ping("backup/2", b"not zipped", **{"Content-Encoding": "gzip"})
    ping("backup/fail", "a line\n" * 50_000 + "The cause")
    *errors, long = stored("error")
    assert errors[:4] == ["Disk full", "one\ntwo password=[hidden]", "", "Exited with status 137"]
    assert errors[4].endswith("ok")
    assert errors[5:] == ["Zipped", "Exited with status 2"]
    assert long.endswith("The cause")


def test_pings_that_share_a_commit_keep_their_order_and_cost_no_more():
    def queries(count):
        keys = [AssetKey(f"job_{count}_{number}", "default", "pipeline") for number in range(count)]
        store_pings([Ping(key, Signal.START, CRON) for key in keys])
        signals = [Signal.FAIL, Signal.START, Signal.LOG, Signal.SUCCESS]
        with CaptureQueriesContext(connection) as made:
            store_pings([Ping(key, signal, CRON, text="x") for signal in signals for key in keys])
        return len(made)

    assert queries(2) == queries(20)
    judge_backlog()
    assert sorted(stored("status", "error")) == [("failed", "x")] * 22 + [("successful", "")] * 22
    assert set(Asset.objects.values_list("latest__status", flat=True)) == {"successful"}


@pytest.mark.django_db(transaction=True)
def test_endings_that_arrive_at_once_never_share_a_start():
    key = AssetKey("backup", "default", "pipeline")
    together = threading.Barrier(2)

    def end(signal):
        together.wait()
        store_pings([Ping(key, signal, CRON)])
        connection.close()

    for _ in range(10):
        store_pings([Ping(key, Signal.START, CRON)])
        threads = [threading.Thread(target=end, args=[signal]) for signal in (Signal.FAIL, Signal.SUCCESS)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert sorted(stored("status")) == ["failed"] * 10 + ["successful"] * 10


def test_an_unknown_workflow_is_listed_unless_that_is_turned_off(ping):
    answers = [ping(path) for path in ("one/fail", "two?create=1", "two?create=1", "two?create=0")]
    assert [(a.status_code, a.text) for a in answers] == [(200, "OK")] * 4
    assert ping("three?create=0").status_code == 404
    assert sorted(Asset.objects.values_list("name", flat=True)) == ["one", "two"]


def test_a_name_means_its_workflow_whatever_the_source(ping):
    make_workflow("backup", "cron")
    for path in ("backup", "backup?source=other", "backup", "backup?environment=Staging"):
        ping(path)
    assert stored("asset__source", "asset__environment") == [
        *[(source, "production") for source in ("cron", "other", "cron")],
        ("default", "staging"),
    ]


@pytest.mark.parametrize("name", ["Load orders", "café?#%", "etl/daily", "etl/2", "log", "2024"])
def test_the_address_on_a_workflows_page_reaches_it(client, token, settings, name):
    make_workflow(name)
    workflow = make_workflow(name, "a b&c")
    client.force_login(make_user(role="viewer"))
    assert ping_url(workflow, "PING_TOKEN") in client.get(workflow.get_absolute_url()).text
    assert client.get(ping_url(workflow, token).removeprefix(settings.BASE_URL)).text == "OK"
    assert stored("asset", "status") == [(workflow.pk, "successful")]


@pytest.mark.parametrize(
    "path",
    [
        "backup/failed",
        "backup/",
        "/fail",
        "fail",
        "backup/256",
        "backup/-1",
        "backup?rid=7",
        "x" * 2_000,
        "%00",
    ],
    ids=lambda path: path[:20],
)
def test_a_slip_in_the_address_is_refused_and_logged(ping, caplog, path):
    make_workflow("backup")
    answer = ping(path)
    assert (answer.status_code, answer.text[:8]) == (400, "invalid ")
    assert answer.text in caplog.text
    assert (Run.objects.count(), Asset.objects.count()) == (0, 1)


@pytest.mark.parametrize("role", [role for role in Role if role != Role.PING])
def test_no_other_token_is_valid_in_an_address(client, role):
    assert client.get(f"/ping/{make_token(role)}/backup").status_code == 403
    assert not Run.objects.exists()


def test_a_token_must_be_known_working_and_within_its_limits(client, settings):
    def status(path="fin_daily", **fields):
        token = Token(name="cron", role="ping", **fields)
        secret = token.generate_secret()
        token.full_clean()
        token.save()
        return client.get(f"/ping/{secret}/{path}").status_code

    make_workflow("backup")
    assert client.get("/ping/tocsin_unknown/backup").status_code == 404
    assert status(expires_at=timezone.now()) == status(revoked_at=timezone.now()) == 401
    assert status("backup", names=["fin_*"]) == 403
    assert not Run.objects.exists()
    assert status(names=["fin_*"]) == 200


def test_too_many_pings_are_asked_to_wait(ping, settings, time_machine):
    time_machine.move_to(timezone.now(), tick=False)
    settings.API_RATE_LIMIT = 1
    assert ping("backup").status_code == 200
    refusal = ping("backup")
    assert refusal.status_code == 429
    assert refusal.text.startswith("rate limited")
    assert refusal["Retry-After"]


def test_previews_are_no_pings(ping):
    previews = [
        "Slackbot-LinkExpanding 1.0 (+https://api.slack.com/robots)",
        "Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5 skype-url-preview@microsoft.com",
        "Mozilla/5.0 (compatible; Discordbot/2.0; +https://discordapp.com)",
        "WhatsApp/2.23.20.0 A",
        "TelegramBot (like TwitterBot)",
        "Mozilla/5.0 (Macintosh) Safari/601.2.4 facebookexternalhit/1.1 Facebot Twitterbot/1.0",
        "Mattermost-Bot/1.1",
    ]
    prefetches = [{"Sec-Purpose": "prefetch;prerender"}, {"X-Purpose": "preview"}, {"X-Moz": "prefetch"}]
    for headers in [*({"User-Agent": agent} for agent in previews), *prefetches]:
        assert ping("backup", **headers).text.startswith("Ignored")
    assert [ping("backup", method=method).status_code for method in ("OPTIONS", "DELETE")] == [204, 405]
    assert not Asset.objects.exists()
    for agent in ("curl/8.5.0", "Wget/1.21", "backup-bot", "Mozilla/5.0 WindowsPowerShell/5.1"):
        assert ping("backup", **{"User-Agent": agent}).text == "OK"
    assert ping("backup/fail", "x", **{"User-Agent": "slackbot-export"}).text == "OK"


@pytest.mark.parametrize("log_format", ["plain", "json"])
@pytest.mark.parametrize(
    "line", ["GET /ping/{}/backup/1", "/tocsin/ping//{}", "next=%2Fping%2F{}%2Fa", "/pnig/{}/backup"]
)
def test_logs_hide_the_token(monkeypatch, log_format, line):
    monkeypatch.setenv("TOCSIN_LOG_FORMAT", log_format)
    secret = "tocsin_" + "ab-cd_" * 7 + "e"  # of a shape that masking alone takes for a name
    written = Formatter().format(logging.makeLogRecord({"msg": line.format(secret)}))
    assert "ab-cd" not in written
    assert "[hidden]" in written


@pytest.mark.one_database
def test_open_starts_are_found_without_reading_a_workflows_history(ping):
    ping("backup/start")
    with CaptureQueriesContext(connection) as made:
        ping("backup")
    query = next(one["sql"] for one in made if "is_overtaken" in one["sql"])
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN QUERY PLAN {query}")
        assert "run_running" in str(cursor.fetchall())
