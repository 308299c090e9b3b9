"""One run: steady reports and people at work, with a fault every few seconds, and then time to settle."""

import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import cycle
from math import ceil

from tests.support.chaos import checker, company
from tests.support.chaos.client import Client
from tests.support.chaos.company import DAY, HOUR, MINUTE
from tests.support.chaos.evidence import Evidence
from tests.support.chaos.faults import Fault, draw, faults_of, stall_workers
from tests.support.chaos.receivers import MISBEHAVIOURS, Receivers
from tests.support.chaos.stacks import Production
from tests.support.chaos.story import Story

REPORT_SIZE = 25
SECONDS_PER_FAULT = 2.2  # on average, unless the faults themselves take longer
SECONDS_BETWEEN_EPISODES = 1.5  # Slack takes a message a second, and less between faults
LONGEST_RESTART = 20
HALF_DAYS_DOWN = 6
SILENCE = 2  # seconds without a request, after which the clock is moved on to what still waits
FRUITLESS_MOVES = 9

# What a sender that marks work done before doing it would leave behind after a crash.
PLANTED_FAULT = (
    "UPDATE deliveries_envelope SET state = 'sent', due_at = NULL WHERE state = 'pending' RETURNING id"
)
_UNFINISHED = "SELECT 1 FROM deliveries_envelope WHERE due_at IS NOT NULL LIMIT 1"


