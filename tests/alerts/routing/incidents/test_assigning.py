from datetime import time, timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from alerts.incidents.alerts.models import Alert, Incident, Mute
from alerts.routing import raising
from alerts.routing.incidents import actions
from deliveries.models import LogEntry, QuietHours
from tests.support.factories import Api, make_channel, make_user, report, run
from tests.support.incidents import Team, incident_of

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
ANA, BO, CY = "ana@example.com", "bo@example.com", "cy@example.com"


@pytest.fixture
def bo():
    return make_user(BO)


@pytest.fixture
def ids():
    report(run(error="Disk full"), run("sync_crm", error="Timeout"))
    return list(Incident.objects.values_list("id", flat=True))


def mailed(smtp_receiver):
    return [mail.recipients[0] for mail in smtp_receiver.messages]


def test_many_incidents_are_one_mail_and_it_goes_once(ids, bo, smtp_receiver, wait):
    for _ in range(2):
        actions.assign(ids, bo, ANA)
        wait(seconds=2)
    actions.resolve(ids, ANA)
    wait(hours=1)
    [mail] = smtp_receiver.messages
    assert (mail.recipients, mail["Subject"].split(":")[0]) == ([BO], "Assigned to you")
    assert all(name in mail.get_body(["plain"]).get_content() for name in ("load_orders", "sync_crm"))


def test_nobody_is_told_of_their_own_doing_and_whoever_gets_it_back_is(ids, bo, smtp_receiver, wait):
    for to, by in ((bo, BO), (None, ANA), (bo, ANA), (make_user(CY), BO), (bo, CY)):
        actions.assign(ids, to, by)
        wait(seconds=2)
    assert mailed(smtp_receiver) == [BO, CY, BO]


def test_neither_a_mute_nor_an_acknowledgement_stops_it(ids, bo, smtp_receiver, wait):
    now = timezone.now()
    Mute.objects.create(name="Work", assets=["*"], reason="Work", start=now, end=now + timedelta(days=1))
    actions.assign(ids, bo, ANA)
    actions.acknowledge(ids, ANA)
    raising.acknowledge(list(Alert.objects.values_list("id", flat=True)), ANA)
    wait(seconds=2)
    assert mailed(smtp_receiver) == [BO]


def test_it_waits_for_quiet_hours_and_then_goes_to_whoever_has_it(ids, bo, smtp_receiver, wait):
    hour = timezone.now().hour
    QuietHours.objects.create(name="Night", start=time(hour), end=time((hour + 3) % 24), everyone=True)
    actions.assign(ids, bo, ANA)
    wait(seconds=2)
    actions.assign(ids, make_user(CY), ANA)
    wait(seconds=2)
    assert mailed(smtp_receiver) == []
    wait(hours=3)
    assert mailed(smtp_receiver) == [CY]


def test_without_a_mail_server_an_email_channel_tells(ids, bo, smtp_receiver, settings, wait):
    settings.EMAIL_URL = ""
    server = {"host": "127.0.0.1", "port": smtp_receiver.port, "security": "none"}
    make_channel("mail", "email", from_address="tocsin@example.com", **server)
    actions.assign(ids, bo, ANA)
    wait(seconds=2)
    assert mailed(smtp_receiver) == [BO]


def test_without_mail_the_incidents_chat_hears_and_no_pager_or_webhook(bo, http_receiver, settings, wait):
    settings.EMAIL_URL = ""
    team = Team(http_receiver, "load_orders")
    report(run(error="Disk full"))
    wait(seconds=2)
    assert Api().post(f"incidents/{incident_of().pk}/assign", {"to": BO}).json()["warning"] == ""
    wait(seconds=2)
    assert (team.actions, len(team.hooked())) == (["trigger"], 1)
    assert team.chat_subjects[1].startswith(f"Assigned to {BO}:")
    actions.resolve([incident_of().pk], ANA)
    wait(seconds=2)
    assert len(team.chat_subjects) == 3


def test_with_no_way_to_tell_the_log_and_the_assigner_hear_so(ids, bo, settings):
    settings.EMAIL_URL = ""
    answer = Api().post("incidents/assign", {"ids": ids, "to": BO}).json()
    assert [item["assignee"] for item in answer["items"]] == [BO, BO]
    row = LogEntry.objects.get(code="reached_nobody")
    assert (row.reason, row.alert_count) == (answer["warning"], 2)
    assert answer["warning"].startswith(f"{BO} was not told")


def test_the_page_tells_the_assigner_so_too(ids, bo, settings, client):
    settings.EMAIL_URL = ""
    client.force_login(make_user())
    form = {"action": "assign", "incident": ids, "assignee": bo.pk}
    assert f"{BO} was not told" in client.post(reverse("incidents:act"), form, follow=True).text
