from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial
from threading import Barrier

import pytest
from django.db import connection

from alerts.detection.check.check import run_check
from alerts.detection.escalation import advance
from alerts.incidents.causes.regroup import regroup
from alerts.routing.escalation.models import Escalation, Policy
from tests.support.escalation import handle, subjects
from tests.support.factories import check, deliver, make_webhook, report, run


def together(*jobs):
    start = Barrier(len(jobs))

    def work(job):
        start.wait()
        try:
            job()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as pool:
        list(pool.map(work, jobs))


@pytest.mark.django_db(transaction=True)
def test_workers_that_escalate_at_the_same_moment_take_each_step_once(clock, http_receiver):
    names = [f"w{number}" for number in range(5)]
    make_webhook(http_receiver, workflows=names)
    make_webhook(http_receiver, "boss", workflows=())
    policy = Policy.objects.create(name="On call", steps=[{"after": "1h", "channels": ["boss"]}])
    for name in names:
        handle(name, policy_id=policy.pk)
    report(*map(run, names))
    check()
    for _ in range(3):
        report(run(names[0], "skipped"))  # gives grouping something to do
        together(advance, advance, advance, advance, regroup, partial(run_check, "a test"))
        deliver()
        clock.shift(timedelta(hours=1))
    assert Escalation.objects.count() == 5
    assert subjects("boss") == ["Escalated: Job Failure Alert - 5 Failed Jobs"]
    assert len(http_receiver.requests) == 2