class Storm:
    def __init__(self, stack, seed, faults, failures, plant=False):
        self.stack, self.seed, self.plant = stack, seed, plant
        self.fault_count, self.failures = faults, failures
        self.faults_done = Counter()
        self._calm, self._over, self._is_served = (threading.Event() for _ in range(3))

    def run(self):
        clock = self.stack.clock
        self.evidence = Evidence(epoch=(clock.time() // MINUTE + 1) * MINUTE, moves=clock.moves)
        with Receivers(self.evidence) as self.receivers, ThreadPoolExecutor(5) as pool:
            self._set_up()
            try:
                watching = pool.submit(self._watch_health)
                self._work = [pool.submit(job) for job in (self._report, self._act, self._check)]
                self._wreak_faults()
                self._calm.set()
                self._await(*self._work)
                self._await(pool.submit(self._settle))
            finally:
                self._calm.set()
                self._over.set()
            watching.result()
        return self.evidence

    def _set_up(self):
        instance = self.stack.instance
        instance.environment["EMAIL_URL"] = self.receivers.smtp.url
        instance.apply(json.dumps(company.configuration(self.evidence.epoch, self.receivers.http.url)))
        self.client = Client(instance.url, instance.sign_in(), self.stack.clock, self._over)
        self.story = Story(
            self.client, self.stack.clock, self.receivers, self.evidence, random.Random(self.seed)
        )
        self.stack.execute(
            "UPDATE django_celery_beat_intervalschedule SET every = 5, period = 'seconds' "
            "WHERE every = 30 AND period = 'minutes' RETURNING id"
        )
        self.stack.supervise()
        self.client.api("log")

    def _wreak_faults(self):
        rng = random.Random(self.seed)
        of_stack = faults_of(self.stack)
        of_receivers = [Fault(f"receiver {how}", partial(self._upset, how, rng)) for how in MISBEHAVIOURS]
        # The far receivers are down for the middle third of the run.
        half_days = Counter(
            self.fault_count * (HALF_DAYS_DOWN + n) // (3 * HALF_DAYS_DOWN) for n in range(HALF_DAYS_DOWN + 1)
        )
        due_at = time.monotonic() + SECONDS_PER_FAULT
        for number, fault in enumerate(draw(of_stack + of_receivers, self.fault_count, rng)):
            self._pass_time(max(due_at - time.monotonic(), 0))
            due_at += rng.uniform(0.5, 1.5) * SECONDS_PER_FAULT
            # On a busy machine, one fault would follow another before anything had started again.
            self._await_service()
            if number in half_days:
                self._keep_far_receivers_down(half_days[number], is_last=number == max(half_days))
            began = time.time()
            fault.strike()
            if fault in of_stack:
                self.evidence.outages.append((began, time.time()))
                self._is_served.clear()
            self.faults_done[fault.name] += 1
            for job in self._work:
                if job.done():
                    job.result()  # so that a fault of the run itself ends it now
        if isinstance(self.stack, Production):
            self._stall()
        if self.plant:
            self._await_plant()

    def _await_service(self):
        deadline = time.monotonic() + LONGEST_RESTART
        while not self._is_served.is_set() and time.monotonic() < deadline:
            self._pass_time(0.1)

    def _upset(self, how, rng):
        people = [*company.ROTATION, company.LEAD, *company.MAIL_CHANNELS]
        kinds = (company.PAGERS, company.ROOMS, map(company.direct, company.SLACK_IDS))
        chosen = [*rng.sample(sorted(company.WEBHOOKS - {company.CANARY}), 3), *rng.sample(people, 4)]
        for destination in chosen + [rng.choice(sorted(kind)) for kind in kinds]:
            self.receivers.misbehave(destination, how, seconds=4)

    def _keep_far_receivers_down(self, half_days, is_last):
        if self.receivers.down:
            # And an hour, so that the quiet hours begin or end.
            self.stack.clock.move(timedelta(hours=12 * half_days + 1))
            self._pass_time(1)
        self.receivers.down = set() if is_last else company.FAR

    def _stall(self):
        self._pass_time(0)
        self._await_service()
        began = time.time()
        stall_workers(self.stack, partial(self.story.fail, "busy5_job"))
        self.evidence.outages.append((began, time.time()))

    def _await_plant(self):
        self.stack.supervise()
        self.receivers.misbehave("hook1", "answers 500", seconds=30)
        while not self.stack.execute(PLANTED_FAULT):
            self._pass_time(1)
            self.story.fail("busy1_job")

    def _settle(self):
        self.story.bring_everyone_back()
        self._wait_out(checker.OWED)
        self.evidence.settled = time.time()
        self.story.recover_all()
        self._wait_out(checker.OWED_AFTER_RECOVERY)

    def _wait_out(self, checks):
        """Move the clock past retries, holds and escalations, until nothing is owed or nothing more comes."""
        clock, evidence = self.stack.clock, self.evidence
        fewest, fruitless = float("inf"), 0
        for to_digest in cycle([False, True, False]):
            self._await_silence()
            # Either lands outside the quiet hours, and far from a hand-over.
            period = DAY if to_digest else 2 * HOUR
            to_next = (evidence.epoch + company.DIGEST_AFTER + MINUTE - clock.time()) % period
            clock.move(timedelta(seconds=to_next + period * (to_next < 2 * HOUR)))
            self._await_hand_over()
            self._await_silence()
            is_sending = self.stack.execute(_UNFINISHED)  # first, so that the log has every last attempt
            evidence.log = self.client.log()
            owed = sum(map(len, checker.judge(evidence, checks).values()))
            fewest, fruitless = min(owed, fewest), 0 if owed < fewest else fruitless + 1
            if not (owed or is_sending) or fruitless == FRUITLESS_MOVES:
                return

    def _await_hand_over(self):
        """It shows that the periodic tasks have noticed the move, which takes long on a busy machine."""
        moved_at, arrivals = self.evidence.moves[-1].at, self.evidence.arrivals
        while time.time() < moved_at + LONGEST_RESTART:
            if any(one.topic == "hand-over" and one.at > moved_at for one in arrivals):
                return
            time.sleep(0.2)

    def _await_silence(self):
        arrivals, moves = self.evidence.arrivals, self.evidence.moves
        deadline = time.time() + 60
        while time.time() < min(deadline, max(one.at for one in arrivals[-1:] + moves[-1:]) + SILENCE):
            time.sleep(0.2)

    def _await(self, *jobs):
        while not all(job.done() for job in jobs):
            self._pass_time(0.2)
        for job in jobs:
            job.result()

    def _pass_time(self, seconds):
        self.stack.supervise()
        time.sleep(seconds)
        self.stack.supervise()

    def _report(self):
        """Evenly over the faults."""
        rng, busy = random.Random(self.seed + 1), [f"{squad}_job" for squad in company.BUSY]
        reports = -(-self.failures // REPORT_SIZE)
        for number in range(reports):
            while number / reports * self.fault_count > self.faults_done.total() + 1 and not self._calm.wait(
                0.1
            ):
                pass
            self._calm.wait(SECONDS_PER_FAULT * self.fault_count / reports / 2)
            self.story.fail(*rng.choices(busy, k=REPORT_SIZE))

    def _act(self):
        next_at = time.monotonic()
        while not self._calm.wait(0.3):
            overdue = (time.monotonic() - next_at) / SECONDS_BETWEEN_EPISODES
            for _ in range(min(ceil(overdue), 3)):
                next_at += SECONDS_BETWEEN_EPISODES
                self.story.begin_episode()
            self.story.move_on()

    def _check(self):
        while not self._calm.wait(2):
            self.story.withdraw_some()
            if not self._calm.wait(2):
                self.story.withdraw_some()
                self.client.api("checks", {})

    def _watch_health(self):
        while not self._over.wait(0.5):
            asked, status = time.time(), self.client.health()
            self.evidence.health.append((asked, time.time(), status))
            if status != "down":
                self._is_served.set()
