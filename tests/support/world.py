"""A seeded configuration and two days of history, lived through by the live path on a clock that jumps."""

import random
from datetime import UTC, datetime, time, timedelta

from django.db.models import Min
from django.utils import timezone

from alerts.accounts.people.models import Team
from alerts.detection.check.check import run_check
from alerts.detection.check.models import BY_SCHEDULE
from alerts.detection.escalation import advance
from alerts.incidents.alerts.models import Alert, Mute
from alerts.routing.escalation.configure import HandlingSettings, save_settings
from alerts.routing.escalation.models import Escalation, Policy
from alerts.routing.raising import acknowledge
from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from deliveries.models import Envelope, Notice, QuietHours
from tests.support.factories import (
    deliver,
    make_channel,
    make_user,
    make_workflow,
    report,
    report_events,
    run,
    subscribe,
)

START = datetime(2027, 1, 4, 12, tzinfo=UTC)
END = START + timedelta(hours=48)
CHECK_EVERY = timedelta(minutes=30)
WORKFLOWS = ["load_orders", "load_users", "export"]
PEOPLE = ["ana@example.com", "ben@example.com"]
PACES = ["check", "immediate", "digest"]


class World:
    def __init__(self, seed, traveller, http, smtp):
        self.random, self._traveller = random.Random(seed), traveller
        self._configure(http, smtp)

    def _some(self, things):
        return self.random.sample(things, self.random.randint(1, len(things)))

    def _chance(self, odds):
        return self.random.random() < odds

    def _configure(self, http, smtp):
        pick = self.random.choice
        users = [make_user(address, pick(["admin", "operator"])) for address in PEOPLE]
        hooks = [
            make_channel(pace, pace=pace, url=http.url(pace), send_recovery=self._chance(0.5))
            for pace in PACES
        ]
        hooks.append(make_channel("off", active=False, url=http.url("off")))
        hooks.append(
            make_channel("pager", "pagerduty", pace="immediate", routing_key="k" * 32, url=http.url("p"))
        )
        http.answer("slack/chat.postMessage", body={"ok": True, "channel": "C1", "ts": "1.000100"})
        http.answer("slack/chat.update", body={"ok": True})
        bot = {"url": http.url("slack"), "token": "xoxb-1", "channel": "#data"}
        hooks.append(make_channel("bot", "slack_bot", pace=pick(PACES), **bot))
        team = Team.objects.create(name="Data", channel=pick([None, *hooks]))
        team.members.set(self._some(users))
        mail = make_channel("mail", "email", pace=pick(PACES), **smtp.channel_settings)
        fallback = make_channel("rest", pace=pick(PACES), url=http.url("rest"), fallback=self._chance(0.6))
        self.channels = [*hooks, mail, fallback]
        policy = Policy.objects.create(
            name="wake",
            remind_every=timedelta(hours=2),
            reminders=2,
            steps=[
                {"after": "3h", "channels": [pick(PACES)], "users": [pick(PEOPLE)]},
                {"after": "5h", **pick([{"teams": ["Data"]}, {"roles": ["owners"]}, {"roles": ["admins"]}])},
            ],
        )
        for name in WORKFLOWS:
            for channel in self.random.sample(hooks, self.random.randint(0, 3)):
                subscribe(name, channel)
            if self._chance(0.5):
                subscribe(name, mail, *self._some(PEOPLE))
            handling = HandlingSettings(
                pick([None, policy.pk]), pick([1, 1, 2]), pick([None, timedelta(hours=4)])
            )
            workflow = make_workflow(name)
            save_settings({workflow.pk: handling})
            workflow.owners = self._some([*PEOPLE, "Data"])
            workflow.save()

        places = [*({"channel": hook.name} for hook in hooks), {"emails": [pick(PEOPLE)]}]
        places.append({"channel": "mail", "recipients": self._some(PEOPLE)})
        internal = [{"internal": "owners"}, {"internal": "admins"}, {"internal": "teams", "teams": ["Data"]}]
        watched = [
            ("pipeline", {"pipeline_status": self._some(["failed", "successful"])}, "load_*"),
            ("test_case", {"test_case_status": ["failed", *pick([[], ["success"]])]}, "orders"),
        ]
        for source, trigger, pattern in watched:
            rule = Rule(name=source, sources=[source], triggers=[trigger])
            rule.filters = pick([[], [{"name": [pattern], "include": self._chance(0.7)}]])
            rule.destinations = [*self.random.sample(places, 2), pick(internal)]
            rule.escalation = pick([None, policy])
            rule.template_subject = pick(["", "", "Look"])
            save_rule(rule)

        night = {
            "start": time(21),
            "end": time(pick([7, 9]), pick([0, 20])),
            "timezone": pick(["UTC", "Europe/Rome"]),
        }
        quiet = QuietHours.objects.create(
            name="night", everyone=self._chance(0.2), allow_critical=self._chance(0.3), **night
        )
        quiet.channels.set(self.random.sample(self.channels, 2))
        quiet.people.set([pick(users)])
        start = START + timedelta(hours=self.random.randint(0, 12), minutes=7)
        end = start + timedelta(hours=self.random.randint(2, 14))
        Mute.objects.create(name="works", reason="Works", assets=[pick(WORKFLOWS)], start=start, end=end)

    def _act(self):
        pick, now = self.random.choice, timezone.now()
        if self._chance(0.15):
            if alerts := list(Alert.objects.filter(state="open").order_by("id").values_list("id", flat=True)):
                acknowledge([pick(alerts)], PEOPLE[0])
        elif self._chance(0.25):
            report_events(
                *(
                    {"type": "test_result", "table": table, "test": "unique", "at": now.isoformat()}
                    | {"status": pick(["failed", "warn", "success"])}
                    for table in self._some(["orders", "users"])
                )
            )
        else:
            ended_at = (now - timedelta(minutes=pick([0, 0, 0, 95]))).isoformat()
            report(
                *(
                    run(name, pick(["failed", "failed", "aborted", "successful"]), ended_at=ended_at)
                    | {"error": pick(["Disk full", "Disk full", "Denied"]), "will_retry": self._chance(0.1)}
                    for name in self._some(WORKFLOWS)
                )
            )

    def live(self, acts):
        minutes = self.random.sample(range(1, 26 * 60, 10), acts)
        script = sorted(START + timedelta(minutes=minute) for minute in minutes)
        script = sorted([*script, self.random.choice(script) + timedelta(milliseconds=250)])  # a burst
        now, check_at = START, None
        for _ in range(500):
            due = [
                model.objects.aggregate(at=Min("due_at"))["at"] for model in (Notice, Envelope, Escalation)
            ]
            now = max(now, min(filter(None, [*script[:1], check_at, *due, END])))
            self._traveller.move_to(now)
            if now == END:
                run_check(BY_SCHEDULE)
                advance()
                return deliver()
            if script and script[0] == now:
                script.pop(0)
                self._act()
                # Checks with nothing new to look at are left out, for speed.
                check_at = now + (START - now) % CHECK_EVERY
            if now == check_at:
                run_check(BY_SCHEDULE)
                check_at = None
            advance()
            deliver()
            advance()
        raise AssertionError(f"The live path is stuck at {now}")
