"""Answers in PagerDuty. The payloads follow its documentation of v3 webhooks."""

import hmac
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from alerts.detection.escalation import advance
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.routing.escalation.models import Policy
from alerts.routing.incidents import actions
from tests.support.causes import chain
from tests.support.escalation import handle, reasons
from tests.support.factories import deliver, make_channel, make_user, report, run, subscribe
from tests.support.incidents import Team, incident_of
from tests.support.receivers import Answer

SECRET = "the-subscriptions-secret"
ANA = {"id": "PLH1HKV", "summary": "Ana Lopez", "type": "user_reference"}
TOCSIN = {"id": "PG8UW3O", "summary": "Events API V2", "type": "inbound_integration_reference"}
SERVICE = {"id": "PF9KMXH", "summary": "Data", "type": "service_reference"}
STATUSES = {"acknowledged": "acknowledged", "resolved": "resolved"}


class PagerDuty(Team):
    def __init__(self, receiver, client, clock):
        super().__init__(receiver, "load_orders", "load_users")
        self._client, self._clock = client, clock
        self.set(signing_secret=SECRET)

    def set(self, **settings):
        self.pager.settings = self.pager.settings.model_copy(update=settings)
        self.pager.save()

    def after(self, *runs):
        if runs:
            report(*runs)
        for _ in range(3):
            self._clock.shift(timedelta(seconds=2))
            advance()
            deliver()

    def event(self, name, agent=ANA, **data):
        self._clock.shift(timedelta(seconds=1))
        key = [event["dedup_key"] for event in self.events if event["event_action"] == "trigger"][-1]
        incident = {"id": "PGR0VU2", "type": "incident", "number": 2, "service": SERVICE, "incident_key": key}
        incident |= {"status": STATUSES.get(name, "triggered"), "resolve_reason": None}
        event = {"id": "01BZYK8N47N5JG55J1EEEHPEJI", "event_type": f"incident.{name}", "client": None}
        event |= {"resource_type": "incident", "agent": agent, "data": incident | data}
        at = timezone.now().isoformat(timespec="milliseconds").replace("+00:00", "Z")
        return json.dumps({"event": event | {"occurred_at": at}})

    def post(self, body, secrets=(SECRET,)):
        signatures = [f"v1={hmac.digest(one.encode(), body.encode(), 'sha256').hex()}" for one in secrets]
        headers = {"X-PagerDuty-Signature": ",".join(signatures)}
        status = self._client.post("/pagerduty/events", body, "application/json", headers=headers).status_code
        self.after()
        return status

    def says(self, name, agent=ANA, **data):
        body = self.event(name, agent, **data)
        assert self.post(body) == 200
        return body


@pytest.fixture
def pd(db, http_receiver, client, clock):
    return PagerDuty(http_receiver, client, clock)


def timeline(workflow="load_orders"):
    return list(incident_of(workflow).activities.order_by("id").values_list("action", "by"))


def test_answers_come_back_once_and_only_the_others_hear(pd, http_receiver):
    other = make_channel(
        "other", "pagerduty", pace="immediate", url=http_receiver.url("o"), routing_key="o" * 32
    )
    subscribe("load_orders", other)
    pd.after(run())
    pd.post(pd.says("acknowledged"))
    pd.says("acknowledged")
    resolved = pd.says("resolved")

    assert timeline() == [("acknowledged", "Ana Lopez (PagerDuty)"), ("resolved", "Ana Lopez (PagerDuty)")]
    assert pd.actions == ["trigger"]
    assert "Resolved there, by Ana Lopez (PagerDuty)" in reasons("skipped")
    heard = [request.json["event_action"] for request in http_receiver.requests_to("o")]
    assert (heard, len(pd.hooked("resolved"))) == (["trigger", "acknowledge", "resolve"], 1)
    plan = Plan(history := History(timezone.now()))
    replayed = [sent.channel for sent in replay(history, Excerpt(history, plan), plan)]
    assert (replayed.count(pd.pager), replayed.count(other)) == (1, 3)

    late = pd.event("acknowledged")
    pd.after(run())
    assert (pd.post(resolved), pd.post(late)) == (200, 200)
    assert (incident_of().state, pd.actions) == ("open", ["trigger", "trigger"])
    pd.says("acknowledged")
    assert incident_of().state == "acknowledged"


def test_a_page_that_was_sent_again_after_it_was_resolved_there_is_closed(pd, http_receiver):
    http_receiver.answer("pager", Answer(reset=True), Answer())
    report(run())
    deliver()
    resolved = pd.event("resolved")
    pd.after(), pd.after()
    pd.post(resolved)
    assert pd.actions == ["trigger", "trigger", "resolve"]


def test_an_acknowledgement_that_times_out_reopens_and_the_same_page_goes_on(pd):
    pd.after(run())
    acknowledged = pd.says("acknowledged")
    timed_out = pd.says("unacknowledged", SERVICE)
    pd.post(acknowledged)
    assert (incident_of().state, pd.actions) == ("open", ["trigger"])
    assert pd.chat_subjects[-1].startswith("Reopened")

    pd.says("acknowledged")
    pd.post(timed_out)
    assert incident_of().state == "acknowledged"
    pd.says("escalated")
    assert incident_of().state == "open"

    actions.acknowledge([incident_of().pk], "ben@example.com")
    pd.after()
    assert pd.open_pages == ["acknowledged"]
    pd.says("unacknowledged", SERVICE)
    assert incident_of().acknowledged_by == "ben@example.com"
    pd.after(run(status="successful"))
    assert (pd.actions, pd.open_pages) == (["trigger", "acknowledge", "resolve"], [])


