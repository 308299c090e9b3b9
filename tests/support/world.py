"""A seeded configuration and two days of history, lived through by the live path on a clock that jumps."""

import random
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Min
from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.detection.check.check import run_check
from alerts.detection.check.models import BY_SCHEDULE
from alerts.detection.escalation import advance
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert, Incident, Mute
from alerts.incidents.causes.models import Link
from alerts.incidents.causes.regroup import regroup
from alerts.incidents.life import HEALTHY_FOR
from alerts.routing.escalation.configure import HandlingSettings, save_settings
from alerts.routing.escalation.models import Escalation, Policy
from alerts.routing.follows import follow
from alerts.routing.incidents import actions
from alerts.routing.raising import acknowledge
from alerts.routing.rules.editing import save_rule
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.subscriptions import ON_CALL, add_channels
from deliveries.models import Envelope, Notice, QuietHours
from tests.support.builds import build
from tests.support.contacts import add_method, push_url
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
from tests.support.rotations import make_rotation

START = datetime(2027, 1, 4, 12, tzinfo=UTC)
END = START + timedelta(hours=48)
CHECK_EVERY = timedelta(minutes=30)
WORKFLOWS = ["load_orders", "load_users", "export"]
PEOPLE = ["ana@example.com", "ben@example.com"]
STATUSES = ["failed"] * 4 + ["aborted"] + ["successful"] * 3
ERRORS = ["Disk full"] * 4 + ["Denied", "Connection to warehouse refused"]
PACES = ["check", "immediate", "digest"]


