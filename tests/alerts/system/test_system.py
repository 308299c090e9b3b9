import re
from contextlib import suppress
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command
from django.db import OperationalError
from django.test import override_settings
from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from ruamel.yaml import YAML

from alerts.detection import judging
from alerts.detection.check.check import run_check
from alerts.detection.check.models import BY_SCHEDULE
from alerts.facts.uptime.heartbeat import beat
from alerts.facts.workflows.reports import RUN_REPORTS
from alerts.facts.workflows.store import store_runs
from alerts.system.banner import banner
from alerts.system.models import OutsideHeartbeat, ProcessRole, Pulse
from alerts.system.outside_heartbeat import send_heartbeat
from alerts.system.pulse import pulse
from alerts.system.retention.pruning import prune
from alerts.system.turns import run_turn, take_due
from channels.models import Channel
from config.doctor import Grade, examine
from config.management.commands.rotate_key import Command as RotateKey
from deliveries.models import ChannelHealth, LogEntry
from tests.support.browser import assert_accessible, assert_fits_width
from tests.support.certificates import certificate_file
from tests.support.factories import Api, check, deliver, make_user, make_webhook, report, run
from tests.support.programs import ROOT
from tests.support.receivers import HttpReceiver

pytestmark = pytest.mark.django_db


@pytest.fixture
def healthy(clock, monkeypatch):
    monkeypatch.setattr(banner, "problems", [])
    monkeypatch.setattr(banner, "_started_at", timezone.now() - timedelta(hours=1))
    PeriodicTask.objects.update(date_changed=timezone.now(), last_run_at=timezone.now())
    run_check(BY_SCHEDULE)
    for role in ProcessRole:
        pulse(role)


def problems(client):
    response = client.get("/healthz")
    assert response.status_code == 200
    return response.json()["problems"]


def test_healthz_names_each_problem_and_stays_200(healthy, client, clock, http_receiver):
    assert problems(client) == []
    make_webhook(http_receiver, pace="immediate")
    report(run())
    clock.shift(timedelta(minutes=10))
    assert problems(client) == ["no_worker"]
    pulse(ProcessRole.WORKER)
    assert problems(client) == ["delivery_stuck", "tasks_stopped"]
    clock.shift(timedelta(minutes=30))
    assert problems(client) == ["no_worker", "checks_stopped"]
    PeriodicTask.objects.update(enabled=False)
    assert problems(client) == ["no_worker", "checks_off", "tasks_off"]


def test_a_retry_that_nobody_makes_is_stuck_unless_its_channel_asked_for_a_pause(
    healthy, client, clock, http_receiver
):
    http_receiver.answer("hook", status=503)
    make_webhook(http_receiver)
    report(run())
    check()
    clock.shift(timedelta(minutes=10))
    pulse(ProcessRole.WORKER)
    other = make_webhook(http_receiver, "other")
    ChannelHealth.objects.create(channel=other, next_send_at=timezone.now() + timedelta(hours=1))
    assert "delivery_stuck" in problems(client)
    ChannelHealth.objects.update(next_send_at=timezone.now() + timedelta(minutes=1))
    assert "delivery_stuck" not in problems(client)


@pytest.mark.django_db(transaction=True)
def test_reports_that_cannot_be_judged_are_a_problem_though_nothing_is_due_to_be_sent(
    healthy, client, clock, monkeypatch
):
    def timed_out(ids, now):
        raise OperationalError("canceling statement due to statement timeout")

    monkeypatch.setitem(judging.JUDGES, "run", timed_out)
    store_runs(RUN_REPORTS.validate_python([run()]))
    for _ in range(3):
        clock.shift(timedelta(minutes=3))
        beat()
        pulse(ProcessRole.WORKER)
        for turn in take_due(timezone.now()):
            with suppress(OperationalError):
                run_turn(turn)
    assert problems(client) == ["tasks_stopped"]


