from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from playwright.sync_api import expect

from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Incident, Kind
from alerts.incidents.causes.regroup import regroup
from alerts.insight.reports.models import WeeklyReport
from alerts.routing.incidents import actions
from alerts.system.banner import banner
from alerts.system.problems import NO_WORKER
from deliveries.models import ChannelHealth
from tests.support.browser import PHONE, assert_accessible, assert_fits_width, type_into
from tests.support.factories import check, make_channel, make_user, make_webhook, report, run, subscribe
from tests.support.incidents import incident_of

pytestmark = pytest.mark.django_db


@pytest.fixture
def ana():
    """Of three open incidents, the mildest is her team's."""
    ana = make_user(role="admin")
    Team.objects.create(name="Finance").members.add(ana)
    Team.objects.create(name="Sales")
    report(run("ledger", error="a"), run("leads", error="b"), run("stray", error="c"))
    Asset.objects.filter(name="ledger").update(owners=["Finance"])
    Asset.objects.filter(name="leads").update(owners=["Sales"])
    actions.change_severity([incident_of("ledger").pk], "warning", ana.email)
    return ana


def listed(page):
    return [(row.incident.asset.name, is_mine) for row, is_mine in page.context["broken"].rows]


def test_mine_come_first_and_a_team_is_remembered_on_all_three_pages(client, ana):
    client.force_login(ana)
    page = client.get("/")
    assert listed(page)[0] == ("ledger", True)
    assert page.context["broken"][:3] == ({"critical": 2, "warning": 1, "info": 0}, 1, 0)
    assert [stack.values[-1] + stack.values[-2] for stack in page.context["timeline"].stacks] == [3]

    client.get("/?team=sales")
    assert listed(client.get("/")) == [("leads", False)]
    assert client.get("/trends/").context["trends"].whole.incidents == 1
    assert [asset.name for asset in client.get("/overview/").context["unheard"]] == ["leads"]
    assert "No team is called “Sale”" in client.get("/?team=Sale").text
    client.get("/?team=")
    assert len(listed(client.get("/"))) == 3


def test_it_says_what_is_late_and_what_would_keep_people_from_hearing(
    client, ana, http_receiver, monkeypatch
):
    monkeypatch.setattr(banner, "problems", [NO_WORKER])
    hook = make_webhook(http_receiver, workflows=["ledger"])
    ChannelHealth.objects.create(channel=hook, dead=True, failing_since=timezone.now())
    Incident.objects.filter(asset__name="stray").update(kind=Kind.TABLE_STALE, unasked=True)
    client.force_login(ana)
    page = client.get("/")
    assert [(one.label, one.total) for one in page.context["late"]] == [("Stale tables", 1)]
    channel, mail, unheard = (fault.text for fault in page.context["gaps"])
    assert (channel, "no mail server" in mail) == ('The channel "hook" is not delivering', True)
    assert unheard == "3 workflows or tables would fail unheard"
    assert page.text.count("No worker is running") == 1

    client.force_login(make_user("bo@example.com", role="viewer", custom_permissions=[]))
    page = client.get("/")
    assert (page.context["gaps"], "Acknowledge</button>" in page.text) == ([], False)


def test_what_was_sent_to_whoever_is_on_call_is_theirs(client, ana, smtp_receiver, tmp_path):
    subscribe("stray", make_channel("mail", "email"), ana.email)
    check()
    client.force_login(ana)
    assert ("stray", False) in listed(client.get("/"))
    file = tmp_path / "tocsin.yaml"
    file.write_text('rotations: [{name: Data, start: "2025-01-06 09:00", people: [ana@example.com]}]')
    call_command("apply", str(file))
    page = client.get("/")
    assert listed(page) == [("stray", True), ("ledger", True), ("leads", False)]
    [(rotation, standing)] = page.context["on_call"]
    assert (rotation.name, standing.now.people[0].address) == ("Data", ana.email)


def test_the_number_of_queries_is_fixed(client, ana):
    def queries():
        regroup()
        client.get("/")
        with CaptureQueriesContext(connection) as made:
            client.get("/", headers={"HX-Request": "true"})
        return len(made)

    client.force_login(ana)
    few = queries()
    report(*(run(f"w{n}", error=f"e{n}", ended_at=timezone.now() - timedelta(hours=n)) for n in range(20)))
    assert queries() == few


def test_on_a_phone_she_acknowledges_her_incident_and_orders_a_weekly_report(
    visit, page, ana, console_errors
):
    page.set_viewport_size(PHONE)
    visit("/", ana)
    expect(page.get_by_text("1 is yours.")).to_be_visible()
    assert_fits_width(page)
    assert_accessible(page)
    page.get_by_role("button", name="Acknowledge").first.click()
    expect(page.get_by_role("heading", name="2 incidents need attention")).to_be_visible()
    page.get_by_label("Team").select_option("Finance")
    expect(page.get_by_role("heading", name="Every incident is acknowledged in Finance")).to_be_visible()

    page.get_by_role("link", name="Trends").click()
    expect(page.get_by_text("1 of 1 incident acknowledged")).to_be_visible()
    assert_fits_width(page)
    assert_accessible(page)

    visit("/reports/new/")
    type_into(page.get_by_label("Name"), "Our week")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Pick at least one user")).to_be_visible()
    assert "422" in console_errors.pop()
    page.get_by_role("checkbox", name=ana.email).check()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Send now").click()
    expect(page.get_by_text("On its way")).to_be_visible()
    assert WeeklyReport.objects.get().copies.get().user == ana