def test_an_acknowledgement_that_arrives_after_its_own_end_silences_nothing(pd):
    pd.after(run())
    acknowledged = pd.event("acknowledged")
    pd.says("unacknowledged", SERVICE)
    pd.post(acknowledged)
    assert timeline() == []


@pytest.mark.parametrize("agent", [TOCSIN, None], ids=["integration", "nobody"])
def test_what_tocsin_did_changes_nothing_when_it_comes_back(pd, agent):
    pd.after(run("load_users"))
    of_follower = pd.events[0]["dedup_key"]
    chain("load_orders", "load_users")
    pd.after(run(), run("load_users"))
    actions.acknowledge([incident_of().pk], "ben@example.com")
    pd.after()
    assert {"event_action": "acknowledge", "dedup_key": of_follower}.items() <= {
        pair for event in pd.events[2:] for pair in event.items()
    }
    pd.says("acknowledged", agent)
    pd.says("acknowledged", agent, incident_key=of_follower)
    assert (timeline(), timeline("load_users")) == ([("acknowledged", "ben@example.com")], [])


def test_closing_a_page_for_a_newer_one_resolves_nothing_and_nor_does_a_machine(pd):
    pd.after(run(error="Disk full"))
    first = pd.events[0]["dedup_key"]
    pd.after(run(error="No such table"))
    assert pd.actions == ["trigger", "resolve", "trigger"]
    pd.says("resolved", None, incident_key=first)
    pd.says("resolved", SERVICE)
    pd.says("resolved", resolve_reason={"type": "merge_resolve_reason", "incident": {"id": "PQ1K5C8"}})
    pd.says("resolved", incident_key=f"tocsin-another-{pd.events[-1]['dedup_key'].rpartition('-')[2]}")
    pd.says("annotated")
    assert timeline() == []


def test_a_signature_is_needed_and_one_of_several_will_do(pd):
    pd.after(run())
    body = pd.event("acknowledged")
    assert [pd.post(body, secrets) for secrets in ([], ["another"], [""])] == [403, 403, 403]
    assert [pd.post(odd) for odd in ("", "[]", '{"event": {}}')] == [400, 400, 400]
    assert timeline() == []
    assert (pd.post(body, ["the-old-one", SECRET]), incident_of().state) == (200, "acknowledged")
    pd.set(signing_secret="")
    assert pd.post(pd.event("resolved"), [""]) == 403


def test_the_api_finds_the_alerts_of_an_incident_without_a_key_and_the_user(pd, http_receiver):
    pd.set(api_key="y_NbAkKc66ryYTWUXYEu")
    pd.after(run(), run("load_users"))
    body = pd.event("acknowledged", incident_key=None)
    http_receiver.answer("incidents/PGR0VU2/alerts", status=429)
    assert pd.post(body) == 503

    pages = [{"alerts": [{"type": "alert", "alert_key": event["dedup_key"]}]} for event in pd.events]
    answers = Answer(body=pages[0] | {"more": True}), Answer(body=pages[1] | {"more": False})
    http_receiver.answer("incidents/PGR0VU2/alerts", *answers)
    http_receiver.answer("users/PLH1HKV", body={"user": {"id": "PLH1HKV", "email": make_user().email}})
    assert pd.post(body) == 200
    assert timeline() == timeline("load_users") == [("acknowledged", "ana@example.com")]
    [request] = http_receiver.requests_to("users/PLH1HKV")
    assert request.headers["Authorization"] == "Token token=y_NbAkKc66ryYTWUXYEu"


def test_one_webhook_for_two_paged_services_leaves_neither_paging(pd, http_receiver):
    settings = {"url": http_receiver.url("o"), "routing_key": "o" * 32, "signing_secret": SECRET}
    subscribe("load_orders", make_channel("other", "pagerduty", pace="immediate", **settings))
    pd.after(run())
    pd.says("resolved")
    assert [request.json["event_action"] for request in http_receiver.requests_to("o")] == pd.actions
    assert pd.open_pages == []


def test_escalation_stops_with_the_acknowledgement_and_resumes_when_that_times_out(pd, http_receiver, clock):
    make_channel("lead", "slack", url=http_receiver.url("lead"))
    policy = Policy.objects.create(name="On call", steps=[{"after": "15m", "channels": ["lead"]}])
    handle(policy_id=policy.pk)
    pd.after(run())
    told = []
    for name, agent in (("acknowledged", ANA), ("unacknowledged", SERVICE)):
        pd.says(name, agent)
        clock.shift(timedelta(minutes=20))
        pd.after()
        told.append(len(http_receiver.requests_to("lead")))
    assert (told, pd.actions) == ([0, 1], ["trigger"])


def test_a_timeout_does_not_reopen_what_is_healthy(pd):
    for status in ("failed", "successful", "failed"):
        pd.after(run(status=status))
    pd.says("acknowledged")
    pd.after(run(status="successful"))
    pd.says("unacknowledged", SERVICE)
    assert (incident_of().state, bool(incident_of().recovered_at)) == ("acknowledged", True)


def test_the_channels_page_shows_the_address_and_no_secret(pd, client, settings):
    client.force_login(make_user(role="admin"))
    page = client.get(f"/admin/channels/channel/{pd.pager.pk}/change/").text
    assert f"{settings.BASE_URL}/pagerduty/events" in page
    assert SECRET not in page + pd.pager.sealed_settings
