import pytest
from django.contrib import admin
from django.db import connection
from django.test import RequestFactory
from django.test.utils import CaptureQueriesContext
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from alerts.accounts.audit.actor import acting_as, current_actor
from alerts.accounts.audit.coverage import AUDITED
from alerts.accounts.audit.trail import Action
from alerts.accounts.models import AuditEntry, Token, User
from alerts.incidents.alerts.models import Alert
from alerts.routing.raising import acknowledge
from alerts.routing.workflows.subscriptions import save_choices
from channels.configure import configure
from config.file.applying import apply
from config.handlers import api
from config.management.utility import Utility
from tests.support.accounts import edit, sign_in
from tests.support.factories import check, make_channel, make_token, make_user, make_workflow, report, run

pytestmark = pytest.mark.django_db
# Changed only through functions that call `record` themselves.
RECORDED_IN_BULK = {"inbox.alert", "workflows.subscription"}
FILE = b"""
channels: [{name: hook, type: webhook, url: "http://127.0.0.1:9/SECRET"}]
workflows: [{name: load, alerts: [{channel: hook}]}]
"""


def trail(**conditions):
    entries = AuditEntry.objects.filter(**conditions).order_by("id")
    return [(e.actor_email, Action(e.action).label, e.object_repr) for e in entries]


def last():
    return AuditEntry.objects.latest("id")


def test_every_model_that_the_admin_can_change_is_audited(rf, root):
    request = rf.get("/")
    request.user = root
    admin.autodiscover()
    editable = {
        m._meta.label_lower for m, a in admin.site._registry.items() if a.has_change_permission(request)
    }
    missing = editable - set(AUDITED) - RECORDED_IN_BULK
    assert not missing, f"Add {missing} to AUDITED in alerts/accounts/audit/coverage.py"


def test_a_change_in_the_admin_names_who_from_where_and_what(as_root):
    edit(as_root, make_user(role="viewer"), role="operator")
    assert (last().actor_email, last().remote_addr) == ("root@example.com", "127.0.0.1")
    assert last().changes == {"role": ["viewer", "operator"]}
    assert (
        "role: Viewer → Operator" in as_root.get("/admin/accounts/auditentry/?event=changed&kind=user").text
    )


def test_a_digests_time_is_no_secret():
    channel = make_channel("ops", url="http://127.0.0.1:9/")
    channel.digest_time, channel.digest_timezone = "09:30:00", "Europe/Rome"
    channel.save()
    assert last().changes == {
        "digest_time": ["08:00:00", "09:30:00"],
        "digest_timezone": ["UTC", "Europe/Rome"],
    }


def test_an_acknowledgement_through_the_api_names_the_token_once(client):
    report(run())
    headers = {"Authorization": f"Bearer {make_token('operator')}", "X-Forwarded-For": "192.0.2.4"}
    for _ in range(2):
        url = f"/api/v1/alerts/{Alert.objects.get().pk}/acknowledge"
        client.post(url, {"note": "on it"}, content_type="application/json", headers=headers)
    assert trail(action=Action.ACKNOWLEDGED) == [("token operator", "Acknowledged", "load_orders failed")]
    assert (last().changes, last().remote_addr) == ({"note": [None, "on it"]}, "192.0.2.4")


@pytest.mark.django_db(transaction=True)
def test_a_command_is_named():
    Utility(["tocsin", "create_token", "ci"]).execute()
    assert trail() == [("command create_token", "Created", "ci")]


def test_apply_records_each_change_once_and_a_dry_run_or_a_repeat_none():
    with acting_as("command apply"):
        apply(FILE, {}, dry_run=True)
        assert trail() == []
        apply(FILE, {})
        apply(FILE, {})
        assert sorted(row[1:] for row in trail()) == [
            ("Created", "hook"),
            ("Created", "load"),
        ]
        apply(b"workflows: [{name: load, tags: [gold]}]", {})
    assert (last().actor_email, last().changes) == ("command apply", {"file": [None, ["tags: [] -> [gold]"]]})


