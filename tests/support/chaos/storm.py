"""One run: steady reports, acknowledgements and checks, with a fault every few seconds."""

import json
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import requests

from tests.support.chaos.checker import Evidence, missing
from tests.support.chaos.faults import Fault, draw, faults_of
from tests.support.chaos.receiver import MISBEHAVIOURS, MoodyReceiver

CHANNELS = 12
WORKFLOWS = 36
REPORT_SIZE = 25
SECONDS_BETWEEN_FAULTS = 2.5
SECONDS_TO_SETTLE = 150

# What a sender that marks work done before doing it would leave behind after a crash.
PLANTED_FAULT = (
    "UPDATE deliveries_envelope SET state = 'sent', due_at = NULL WHERE state = 'pending' RETURNING id"
)


def channels_of(workflow):
    return {f"channel{workflow % CHANNELS}", f"channel{workflow * 5 // 3 % CHANNELS}"}


class Storm:
    def __init__(self, stack, seed, faults, failures, plant=False):
        self.stack, self.seed, self.fault_count, self.failures, self.plant = (
            stack,
            seed,
            faults,
            failures,
            plant,
        )
        self.evidence = Evidence()
        self.faults_done = Counter()
        self._calm = threading.Event()
        self._over = threading.Event()
        self._run_numbers = count()

    def run(self):
        with MoodyReceiver(self.evidence) as self.receiver, ThreadPoolExecutor() as pool:
            self._set_up()
            try:
                work = [pool.submit(job) for job in (self._report, self._acknowledge, self._check)]
                self._wreak_faults()
                self._calm.set()
                while not all(job.done() for job in work):
                    self._pass_time(0.5)
                for job in work:
                    job.result()
                self._settle()
            finally:
                self._calm.set()
                self._over.set()
        marked = self.stack.execute("SELECT message_id FROM deliveries_logentry WHERE possibly_repeated")
        self.evidence.marked.update(message_id for (message_id,) in marked)
        return self.evidence

    def _set_up(self):
        channels = [
            {"name": name, "type": "webhook", "url": self.receiver.url(name), "read_timeout": 3}
            | {"pace": "immediate" if number % 2 else "check"}
            for number in range(CHANNELS)
            for name in [f"channel{number}"]
        ]
        workflows = [
            {"name": f"w{n}", "alerts": [{"channel": name} for name in channels_of(n)]}
            for n in range(WORKFLOWS)
        ]
        self.stack.instance.apply(json.dumps({"channels": channels, "workflows": workflows}))
        self.token = self.stack.instance.sign_in()
        self.stack.execute(
            "UPDATE django_celery_beat_intervalschedule SET every = 5, period = 'seconds' RETURNING id"
        )
        self.stack.supervise()
        self._call("log")

    def _wreak_faults(self):
        rng = random.Random(self.seed)
        faults = faults_of(self.stack) + [
            Fault(f"receiver {how}", partial(self._upset_receivers, how, rng)) for how in MISBEHAVIOURS
        ]
        for fault in draw(faults, self.fault_count, rng):
            self._pass_time(rng.uniform(0.5, 1.5) * SECONDS_BETWEEN_FAULTS)
            fault.strike()
            self.faults_done[fault.name] += 1
        if self.plant:
            self.stack.supervise()
            self.receiver.misbehave("channel1", "answers 500", seconds=30)
            while not self.stack.execute(PLANTED_FAULT):
                self._report_failures([1])
                self._pass_time(1)

    def _upset_receivers(self, how, rng):
        for channel in rng.sample(range(CHANNELS), 3):
            self.receiver.misbehave(f"channel{channel}", how, seconds=4)

    def _settle(self):
        """Later failures go on arriving, as they would, and a channel that answers gets its retries."""
        expected = Evidence(
            dict(self.evidence.accepted), self.evidence.acknowledging, {}, self.evidence.arrivals
        )
        deadline = time.monotonic() + SECONDS_TO_SETTLE
        while missing(expected) and time.monotonic() < deadline:
            self._report_failures(range(CHANNELS))
            self._pass_time(5)
        unfinished = "SELECT 1 FROM deliveries_envelope WHERE due_at IS NOT NULL"
        while (missing(self.evidence) or self.stack.execute(unfinished)) and time.monotonic() < deadline + 30:
            self._pass_time(1)

    def _pass_time(self, seconds):
        self.stack.supervise()
        time.sleep(seconds)
        self.stack.supervise()

    def _report(self):
        rng = random.Random(self.seed + 1)
        reports = -(-self.failures // REPORT_SIZE)
        began, length = time.monotonic(), self.fault_count * SECONDS_BETWEEN_FAULTS
        for number in range(reports):
            self._calm.wait(began + length * number / reports - time.monotonic())
            self._report_failures(rng.choices(range(WORKFLOWS), k=REPORT_SIZE))

    def _report_failures(self, workflows):
        by_run = {f"r{next(self._run_numbers)}": workflow for workflow in workflows}
        self._call(
            "runs",
            [{"workflow": f"w{w}", "run_id": run_id, "status": "failed"} for run_id, w in by_run.items()],
        )
        self.evidence.accepted.update({run_id: channels_of(workflow) for run_id, workflow in by_run.items()})

    def _acknowledge(self):
        rng = random.Random(self.seed + 2)
        while not self._calm.wait(0.5):
            alerts = self._call("alerts?state=open&limit=100")["items"]
            chosen = {
                alert["run"]["run_id"]: alert["id"] for alert in rng.sample(alerts, min(5, len(alerts)))
            }
            self.evidence.acknowledging.update(chosen)
            self._call("alerts/acknowledge", {"ids": list(chosen.values())})
            self.evidence.acknowledged.update(dict.fromkeys(chosen, time.time()))

    def _check(self):
        while not self._calm.wait(4):
            self._call("checks", {})

    def _call(self, route, body=None):
        """Send it again until it is accepted, as a client must."""
        method, url = "GET" if body is None else "POST", f"{self.stack.instance.url}/api/v1/{route}"
        deadline = time.monotonic() + 120
        while not self._over.is_set() and time.monotonic() < deadline:
            try:
                with requests.Session() as session:
                    session.trust_env = False
                    headers = {"Authorization": f"Bearer {self.token}"}
                    response = session.request(method, url, json=body, headers=headers, timeout=60)
                if response.status_code < 500:
                    response.raise_for_status()
                    return response.json()
            except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError):
                pass
            time.sleep(0.2)
        raise TimeoutError(f"{route} was never answered")