class World:
    def __init__(self, seed, traveller, http, smtp):
        self.random, self._traveller = random.Random(seed), traveller
        self._links = {}
        self._configure(http, smtp)
        self._follow()
        self._take_turns()

    def _follow(self):
        """By a chance of its own, like `_choose_methods`."""
        chance = random.Random(str(self.random.getstate()))
        assets = list(Asset.objects.order_by("name"))
        for user in (*User.objects.order_by("email")[:1], make_user("consumer@example.com", "viewer")):
            for asset in chance.sample(assets, chance.randint(1, 3)):
                follow(user, asset, timezone.now())

    def _take_turns(self):
        """By a chance of its own too."""
        chance = random.Random(f"rotation {self.random.getstate()}")
        make_rotation(people=PEOPLE, start="2027-01-04 09:33", every=chance.choice(["3h", "7h"]))
        add_channels([make_workflow(chance.choice(WORKFLOWS)).pk], {ON_CALL: ["Data"]})
        policy = Policy.objects.get()
        policy.steps.append({"after": "6h", chance.choice(["on_call", "next_on_call"]): ["Data"]})
        policy.save()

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
        hooks.append(
            make_channel("chat", "slack", pace="immediate", url=http.url("chat"), send_recovery=True)
        )
        team = Team.objects.create(name="Data", channel=pick([None, *hooks]))
        team.members.set(self._some(users))
        mail = make_channel("mail", "email", pace=pick([*PACES, "immediate"]), **smtp.channel_settings)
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
            for channel in self.random.sample(hooks, self.random.randint(0, 4)):
                subscribe(name, channel)
            if self._chance(0.5):
                subscribe(name, mail, *self._some(PEOPLE))
            handling = HandlingSettings(
                pick([None, policy.pk]),
                pick([1, 1, 1, 2]),
                pick([None, None, timedelta(hours=4), timedelta()]),
            )
            workflow = make_workflow(name)
            save_settings({workflow.pk: handling})
            workflow.owners = self._some([*PEOPLE, "Data"])
            workflow.save()
        source, *others = map(make_workflow, WORKFLOWS)
        for follower in self.random.sample(others, pick([0, 1, 2, 2])):
            follower.upstream.add(source)
        self._written_by = pick([[], [source]])
        self._delays = pick([[0], [0, 0, 0, 95]])  # in minutes; a late report may revise a link
        self._partitions = {name: [""] for name in WORKFLOWS} | {
            pick(WORKFLOWS): pick([[""], ["", "a", "b"]])
        }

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

        self._choose_methods(users, hooks[-2], http)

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

    def _choose_methods(self, users, bot, http):
        """By a chance of its own, so that the rest of a seed's world is as it would be without."""
        chance = random.Random(str(self.random.getstate()))
        for user in chance.sample(users, chance.randint(1, 2)):
            user.slack_id = f"U00{user.pk}"
            user.save()
            for type in chance.sample(["email", "slack", "apprise"], chance.randint(1, 3)):
                severities = chance.choice([["critical"], ["warning"], ["info", "warning", "critical"]])
                add_method(
                    user, type, chance.choice([0, 7, 45]), push_url(http), bot=bot, severities=severities
                )

    def _act(self):
        pick, now = self.random.choice, timezone.now()
        if self._chance(0.25):
            self._work_on_an_incident()
        elif self._chance(0.1):
            if alerts := list(Alert.objects.filter(state="open").order_by("id").values_list("id", flat=True)):
                acknowledge([pick(alerts)], PEOPLE[0])
        elif self._chance(0.2):
            report_events(
                *(
                    {"type": "test_result", "table": table, "test": "unique", "at": now.isoformat()}
                    | {"status": pick(["failed", "warn", "success"])}
                    for table in self._some(["orders", "users"])
                )
            )
            for table in Asset.objects.filter(name__in=["orders", "users"]):
                table.upstream.set(self._written_by)
        else:
            ended_at = (now - timedelta(minutes=pick(self._delays))).isoformat()
            report(
                *(
                    run(name, pick(STATUSES), ended_at=ended_at, partition=pick(self._partitions[name]))
                    | {"error": pick(ERRORS), "will_retry": self._chance(0.1)}
                    for name in self._some(WORKFLOWS)
                )
            )

    def _work_on_an_incident(self):
        pick, by = self.random.choice, PEOPLE[1]
        if not (incidents := list(Incident.objects.order_by("id"))):
            return
        incident = pick([one for one in incidents if not one.resolved_at] * 3 + incidents)
        ids, length = [incident.pk], timedelta(minutes=pick([25, 125, 485]))
        if incident.state != "open" and self._chance(0.7):
            with suppress(ValidationError), transaction.atomic():  # the problem has a newer incident
                actions.reopen(ids, by)
        elif self._chance(0.6):
            actions.acknowledge(ids, by, length=length)
        elif self._chance(0.5):
            actions.resolve(ids, by)
        else:
            actions.change_severity(ids, pick(["warning", "critical"]), by)

    def _regroup(self):
        """As a worker would. A backtest knows only the last links, so this notes the earlier ones."""
        regroup()
        links = dict(Link.objects.values_list("alert", "via"))
        for pk in Alert.objects.values_list("id", flat=True):
            self._links.setdefault(pk, []).append((timezone.now(), links.get(pk)))

    def first_revised_link(self):
        """The first moment at which an alert's cause was not what the last links make of it."""
        raised = dict(Alert.objects.values_list("id", "raised_at"))
        return min(
            (
                at
                for seen in self._links.values()
                for at, via in seen
                if via != (last if (last := seen[-1][1]) and raised[last] <= at else None)
            ),
            default=None,
        )

    def _script(self, acts):
        """In spells, so that problems repeat and flap."""
        minutes = set()
        while len(minutes) < acts:
            start = self.random.randrange(1, 26 * 60, 10)
            minutes.update(self.random.sample(range(start, start + 80, 10), self.random.randint(1, 6)))
        script = [START + timedelta(minutes=minute) for minute in minutes]
        return sorted([*script, self.random.choice(sorted(script)) + timedelta(milliseconds=250)])  # a burst

    def _due(self):
        due = [model.objects.aggregate(at=Min("due_at"))["at"] for model in (Notice, Envelope, Escalation)]
        turns = Incident.objects.filter(resolved_at=None).aggregate(
            runs_out=Min("acknowledged_until"), healthy=Min("recovered_at")
        )
        return [*due, turns["runs_out"], turns["healthy"] and turns["healthy"] + HEALTHY_FOR]

    def live(self, acts):
        script, now, check_at = self._script(acts), START, None
        for _ in range(1_000):
            now = max(now, min(filter(None, [*script[:1], check_at, *self._due(), END])))
            self._traveller.move_to(now)
            if now == END:
                run_check(BY_SCHEDULE)
                advance()
                return deliver()
            if script and script[0] == now:
                script.pop(0)
                self._act()
                self._regroup()
                # Checks with nothing new to look at are left out, for speed.
                check_at = now + (START - now) % CHECK_EVERY
            if now == check_at:
                run_check(BY_SCHEDULE)
                check_at = None
            advance()
            deliver()
            advance()
            if Notice.objects.filter(state=Notice.State.AWAITING_CHECK).exists():
                check_at = now + (START - now) % CHECK_EVERY
        raise AssertionError(f"The live path is stuck at {now}")


class WorldOfTables(World):
    """Most of its runs build tables, and skip those that read a broken one."""

    def _configure(self, http, smtp):
        super()._configure(http, smtp)
        report_events(
            *({"type": "asset", "name": name, "owners": self._some(PEOPLE)} for name in ("a", "b")),
            {"type": "asset", "name": "below_a", "upstream": ["a"]},
        )
        places = [{"channel": c.name} for c in self.random.sample(self.channels[:-2], 3)]
        trigger = {"build_status": self.random.choice([["failed"], ["failed", "skipped"]])}
        destinations = [*places, {"internal": "owners"}]
        save_rule(Rule(name="Tables", sources=["table"], triggers=[trigger], destinations=destinations))

    def _act(self):
        if self._chance(0.25):
            return super()._act()
        tables = self._some(["a", "b"])
        failed = {table: self.random.choice(ERRORS) for table in tables if self._chance(0.6)}
        built = [table for table in tables if table not in failed]
        skipped = ["below_a"] * ("a" in failed)
        built += ["below_a"] * ("a" in built)
        workflow, now = self.random.choice(WORKFLOWS[1:]), timezone.now().isoformat()
        return report(build(workflow, failed=failed, skipped=skipped, built=built, ended_at=now))