def test_bulk_changes_get_an_entry_each_in_a_fixed_number_of_queries():
    channel, counts = make_channel("hook", url="http://127.0.0.1:9/"), []
    for size in (2, 40):
        names = [f"w{size}_{i}" for i in range(size)]
        report(*map(run, names))
        choices = {make_workflow(name).pk: {channel.pk: []} for name in names}
        alerts = list(Alert.objects.values_list("id", flat=True))
        with CaptureQueriesContext(connection) as queries:
            save_choices(choices)
            assert last().changes == {"alerts": [[], ["hook"]]}
            acknowledge(alerts, by="ana@example.com")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert len(trail(action=Action.ACKNOWLEDGED)) == len(trail(action=Action.CHANGED)) == 42


def test_no_secret_hash_or_digest_enters_the_trail():
    user = make_user()
    secrets = [user.password, make_token(), Token.objects.get().digest, "SECRET"]
    user.set_password("another long password")
    user.save()
    channel = make_channel("hook", url="http://127.0.0.1:9/SECRET", headers={"Key": "SECRET"})
    secrets += [user.password, channel.sealed_settings]
    configure(channel, {"url": "http://127.0.0.1:9/SECRET2", "headers": "", "read_timeout": 5})
    channel.save()
    assert last().changes["url"] == ["(hidden)", "(hidden)"]
    assert last().changes["read_timeout"] == [12, 5]
    for row in (channel, user, Token.objects.get()):
        row.delete()
    everything = str(list(AuditEntry.objects.values()))
    assert [secret for secret in secrets if secret[-20:] in everything] == []


def test_sign_ins_are_kept_but_not_what_a_stranger_typed():
    User.objects.create_user("ana@example.com", "right")
    AuditEntry.objects.all().delete()
    sign_in("my.password@typed.here", "x")
    sign_in(password="wrong")
    sign_in(password="right").client.post("/sign-out/")
    assert trail() == [
        ("a visitor", "Sign-in failed", "ana@example.com"),
        ("ana@example.com", "Signed in", "ana@example.com"),
        ("ana@example.com", "Signed out", "ana@example.com"),
    ]


def test_a_lockout_is_recorded_once():
    make_user()
    AuditEntry.objects.all().delete()
    for _ in range(8):
        sign_in(password="wrong")
    assert [event for _, event, _ in trail()] == ["Sign-in failed"] * 5 + ["Locked out"]


def test_a_related_row_is_named_in_words(as_root):
    hourly, daily = (IntervalSchedule.objects.create(every=n, period="hours") for n in (1, 24))
    task = PeriodicTask.objects.create(name="Tidy", task="tidy", interval=hourly)
    task.interval = daily
    task.save()
    assert "interval: every hour → every 24 hours" in as_root.get("/admin/accounts/auditentry/").text


def test_withdrawing_every_permission_shows_and_so_does_giving_them_back(as_root):
    user = make_user()
    for changes, shown in [
        ({"one_by_one": "on"}, "those of the role → none"),
        ({"one_by_one": "on", "granted": "acknowledge_alerts"}, "none → Acknowledge Alerts"),
        ({}, "Acknowledge Alerts → those of the role"),
    ]:
        edit(as_root, user, **changes)
        assert f"permissions: {shown}" in as_root.get("/admin/accounts/auditentry/").text


def test_reports_and_checks_leave_no_entry(smtp_receiver):
    report(run())
    check()
    assert trail() == []


def test_the_trail_shows_text_as_text_and_cannot_be_changed(as_root):
    make_user(name="<b>Ana</b>")
    page = f"/admin/accounts/auditentry/{last().pk}"
    for shown in (as_root.get(f"{page}/change/").text, as_root.get("/admin/accounts/auditentry/").text):
        assert "&lt;b&gt;Ana" in shown
        assert "<b>Ana" not in shown
    assert as_root.post(f"{page}/delete/", {"post": "yes"}).status_code == 403
    assert as_root.post(f"{page}/change/").status_code == 403


def test_a_token_acts_only_during_its_own_request():
    before = current_actor.get()
    request = RequestFactory().post(
        "/api/v1/rules",
        {"name": "Tables", "sources": ["table"]},
        content_type="application/json",
        headers={"Authorization": f"Bearer {make_token()}"},
    )

    assert api.get_response(request).status_code == 201
    assert last().actor_email == "token admin"
    assert current_actor.get() == before
