"""What the jobs and the people do. A plot is a generator, which yields whenever it has time to wait."""

import json
import time
from contextlib import contextmanager
from itertools import count

from tests.support.chaos import company
from tests.support.chaos.company import BUSY, DAY, HOUR, MINUTE, PAGERS, ROOMS, moment, squad_of
from tests.support.chaos.evidence import Arrival, Deed, Failure
from tests.support.chaos.faults import draw

_SQUADS = [name for name, squad in company.SQUADS.items() if name not in BUSY and not squad.escalates_to]
_ACKNOWLEDGED_FOR = 8 * HOUR


class Story:
    def __init__(self, client, clock, receivers, evidence, rng):
        self._client, self._clock, self._evidence, self._rng = client, clock, evidence, rng
        self._told = receivers.told
        self._run_numbers, self._episodes = count(), count()
        self._failing = set()
        self._has_left = False
        self._under_way = []
        plots = [self._recovers, self._flaps, self._is_acknowledged, self._is_snoozed, self._is_resolved]
        plots += [
            self._is_muted,
            self._recovers_while_muted,
            self._goes_unanswered,
            self._is_answered_in_time,
        ]
        self._plots = draw([*plots, self._people_change], 10**9, rng)
        self._squads = draw(_SQUADS, 10**9, rng)

    def begin_episode(self):
        self._under_way.append(next(self._plots)())

    def move_on(self):
        self._under_way = [plot for plot in self._under_way if next(plot, "over") != "over"]

    def fail(self, *workflows):
        runs, reported = self._runs(workflows, "failed"), time.time()
        self._client.api("runs", runs)
        self._evidence.failures.update((run["run_id"], Failure(reported, time.time())) for run in runs)
        self._failing.update(workflows)

    def withdraw_some(self):
        """Acknowledge single alerts of the busy workflows."""
        squads = self._rng.sample(sorted(BUSY), 5)
        query = "".join(f"&workflow={squad}_job" for squad in squads)
        alerts = self._client.api(f"alerts?state=open&limit=20{query}")["items"]
        if chosen := self._rng.sample(alerts, min(5, len(alerts))):
            with self._doing("withdraw", *(alert["run"]["run_id"] for alert in chosen)):
                self._client.api("alerts/acknowledge", {"ids": [alert["id"] for alert in chosen]})

    def bring_everyone_back(self):
        if self._has_left:
            self._set_leaver(active=True)

    def recover_all(self):
        self._recover(*sorted(self._failing))

    def _recovers(self):
        workflow = self._new_workflow()
        for _ in range(self._rng.randint(1, 4)):
            self.fail(workflow)
            yield from self._pause(4)
        self._recover(workflow)

    def _flaps(self):
        workflow = self._new_workflow()
        for _ in range(2):
            self.fail(workflow)
            yield from self._pause(4)
            self._recover(workflow)
            yield from self._pause(4)

    def _is_acknowledged(self):
        workflow = self._new_workflow()
        self.fail(workflow)
        yield from self._answer(workflow, "acknowledge")
        self.fail(workflow)
        yield from self._pause(30)
        self._recover(workflow)

    def _is_snoozed(self):
        workflow = self._new_workflow()
        self.fail(workflow)
        incident = yield from self._incident_of(workflow)
        with self._doing("acknowledge", workflow, seconds=MINUTE):
            self._client.api(f"incidents/{incident}/acknowledge", {"for": "1m"})
        self.fail(workflow)
        since = time.time()
        people = set(squad_of(workflow).told) - company.WEBHOOKS
        yield from self._until_told(workflow, people - {company.READER}, since)
        self._recover(workflow)

    def _is_resolved(self):
        workflow = self._new_workflow()
        self.fail(workflow)
        yield from self._answer(workflow, "resolve")
        self._failing.remove(workflow)
        if self._rng.random() < 0.5:
            yield from self._pause(10)
            self.fail(workflow)
            yield from self._pause(10)
            self._recover(workflow)

    def _is_muted(self):
        workflow, ends_early = self._new_workflow(), self._rng.random() < 0.5
        steps = [lambda: self._mute(workflow, 3 * HOUR if ends_early else 20), lambda: self.fail(workflow)]
        for step in self._rng.sample(steps, 2):
            step()
        if ends_early:
            yield from self._pause(20)
            with self._doing("unmute", workflow):
                self._client.api("mutes/end", {"name": workflow}, done_already=(404,))
        yield from self._until_told(workflow, set(squad_of(workflow).told) - {company.READER})
        self._recover(workflow)

    def _recovers_while_muted(self):
        workflow = self._new_workflow()
        self._mute(workflow, 30 * MINUTE)
        self.fail(workflow)
        yield from self._pause(10)
        self._recover(workflow)

    def _goes_unanswered(self):
        workflow = self._new_workflow("watched")
        self.fail(workflow)
        yield from self._until_told(workflow, squad_of(workflow).escalates_to)
        yield from self._pause(20)  # time for a step to go twice
        self._recover(workflow)

    def _is_answered_in_time(self):
        workflow = self._new_workflow("watched")
        self.fail(workflow)
        yield from self._answer(workflow, "acknowledge")
        since = time.time()
        while self._evidence.elapsed(since, time.time()) < 4 * MINUTE:  # past every step
            yield
        yield from self._pause(20)
        self._recover(workflow)

    def _people_change(self):
        if not self._has_left and self._rng.random() < 0.4:
            self._set_leaver(active=False)
            yield from self._pause(60)
            self._set_leaver(active=True)
            return
        person = self._rng.choice([one for one in company.ROTATION if one != company.LEAVER])
        [rotation] = self._client.api("rotations")["items"]
        start = int(self._clock.time()) + 5
        body = {"person": person, "start": moment(start).isoformat(), "end": moment(start + 20).isoformat()}
        with self._doing("override", person, readings=(start, start + 20)):
            # It is refused if the clock has jumped past its end.
            self._client.api(f"rotations/{rotation['id']}/overrides", body, done_already=(422,))

    def _answer(self, workflow, kind):
        """In Slack or at the pager if it has been heard of there, and otherwise through the API."""
        yield from self._pause(6)
        incident = yield from self._incident_of(workflow)
        # A button acts on the whole of its message.
        usable = [one for one in self._told[workflow] if one.destination in PAGERS | ROOMS and one.total <= 1]
        heard = self._rng.choice(usable) if usable and self._rng.random() < 0.8 else None
        means = "the API" if not heard else "Slack" if heard.destination in ROOMS else "the pager"
        with self._doing(kind, workflow, seconds=_ACKNOWLEDGED_FOR, means=means):
            if not heard:
                self._client.api(f"incidents/{incident}/{kind}", {}, done_already=(409,))
            elif means == "Slack":
                self._client.press(kind, heard.message_id)
            else:
                status = f"{kind}d"
                self._evidence.arrivals.append(
                    Arrival(time.time(), heard.destination, "ok", status, heard.message_id)
                )
                self._client.answer_page(status, heard.message_id)

    def _incident_of(self, workflow):
        while not (alerts := self._client.api(f"alerts?workflow={workflow}")["items"]):
            yield from self._pause(3)
        return alerts[0]["incident_id"]

    def _mute(self, workflow, seconds):
        now = int(self._clock.time())
        start, end = now - 30 * DAY, now + seconds  # so that it holds if the clock goes back
        body = {"name": workflow, "assets": [workflow], "reason": "Planned work"}
        body |= {"start": moment(start).isoformat(), "end": moment(end).isoformat()}
        with self._doing("mute", workflow, readings=(start, end)):
            self._client.api("mutes", body, done_already=(409, 422))

    def _recover(self, *workflows):
        with self._doing("recover", *workflows):
            self._client.api("runs", self._runs(workflows, "successful"))
        self._failing.difference_update(workflows)

    def _set_leaver(self, active):
        person, self._has_left = company.LEAVER, not active
        with self._doing("return" if active else "leave", person):
            self._client.api("configuration", {"text": json.dumps({"users": [company.user(person, active)]})})

    def _until_told(self, workflow, destinations, since=0):
        def told():
            return {company.audience_of(one.destination) for one in self._told[workflow] if one.at > since}

        while not told() >= set(destinations):
            yield

    def _pause(self, longest):
        until = time.monotonic() + self._rng.uniform(0, longest)
        while time.monotonic() < until:
            yield

    def _new_workflow(self, squad=None):
        return f"{squad or next(self._squads)}_{next(self._episodes)}"

    def _runs(self, workflows, status):
        return [
            {"workflow": workflow, "run_id": f"{workflow}.{next(self._run_numbers)}", "status": status}
            for workflow in workflows
        ]

    @contextmanager
    def _doing(self, kind, *subjects, **details):
        deeds = [Deed(kind, subject, time.time(), **details) for subject in subjects]
        self._evidence.deeds += deeds
        yield
        for deed in deeds:
            deed.done = time.time()
