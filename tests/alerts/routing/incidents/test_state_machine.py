"""Random days of failures, recoveries and people's actions, through the live path.

For more: INCIDENT_SEEDS=100:300 pytest tests/alerts/routing/incidents/test_state_machine.py
"""

import os
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
import time_machine
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max, Min
from django.utils import timezone

from alerts.detection.check.check import run_check
from alerts.detection.escalation import advance
from alerts.incidents.alerts.models import Alert, Incident, Mute
from alerts.incidents.alerts.mutes import end_mute
from alerts.incidents.causes.models import Follower
from alerts.incidents.causes.regroup import regroup
from alerts.routing import raising
from alerts.routing.escalation.models import Policy
from alerts.routing.incidents import actions
from channels.message import is_worse
from deliveries.models import ChannelHealth, Envelope, LogLink, Notice
from tests.support.causes import DOWN, chain
from tests.support.escalation import handle
from tests.support.factories import deliver, make_channel, report, run, subscribe
from tests.support.incidents import Team
from tests.support.receivers import Answer

SEEDS = range(*map(int, os.environ.get("INCIDENT_SEEDS", "0:4").split(":")))
ACTS = 30
WORKFLOWS = ["source", "orders", "report", "lone"]
ERRORS = ["Disk full", "Disk full", "Disk full", DOWN, "exit code 137"]
ANA = "ana@example.com"


class Pager:
    """What PagerDuty makes of the events that it took."""

    def __init__(self, receiver, channel):
        self._receiver, self.name, self._seen = receiver, channel.name, 0
        self.is_down, self.keys, self.paged = False, {}, {}

    def go(self, down, *answers):
        self.is_down = down
        self._receiver.answer(self.name, *answers, Answer(status=503 if down else 202))

    def take_events(self):
        requests = self._receiver.requests_to(self.name)
        new, self._seen = requests[self._seen :], len(requests)
        for event in [] if self.is_down else [request.json for request in new]:
            key, action = event["dedup_key"], event["event_action"]
            if action == "trigger":
                self.keys.setdefault(key, "triggered")
                self.paged[key] = incident_behind(key)
            elif action == "resolve":
                self.keys.pop(key, None)
            elif key in self.keys:
                self.keys[key] = "acknowledged"

    def states_of(self, incident_id):
        return [state for key, state in self.keys.items() if self.paged[key] == incident_id]


def incident_behind(key):
    _, _, _, _, _, _, alert_id, *_opening = key.split("-")  # "tocsin", the installation's UUID, ...
    return Alert.objects.get(pk=alert_id).incident_id


