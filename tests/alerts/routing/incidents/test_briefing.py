import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.routing.escalation.models import Policy
from alerts.routing.incidents import actions
from channels.models import Channel
from deliveries import notices
from deliveries.attempt import attempts_at
from deliveries.compose import compose
from deliveries.models import Envelope, Notice
from tests.support.builds import build
from tests.support.channels import strings
from tests.support.configuration import tocsin as tocsin
from tests.support.dbt import report_dbt
from tests.support.escalation import handle
from tests.support.factories import Api, check, make_channel, make_user, report, report_events, run, subscribe
from tests.support.incidents import incident_of
from tests.support.rules import describe, make_rule, make_team, result

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("clock")]
RUNBOOK = "https://wiki.example.com/orders"


class Room:
    def __init__(self, receiver, wait):
        self._receiver, self._wait, self._read = receiver, wait, 0
        self.channel = make_channel(
            "room", "slack", pace="immediate", send_recovery=True, url=receiver.url("room")
        )
        self.set(mention=["owners", "assignee"])
        subscribe("load_orders", self.channel)

    def set(self, **fields):
        Channel.objects.filter(name="room").update(**fields)

    def news(self, minutes=0):
        """The messages since it was last asked."""
        self._wait(minutes=minutes)
        for _ in range(3):
            self._wait(seconds=2)
        sent, self._read = (
            self._receiver.requests_to("room")[self._read :],
            len(self._receiver.requests_to("room")),
        )
        return [request.json for request in sent]

    def calls(self, minutes=0):
        return [re.findall(r"<(?:@|!subteam\^)(\w+)>", sent["text"]) for sent in self.news(minutes)]


@pytest.fixture
def room(http_receiver, wait):
    make_user(slack_id="UANA", aliases=["@ana"])
    return Room(http_receiver, wait)


def words(sent):
    return "\n".join(strings(sent["blocks"]))


def failed(workflow="load_orders", **fields):
    return run(workflow, error="Disk full", owners=["@ana"], **fields)


def test_a_reminder_says_and_calls_as_the_first_message_did(room):
    policy = Policy.objects.create(name="Nag", remind_every=timedelta(minutes=25), reminders=1)
    handle(policy_id=policy.pk)
    report(failed(runbook=RUNBOOK, description="Loads orders", host="etl7", url="https://ci.example.com/7"))
    [first], [reminder] = room.news(), room.news(26)

    assert first["text"].splitlines()[0] == "load_orders failed: Disk full"
    assert reminder["text"].splitlines()[0] == "Reminder: load_orders failed: Disk full"
    for sent in (first, reminder):
        for fact in (
            "Owner: @ana",
            RUNBOOK,
            "About: Loads orders",
            "Host: etl7",
            "https://ci.example.com/7",
            "UANA",
        ):
            assert fact in words(sent)


def test_summaries_and_recoveries_call_nobody(room):
    report(failed())
    assert room.calls() == [["UANA"]]
    report(failed())
    assert room.calls(61) == [[]]
    report(run(status="successful"))
    assert room.calls() == [[]]


def test_a_list_calls_only_the_owners_of_what_is_new_in_it(room):
    make_user("bo@example.com", slack_id="UBO")
    room.set(pace="check")
    subscribe("other", room.channel)
    report(failed())
    check()
    assert room.calls() == [["UANA"]]
    report(failed(), run("other", error="KeyError: 'id'", owners=["bo@example.com"]))
    check()
    [sent] = room.news()
    assert "2 Failed Jobs" in sent["text"]
    assert re.findall(r"<@(\w+)>", sent["text"]) == ["UBO"]


def test_an_assignment_calls_the_assignee_and_not_the_owner(room, settings):
    settings.EMAIL_URL = ""
    report(failed())
    room.news()
    actions.assign([incident_of().pk], make_user("bo@example.com", slack_id="UBO"), "ana@example.com")
    assert room.calls() == [["UBO"]]


def test_only_stored_ids_of_active_people_are_called(room):
    make_user("gone@example.com", slack_id="UGONE", is_active=False)
    Team.objects.create(name="Finance", slack_id="SFIN")
    make_team("Ops").members.set([make_user("bo@example.com", slack_id="UBO"), make_user("cy@example.com")])
    report(run(owners=["finance", "Ops", "bo@example.com", "gone@example.com", "UANA", "<@UANA>"]))
    assert room.calls() == [["SFIN", "UBO"]]


def test_a_channel_calls_nobody_unless_asked(room):
    room.set(mention=None)
    report(failed())
    assert room.calls() == [[]]