@pytest.mark.django_db(transaction=True)
def test_a_report_that_breaks_its_judge_is_a_problem_until_it_is_judged(healthy, client, clock, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(judging.JUDGES, "run", lambda ids, now: 1 / 0)
        report(run())
    assert problems(client) == ["reports_set_aside"]
    clock.shift(judging.RETRY_DELAY)
    judging.judge_backlog()
    assert "reports_set_aside" not in problems(client)


@pytest.mark.parametrize("path", ["/alerts/", "/admin/channels/channel/"])
def test_pages_warn_while_no_worker_runs(healthy, client, clock, path):
    client.force_login(make_user(role="admin"))
    clock.shift(timedelta(minutes=2))
    banner.refresh()
    assert "No worker is running" in client.get(path).text
    pulse(ProcessRole.WORKER)
    pulse(ProcessRole.SCHEDULER)
    banner.refresh()
    assert "system-banner" not in client.get(path).text


def test_metrics_hold_the_figures_that_the_example_rules_use(healthy, http_receiver):
    http_receiver.answer("hook", status=500)
    make_webhook(http_receiver)
    report(run())
    check()
    store_runs(RUN_REPORTS.validate_python([run(), run()]))
    text = Api("viewer").client.get("/metrics").text
    for line in (
        "tocsin_unjudged_reports 2.0",
        "tocsin_failing_channels 1.0",
        'processes{role="worker"} 1.0',
    ):
        assert line in text
    [group] = YAML(typ="safe").load(ROOT / "deploy/prometheus-rules.yml")["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"tocsin_\w+", rule["expr"])}
    assert used
    assert used <= set(re.findall(r"^tocsin_\w+", text, re.MULTILINE))


def test_the_heartbeat_goes_out_only_while_all_is_well(healthy, settings, http_receiver, clock):
    settings.HEARTBEAT_URL = http_receiver.url("ping")
    send_heartbeat()
    assert OutsideHeartbeat.objects.get().error == ""
    settings.ALLOWED_NETWORKS = []
    send_heartbeat()
    assert "TOCSIN_ALLOWED_NETWORKS" in OutsideHeartbeat.objects.get().error
    clock.shift(timedelta(hours=1))
    send_heartbeat()
    assert OutsideHeartbeat.objects.get().error.startswith("Withheld")
    assert len(http_receiver.requests_to("ping")) == 1


def test_secrets_are_not_resealed_while_a_process_lacks_the_new_key(healthy, settings, monkeypatch):
    monkeypatch.setattr(RotateKey, "prepare_database", lambda self: None)
    settings.ENCRYPTION_KEYS = [Fernet.generate_key().decode(), *settings.ENCRYPTION_KEYS]
    with pytest.raises(CommandError, match="use another key"):
        call_command("rotate_key")


@pytest.mark.django_db(transaction=True)
def test_the_system_page_is_accessible_and_fits_a_phone(visit):
    pulse(ProcessRole.WEB)
    page = visit("/system/", make_user(role="viewer"))
    assert "No worker is running" in page.inner_text("main")
    assert_accessible(page)
    page.set_viewport_size({"width": 375, "height": 800})
    assert_fits_width(page)


def test_the_counters_rise_with_each_attempt_and_retention_does_not_lower_them(http_receiver, clock):
    def counters():
        text = Api("viewer").client.get("/metrics").text
        return dict(re.findall(r"^tocsin_messages_(\w+)_total (\d+)", text, re.MULTILINE))

    assert counters() == {"sent": "0", "failed": "0", "retried": "0"}
    make_webhook(http_receiver, "flaky")
    make_webhook(http_receiver, "off")
    Channel.objects.filter(name="off").update(active=False)  # its messages fail at once
    for rounds in (1, 2):
        http_receiver.answer("flaky", status=503)
        report(run())
        check()
        http_receiver.answer("flaky", status=200)
        clock.shift(timedelta(minutes=1))
        deliver()
        expected = dict.fromkeys(["sent", "failed", "retried"], str(rounds))
        assert counters() == expected
        report(run(status="successful"))
        check()
        clock.shift(timedelta(days=100))
        prune(timezone.now())
        assert not LogEntry.objects.filter(status="sent").exists()
        assert counters() == expected


def test_a_broker_that_is_down_is_reported_and_withholds_no_heartbeat(
    healthy, client, settings, redis, http_receiver, monkeypatch
):
    settings.REDIS_URL, settings.HEARTBEAT_URL = redis.url, http_receiver.url("ping")
    monkeypatch.setenv("CELERY_BROKER_WRITE_URL", redis.url)
    for step, up, expected in ((lambda: None, 1, []), (redis.stop, 0, ["no_broker"]), (redis.start, 1, [])):
        step()
        for role in ProcessRole:
            pulse(role)
        assert problems(client) == expected
        assert f"tocsin_broker_up {up}.0" in Api("viewer").client.get("/metrics").text
        send_heartbeat()
    assert len(http_receiver.requests_to("ping")) == 3


@pytest.mark.parametrize(
    ("role", "change", "named"),
    [
        (ProcessRole.WORKER, {"CONFIGURED_BASE_URL": ""}, "TOCSIN_BASE_URL"),
        (ProcessRole.WORKER, {"ALLOWED_NETWORKS": []}, "TOCSIN_ALLOWED_NETWORKS"),
        (ProcessRole.WORKER, {"EMAIL_URL": "smtp://ana:hunter2@mail"}, "EMAIL_URL"),
        (ProcessRole.WORKER, {"SECRET_KEY": "hunter2"}, "TOCSIN_SECRET_KEY"),
        (ProcessRole.WORKER, {"API_RATE_LIMIT": 1}, None),
        (ProcessRole.SCHEDULER, {"CONFIGURED_BASE_URL": ""}, None),
    ],
)
def test_processes_that_disagree_are_named_and_no_value_is_kept(healthy, client, role, change, named):
    with override_settings(**change):
        pulse(role)
    pulse(ProcessRole.WEB)
    assert problems(client) == (["settings_differ"] if named else [])
    client.force_login(make_user(role="viewer"))
    page = client.get("/system/").text
    assert re.findall(r"disagree on (.*?)\.", page) == ([named] if named else [])
    assert "hunter2" not in page + str(list(Pulse.objects.values()))


def test_a_restart_with_a_new_setting_is_no_disagreement(healthy, client, settings, monkeypatch):
    settings.INSTALLATION_NAME = "Renamed"
    monkeypatch.setattr("socket.gethostname", lambda: "restarted")
    for role in ProcessRole:
        pulse(role)
    assert problems(client) == []


def test_doctor_trusts_the_authority_in_ssl_cert_file(healthy, settings, monkeypatch):
    with HttpReceiver(tls=True) as server:
        server.answer("healthz", body={"status": "ok", "unjudged_reports": 0})
        settings.BASE_URL = server.url().rstrip("/")
        assert dict(examine())["base URL"].verdict is Grade.FAILED
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate_file()))
        assert dict(examine())["base URL"].text.startswith(f"{settings.BASE_URL} answers, but its links")
