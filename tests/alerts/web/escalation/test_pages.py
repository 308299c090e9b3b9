from datetime import time, timedelta

import pytest
from auditlog.models import LogEntry as AuditEntry
from playwright.sync_api import expect

from alerts.incidents.alerts.models import Alert
from alerts.routing.escalation.configure import HandlingSettings, settings_of
from alerts.routing.escalation.models import Policy
from tests.support.browser import assert_accessible, type_into
from tests.support.escalation import handle
from tests.support.factories import Api, make_channel, make_user, make_workflow, report, run

HALF_AN_HOUR = timedelta(minutes=30)


def test_a_policy_is_made_and_attached_and_a_digest_is_set_in_the_browser(visit):
    channel, workflow = make_channel("boss", url="https://example.com/in"), make_workflow("load_orders")
    page = visit("/escalation/new/", make_user(role="admin"))
    type_into(page.get_by_label("Name"), "On call")
    type_into(page.get_by_label("After").first, "90 minutes")
    page.get_by_label("boss").first.check()
    assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("After 1h 30m, tell boss")).to_be_visible()

    visit(f"/workflows/{workflow.pk}/").get_by_role("button", name="Edit escalation and noise").click()
    page.get_by_label("Escalation policy").select_option(label="On call")
    type_into(page.get_by_label("Summarise repeats every"), "4h")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Summarised every 4h")).to_be_visible()
    assert settings_of([workflow.pk])[workflow.pk] == HandlingSettings(
        Policy.objects.get().pk, 1, timedelta(hours=4)
    )
    audited = AuditEntry.objects.filter(content_type__app_label="escalation")
    assert [entry.actor_email for entry in audited] == ["ana@example.com"] * 2

    visit(f"/admin/channels/channel/{channel.pk}/change/")
    expect(page.locator("#id_digest_time")).to_be_hidden()
    page.locator("#id_pace").select_option("digest")
    expect(page.locator("#id_digest_time")).to_have_value("08:00:00")
    page.locator("#id_digest_time").fill("07:30")  # the keys for a time depend on the browser's language
    page.locator("[name=_save]").click()
    expect(page.get_by_text("was changed")).to_be_visible()
    channel.refresh_from_db()
    assert (channel.pace, channel.digest_time) == ("digest", time(7, 30))
    assert_accessible(visit("/overview/"))


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("posted", "cause"),
    [
        ({}, "needs a reminder or a step"),
        ({"remind_every": "5s"}, "Remind every: The delay must be between 1m and 30d"),
        ({"remind_every": "1h", "name": "Taken"}, "already exists"),
        ({"remind_every": "1h", "version": "old"}, "Someone else"),
        ({"step0-after": "1h"}, "The step after 1h tells nobody"),
        ({"step1-roles": "admins"}, "Step 2, After: Say after how long"),
        ({"step0-after": "soon", "step0-roles": "admins"}, "Give a number and a unit"),
    ],
)
def test_a_bad_policy_is_refused_with_the_cause(client, posted, cause):
    Policy.objects.create(name="Taken", remind_every=HALF_AN_HOUR)
    client.force_login(make_user(role="admin"))
    version = client.get("/escalation/new/").context["version"]
    answer = client.post("/escalation/new/", {"name": "New", "reminders": 3, "version": version} | posted)
    assert cause in answer.content.decode()
    assert Policy.objects.count() == 1


@pytest.mark.django_db
def test_a_policy_in_use_is_not_deleted(client):
    policy = Policy.objects.create(name="On call", remind_every=HALF_AN_HOUR)
    handle(policy_id=policy.pk)
    client.force_login(make_user(role="admin"))
    assert b"in use: load_orders" in client.post(f"/escalation/{policy.pk}/delete/", follow=True).content
    handle()
    client.post(f"/escalation/{policy.pk}/delete/")
    assert not Policy.objects.exists()


@pytest.mark.django_db
def test_an_alerts_page_says_that_too_few_runs_have_failed(client):
    handle(after_failures=2)
    report(run())
    client.force_login(make_user())
    page = client.get(Alert.objects.get().get_absolute_url()).content.decode()
    assert "nothing will be. Failure 1 in a row, and the workflow alerts after 2." in page


@pytest.mark.django_db
def test_a_rule_names_its_policy_in_the_api():
    Policy.objects.create(name="On call", remind_every=HALF_AN_HOUR)
    api, rule = Api(), {"name": "All", "sources": ["pipeline"]}
    assert b"There is no escalation policy" in api.post("rules", rule | {"escalation": "Other"}).content
    assert api.post("rules", rule | {"escalation": "On call"}).json()["escalation"] == "On call"
