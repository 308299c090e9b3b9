import re
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from django.core.management import CommandError, call_command
from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from ruamel.yaml import YAML

from alerts.routing.check import run_check
from alerts.routing.models import BY_SCHEDULE
from alerts.system.banner import banner
from alerts.system.models import OutsideHeartbeat, Role
from alerts.system.pulse import pulse
from alerts.system.tasks import send_heartbeat
from alerts.workflows.reports import RUN_REPORTS
from alerts.workflows.store import store_runs
from config.management.commands.rotate_key import Command as RotateKey
from tests.support.browser import assert_accessible, assert_fits_width
from tests.support.factories import Api, check, make_user, make_webhook, report, run
from tests.support.programs import ROOT

pytestmark = pytest.mark.django_db


@pytest.fixture
def healthy(clock, monkeypatch):
    monkeypatch.setattr(banner, "problems", [])
    monkeypatch.setattr(banner, "_started_at", timezone.now() - timedelta(hours=1))
    PeriodicTask.objects.update(date_changed=timezone.now(), last_run_at=timezone.now())
    run_check(BY_SCHEDULE)
    for role in Role:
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
    pulse(Role.WORKER)
    assert problems(client) == ["delivery_stuck", "tasks_stopped"]
    clock.shift(timedelta(minutes=30))
    assert problems(client) == ["no_worker", "checks_stopped"]
    PeriodicTask.objects.update(enabled=False)
    assert problems(client) == ["no_worker", "checks_off", "tasks_off"]


@pytest.mark.parametrize("path", ["/alerts/", "/admin/channels/channel/"])
def test_pages_warn_while_no_worker_runs(healthy, client, clock, path):
    client.force_login(make_user(role="admin"))
    clock.shift(timedelta(minutes=2))
    banner.refresh()
    assert "No worker is running" in client.get(path).text
    pulse(Role.WORKER)
    pulse(Role.SCHEDULER)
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
    pulse(Role.WEB)
    page = visit("/system/", make_user(role="viewer"))
    assert "No worker is running" in page.inner_text("main")
    assert_accessible(page)
    page.set_viewport_size({"width": 375, "height": 800})
    assert_fits_width(page)