class Machine:
    def __init__(self, seed, receiver, traveller):
        self.random, self.traveller, self.receiver, self.story = Random(seed), traveller, receiver, []
        self.names = self.random.choice([WORKFLOWS, WORKFLOWS[:3], WORKFLOWS[:2], WORKFLOWS[3:]])
        chain(*WORKFLOWS[:3])
        self.team, self.finance = Team(receiver, *WORKFLOWS), Team(receiver, "report", name="finance-")
        self.partitions = ["", "a", "b"] if seed % 2 else [""]
        self.listing = make_channel("listing", "slack", pace="check", url=receiver.url("listing"))
        for name in WORKFLOWS:
            subscribe(name, self.listing)
        leads = Team(receiver, name="lead-")
        self.pagers = [Pager(receiver, team.pager) for team in (self.team, self.finance, leads)]
        if self.random.random() < 0.6:
            steps = [{"after": "20m", "channels": ["lead-pager", "lead-chat"]}]
            policy = Policy.objects.create(name="On call", steps=steps, remind_every=timedelta(hours=1))
            for name in WORKFLOWS:
                handle(name, policy_id=policy.pk)
        self.covered, self.withdrawn, self.sent = set(), set(), set()
        self.acknowledged = {}  # by incident: until when, and the error and status that this covers

    def live(self):
        weights = {self.fail: 9, self.recover: 3, self.pass_time: 6, self.acknowledge: 3, self.reopen: 2}
        weights |= dict.fromkeys([self.fail_late, self.report_batch, self.outage, self.fail_after_calm], 2)
        rare = [
            self.acknowledge_alert,
            self.resolve,
            self.detach,
            self.change_severity,
            self.mute,
            self.check,
        ]
        weights |= dict.fromkeys(rare, 1)
        for act in self.random.choices(list(weights), list(weights.values()), k=ACTS):
            self.traveller.shift(timedelta(milliseconds=self.random.choice([10, 900, 3_000])))
            act()
            if self.random.random() < 0.75:  # else the next act comes before any worker has looked
                self.work()
                self.hold_pagers_to_account()
        self.calm_down()
        self.hold_pagers_to_account(is_calm=True)
        self.report(
            *(run(name, "successful", partition=part) for name in self.names for part in self.partitions)
        )
        self.check()  # which ends the alert that the pager is failing
        self.calm_down()
        assert not Incident.objects.filter(kind="run_failed", resolved_at=None)
        self.hold_pagers_to_account(is_calm=True)
        self.hold_readers_to_account()

    def note(self, *what):
        self.story.append(f"{timezone.now():%d %H:%M:%S} {' '.join(map(str, what))}")

    def failure(self, **fields):
        pick = self.random.choice
        fields["partition"] = pick(self.partitions)
        return run(pick(self.names), pick(["failed", "failed", "aborted"]), error=pick(ERRORS), **fields)

    def report(self, *runs):
        last = Alert.objects.order_by("id").last()
        report(*runs)
        new = (
            Alert.objects.filter(id__gt=last.pk if last else 0).select_related("run").order_by("occurred_at")
        )
        self.note(
            *([v for k, v in one.items() if k != "run_id"] for one in runs),
            [(a.pk, a.incident_id) for a in new],
        )
        for alert in new:
            until, *same = self.acknowledged.pop(alert.incident_id, (alert.raised_at,))
            is_prompt = alert.occurred_at >= alert.raised_at and not alert.resolved_at
            if is_prompt and alert.raised_at < until and same == [alert.run.error, alert.run.status]:
                self.covered.add(alert.pk)
                self.acknowledged[alert.incident_id] = (until, *same)
        for one in runs:
            if one["status"] == "successful":
                for pk in Incident.objects.filter(asset__name=one["workflow"]).values_list("id", flat=True):
                    self.acknowledged.pop(pk, None)

    def fail(self):
        self.report(self.failure())

    def recover(self):
        self.report(
            run(self.random.choice(self.names), "successful", partition=self.random.choice(self.partitions))
        )

    def fail_after_calm(self):
        """With nothing in its way, a failure pages if it is news, and only then."""
        self.calm_down()
        pages = Notice.objects.filter(channel=self.team.pager, topic="raised", state="sent")
        for pk in self.some_incident("fail after the calm", state="open", following=None):
            before = Incident.objects.get(pk=pk)
            own = pages.filter(alert_id__in=before.alerts.values("id"))
            for error in (None, "Bad credentials"):
                if not (page := own.order_by("envelope").last()):
                    return
                paged = Alert.objects.get(pk=page.alert_id)
                self.report(run(before.asset.name, paged.run.status, error=error or paged.run.error))
                self.work()
                alert = Alert.objects.latest("id")
                if alert.incident_id != pk or Follower.objects.filter(incident=pk).exists():
                    return
                is_news = (
                    alert.run.error != paged.run.error
                    or is_worse(alert.severity, paged.severity)
                    or alert.incident.opening != before.opening
                    or alert.raised_at - page.envelope.created_at >= timedelta(hours=20)
                )
                assert pages.filter(alert_id=alert.pk).exists() == is_news, f"Alert {alert.pk}: {is_news=}"
                before = alert.incident

    def earlier(self):
        return (timezone.now() - timedelta(minutes=self.random.choice([1, 4, 20, 90]))).isoformat()

    def fail_late(self):
        """Also a cause that is reported after its followers."""
        self.report(self.failure(ended_at=self.earlier()))

    def report_batch(self):
        self.acknowledged.clear()  # what a batch with a recovery in it leaves covered is not modelled
        runs = [self.failure(ended_at=self.earlier()) for _ in range(self.random.randint(1, 3))]
        runs += [self.failure(), run(self.random.choice(self.names), "successful", ended_at=self.earlier())]
        self.report(*self.random.sample(runs, len(runs) - 1))

    def pass_time(self):
        self.work()
        self.traveller.shift(timedelta(minutes=self.random.choice([2, 10, 21, 31, 65, 300, 21 * 60])))
        self.note("time has passed")

    def check(self):
        self.note("check")
        run_check("a test")

    def some_incident(self, what, **filters):
        found = list(
            Incident.objects.filter(kind="run_failed", **filters).order_by("id").values_list("id", flat=True)
        )
        picked = self.random.sample(found, min(1, len(found)))
        self.note(what, picked)
        return picked

    def acknowledge(self):
        length = timedelta(minutes=self.random.choice([15, 60, 480]))
        for pk in actions.acknowledge(
            self.some_incident(f"acknowledge {length}", resolved_at=None), ANA, "", length
        ):
            alerts = Alert.objects.filter(incident=pk)
            self.covered.update(alerts.values_list("id", flat=True))
            last = alerts.latest("id")
            if last == alerts.latest("occurred_at", "id"):
                self.acknowledged[pk] = (timezone.now() + length, last.run.error, last.run.status)

    def acknowledge_alert(self):
        if ids := list(Alert.objects.order_by("-id").values_list("id", flat=True)[:3]):
            self.note("acknowledge alert", pk := self.random.choice(ids))
            self.withdrawn.update(raising.acknowledge([pk], ANA))
            self.covered.add(pk)

    def resolve(self):
        self.acknowledged.clear()
        actions.resolve(self.some_incident("resolve", resolved_at=None), ANA)

    def reopen(self):
        """Also the undo of an acknowledgement."""
        self.acknowledged.clear()
        with suppress(ValidationError), transaction.atomic():
            actions.reopen(self.some_incident("reopen", state__in=["acknowledged", "resolved"]), ANA)

    def detach(self):
        regroup()
        actions.detach(self.some_incident("detach", following__isnull=False), ANA)

    def change_severity(self):
        severity = self.random.choice(["warning", "critical"])
        actions.change_severity(self.some_incident(severity, resolved_at=None), severity, ANA)

    def mute(self):
        self.note("mute", name := self.random.choice(self.names), minutes := self.random.choice([5, 60]))
        now = timezone.now()
        Mute.objects.create(name=str(now), assets=[name], start=now, end=now + timedelta(minutes=minutes))

    def outage(self):
        pager = self.pagers[0]
        if not pager.is_down and self.random.random() < 0.3:
            self.note("the pager takes an event, and its answer is lost")
            pager.go(False, Answer(reset=True))
        else:
            self.note("the pager is", "up" if pager.is_down else "down")
            pager.go(not pager.is_down)

    def work(self, within=timedelta(seconds=3)):
        """As workers would, until nothing is due soon."""
        until = timezone.now() + within
        advance()
        for _ in range(200):
            deliver()
            for pager in self.pagers:
                pager.take_events()
            self.hold_sendings_to_account()
            due = [model.objects.aggregate(at=Min("due_at"))["at"] for model in (Notice, Envelope)]
            paused = ChannelHealth.objects.aggregate(at=Max("next_send_at"))["at"]
            due[1] = due[1] and max(due[1], paused or due[1])
            if (soonest := min(filter(None, due), default=None)) is None or soonest > until:
                return
            self.traveller.move_to(max(soonest, timezone.now() + timedelta(milliseconds=500)))
            if timezone.now() > until:
                return
        raise AssertionError("The outbox does not come to rest")

    def calm_down(self):
        self.note("calm")
        self.pagers[0].go(False)
        for mute in Mute.objects.filter(end__gt=timezone.now()):
            end_mute(mute, timezone.now())
        for _ in range(2):
            self.traveller.shift(timedelta(minutes=61))
            self.work(timedelta(minutes=5))

    def hold_sendings_to_account(self):
        sent = Notice.objects.filter(state="sent", topic="raised").exclude(id__in=self.sent)
        for notice in sent.exclude(channel__type="webhook"):
            self.sent.add(notice.pk)
            if notice.step:
                incident = Incident.objects.get(alerts=notice.alert_id)
                assert incident.state == "open", f"A step went for incident {incident.pk}"
            else:
                assert notice.alert_id not in self.covered, f"Alert {notice.alert_id} was covered, and sent"

    def hold_pagers_to_account(self, is_calm=False):
        regroup()
        causes = dict(Follower.objects.values_list("incident", "cause"))
        incidents = list(Incident.objects.select_related("asset"))
        unfinished = list(
            Notice.objects.filter(state__in=Notice.UNFINISHED).values_list("channel__name", "asset_id")
        )
        for pager in self.pagers:
            owed = {asset_id for name, asset_id in unfinished if name == pager.name}
            assert not (is_calm and owed), f"{pager.name} is still owed something"
            for incident in incidents:
                states, about = pager.states_of(incident.pk), f"incident {incident.pk} at {pager.name}"
                if incident.asset_id in owed:
                    continue
                assert len(states) <= (incident.state != "resolved"), f"{about}: {states}"
                if incident.state == "acknowledged":
                    assert states != ["triggered"], f"{about} still pages"
                hears = (pager.name == "pager" and incident.asset.name in WORKFLOWS) or (
                    pager.name,
                    incident.asset.name,
                ) == (
                    "finance-pager",
                    "report",
                )
                if hears and incident.state == "open" and not incident.recovered_at and not owed:
                    if cause := causes.get(incident.pk):
                        family = {cause, *(pk for pk in causes if causes[pk] == cause)}
                        assert family & {*pager.paged.values()}, f"Nothing of its cause told of {about}"
                    else:
                        assert states == ["triggered"], f"Untold: {about}: {states}"

    def hold_readers_to_account(self):
        excused = LogLink.objects.filter(entry__code="resolved_while_muted")
        owed = set(Alert.objects.filter(kind="run_failed").values_list("id", flat=True)) - set(
            excused.values_list("alert_id", flat=True)
        )
        firsts = Notice.objects.filter(topic="raised", step=0, channel=self.team.hook)
        first_in = dict(firsts.values_list("alert_id", "envelope__uid"))
        got = Counter(
            alert["id"]
            for request in self.receiver.requests_to("hook")
            for alert in request.json["data"]["alerts"]
            if request.headers["webhook-id"] == first_in.get(alert["id"])
        )
        assert set(got.values()) <= {1}
        assert owed - self.withdrawn <= got.keys()
        uncovered = Alert.objects.filter(id__in=owed, covered_at=None, acknowledged_at=None)
        for channel in (self.team.chat, self.listing):
            read = Notice.objects.filter(topic="raised", channel=channel, state="sent")
            taken_on = LogLink.objects.filter(
                entry__code__in=["cause_acknowledged", "follower"],
                entry__status="skipped",
                entry__channel=channel,
            )
            unread = uncovered.exclude(id__in=read.values("alert_id"))
            assert not unread.exclude(id__in=taken_on.values("alert_id")), f"Unread at {channel.name}"


@pytest.mark.django_db
@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_goes_untold_and_no_page_stays_open(seed, http_receiver, monkeypatch):
    monkeypatch.setattr("deliveries.retry.random", Random(seed))
    with time_machine.travel(datetime(2027, 1, 4, 12, tzinfo=UTC), tick=False) as traveller:
        machine = Machine(seed, http_receiver, traveller)
        try:
            machine.live()
        except AssertionError as broken:
            names = ("alert_id", "channel__name", "topic", "step", "opening", "state")
            rows = Notice.objects.filter(channel__type="pagerduty").order_by("id").values_list(*names)
            broken.add_note("\n".join([*machine.story, *map(str, rows)]))
            raise