def test_a_run_that_stands_for_its_table_has_its_runbook_and_calls_its_owner(room):
    describe("orders", owners=["@ana"], runbook=RUNBOOK, file="orders.sql")
    describe("revenue", upstream=["orders"])
    make_rule("Tables", ["table"], [{"channel": "room"}], triggers=[{"build_status": ["failed"]}])
    report(build("load_orders", failed=["orders"], host="etl7"))
    [sent] = room.news()
    assert "failed to build" not in words(sent)
    for fact in (
        "Owner: @ana",
        RUNBOOK,
        "Downstream: table revenue",
        "File: orders.sql",
        "Host: etl7",
        "UANA",
    ):
        assert fact in words(sent)


def test_a_check_has_its_tables_runbook_in_the_message_and_on_its_page(room, client):
    describe("shop.orders", owners=["@ana"], runbook=RUNBOOK)
    describe("revenue", upstream=["shop.orders"])
    make_rule("Tests", ["test_case"], [{"channel": "room"}])
    report_events(result())
    [sent] = room.news(10)
    for fact in (RUNBOOK, "Downstream: table revenue", "UANA"):
        assert fact in words(sent)
    client.force_login(User.objects.get())
    assert f'href="{RUNBOOK}"' in client.get(incident_of("shop.orders.not_null").get_absolute_url()).text


def test_dbt_gives_a_models_file_and_how_stale_a_source_is(dbt_target, room):
    make_rule("Tests", ["test_case"], [{"channel": "room"}])
    make_rule("Tables", ["table"], [{"channel": "room"}], triggers=[{"build_status": ["failed"]}])
    report_dbt(dbt_target)
    sent = room.news(10) + room.news(1)
    assert re.search(r"Last loaded: \d{4}d( \d+h)? before the check", "".join(map(words, sent)))
    assert Asset.objects.get(name="warehouse.main.orders").file == "models/orders.sql"


def test_followers_that_go_elsewhere_are_named(room):
    report(run("invoices", "successful", upstream=["load_orders"], ended_at="2020-01-01T00:00:00Z"))
    report(failed())
    report(run("invoices", error="No orders"))
    assert "Also affected: invoices" in words(room.news()[0])


def queries_to_compose(channel):
    sent = notices.read(Notice.objects.filter(channel_id=channel.pk))
    envelopes = Envelope.objects.filter(channel_id=channel.pk)
    attempts = attempts_at(envelopes, sent, {channel.pk: Channel.objects.get(pk=channel.pk)})
    with CaptureQueriesContext(connection) as queries:
        assert compose(attempts)
    return [query["sql"] for query in queries]


def test_queries_do_not_grow_and_a_webhook_reads_none_of_it(room, http_receiver):
    hook, counts = make_channel("hook", pace="immediate", url=http_receiver.url("hook")), []
    for names in (["a"], list("bcdefghi")):
        for name in names:
            subscribe(name, room.channel)
            subscribe(name, hook)
        report(*(run(name, error=f"{name}Error", owners=["@ana"]) for name in names))
        report(*(run(f"after_{name}", "running", upstream=[name]) for name in names))
        room.news(1)
        counts.append(len(queries_to_compose(room.channel)))
    assert counts[0] == counts[1]
    assert [sql for sql in queries_to_compose(hook) if "runbook" in sql or "slack_id" in sql] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("users: [{email: a@example.com, slack_id: '@ana'}]", "Expected a member ID"),
        ("users: [{email: a@example.com, slack_id: 'U1A><!here'}]", "Expected a member ID"),
        ("users: [{email: a@example.com, google_chat_id: all}]", "Expected a numeric user ID"),
        ("teams: [{name: Ops, slack_id: U012ABCDEF}]", "Expected a user group's ID"),
        ("channels: [{name: mail, type: email, mention: owners}]", "cannot mention anyone"),
        ("channels: [{name: r, type: slack, url: 'https://example.com/x', mention: [owner]}]", "owners"),
    ],
)
def test_the_file_refuses_with_the_cause(tocsin, text, cause):
    assert cause in tocsin.refusal(text)[0]


def test_the_api_checks_a_teams_id_and_keeps_one_that_is_left_out():
    api = Api()
    assert api.post("teams", {"name": "Ops", "slack_id": "here"}).status_code == 422
    pk = api.post("teams", {"name": "Ops", "slack_id": "S012ABCDEF"}).json()["id"]
    renamed = api.client.put(f"/api/v1/teams/{pk}", {"name": "Operations"}, "application/json")
    assert renamed.json()["slack_id"] == "S012ABCDEF"
