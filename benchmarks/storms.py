"""Storms of each kind: as jobs for `isolation`, and the cost of a wide one."""

import json
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from benchmarks.growth import empty
from benchmarks.measure import Bench, Figure, ours
from benchmarks.systems import Run
from benchmarks.systems.tocsin import Embedded
from benchmarks.traffic import post, send_all
from benchmarks.workloads import delivery, requests_for, runs, wait_for, wide_failures
from tests.support.receivers import SmtpReceiver

if TYPE_CHECKING:
    from benchmarks.isolation import Stage, Work

WIDE_CPU, WIDE_MEMORY = "A wide storm{}, CPU s", "A wide storm{}, MB at the peak"
TENTH = ", a tenth of each"
_WORKFLOWS, _OWNERS, _FAILURES = 20_000, 500, 5_000


@ours
def wide_storm(bench: Bench, kind: type[Embedded]) -> Iterator[Figure]:
    for label, share in ((TENTH, 10), ("", 1)):
        workflows, owners, failures = (bench.sized(n // share) for n in (_WORKFLOWS, _OWNERS, _FAILURES))
        with empty(bench, kind) as instance, SmtpReceiver() as mail:
            settings = mail.channel_settings
            bench.inside(instance, "wide_storm.set_up", workflows=workflows, owners=owners, mail=settings)
            cpu, memory = bench.inside(
                instance, "wide_storm.storm", workflows=workflows, failures=failures, seed=bench.seed
            )
            mails = Counter(message.recipients[0] for message in mail.messages)
            if len(mails) != owners or max(mails.values()) > 2:  # the storm's, and a summary of the rest
                raise RuntimeError(f"{owners} owners got {len(mail.messages)} mails")
        yield Figure(WIDE_CPU.format(label), [cpu], higher_is_better=False)
        yield Figure(WIDE_MEMORY.format(label), [memory], higher_is_better=False)


def huge_storm(stage: "Stage") -> "Work":
    bench = stage.bench
    failures = runs(random.Random(bench.seed), bench.sized(100_000), range(bench.sized(1_000)), 1)
    return partial(delivery, stage.system, bench.receiver, failures)


def immediate_storm(stage: "Stage") -> "Work":
    """Each is an incident of its own, and all have one cause."""
    failures = _runs(_heard_at_once(stage), "failed", error="Connection refused by db.example.com")
    return partial(_report, stage, failures)


def escalating(stage: "Stage") -> "Work":
    system, incidents = stage.system, len(_open_incidents(stage))
    _poll(lambda: system.count("escalation_escalation") >= incidents)

    def remind() -> None:
        stage.bench.inside(system.instance, "falling_due.escalations", hours=_REMINDED_AFTER)
        _poll(lambda: system.count("deliveries_notice WHERE occasion = 'reminder'") >= incidents)
        _wait_until_sent(stage)

    return remind


def acknowledging(stage: "Stage") -> "Work":
    system, ids = stage.system, _open_incidents(stage)
    request = post("/api/v1/incidents/acknowledge", json.dumps({"ids": ids[:5_000]}).encode(), system.token)

    def acknowledge() -> None:
        send_all(system.port, [request], clients=1)
        _wait_until_sent(stage)

    return acknowledge


def recoveries(stage: "Stage") -> "Work":
    _open_incidents(stage)
    return partial(_report, stage, _runs(_heard_at_once(stage), "successful"))


def missed_runs(stage: "Stage") -> "Work":
    system, workflows = stage.system, len(_heard_at_once(stage))

    def miss() -> None:
        stage.bench.inside(system.instance, "falling_due.runs", prefix=_AT_ONCE)
        _poll(lambda: system.count("inbox_alert WHERE kind = 'run_missed'") >= workflows)
        _wait_until_sent(stage)

    return miss


def wide(stage: "Stage") -> "Work":
    bench, system = stage.bench, stage.system
    workflows, owners, failures = map(bench.sized, (_WORKFLOWS, _OWNERS, _FAILURES))
    mail = system.stack.enter_context(SmtpReceiver()).channel_settings
    bench.inside(system.instance, "wide_storm.set_up", workflows=workflows, owners=owners, mail=mail)
    return partial(_report, stage, wide_failures(random.Random(bench.seed), failures, workflows))


JOBS: list[Callable[["Stage"], "Work"]] = [
    immediate_storm,
    escalating,
    acknowledging,
    recoveries,
    missed_runs,
    wide,
]
_AT_ONCE = "at_once"
_REMINDED_AFTER = 12  # hours


def _heard_at_once(stage: "Stage") -> list[str]:
    """Workflows whose channels are immediate, and are told of recoveries."""
    bench, instance = stage.bench, stage.system.instance
    hooks, names = bench.sized(200), [f"{_AT_ONCE}_{number}" for number in range(bench.sized(10_000))]
    if not stage.system.count(f"channels_channel WHERE name = '{_AT_ONCE}0'"):
        configuration = json.loads((stage.system.folder / "tocsin.yaml").read_text())
        settings = {"type": "webhook", "pace": "immediate", "send_recovery": True}
        configuration["channels"] += [
            {"name": f"{_AT_ONCE}{n}", "url": f"{bench.receiver.url}/{_AT_ONCE}/{n}", **settings}
            for n in range(hooks)
        ]
        policy = {"name": _AT_ONCE, "remind_every": f"{_REMINDED_AFTER}h", "reminders": 1}
        configuration["escalation_policies"] = [policy]
        configuration["workflows"] += [
            {"name": name, "escalation": _AT_ONCE, "alerts": [{"channel": f"{_AT_ONCE}{n % hooks}"}]}
            for n, name in enumerate(names)
        ]
        instance.apply(json.dumps(configuration, indent=1))
    return names


def _runs(names: Sequence[str], status: str, **fields: Any) -> list[Run]:
    return [{"workflow": name, "run_id": str(time.time_ns()), "status": status, **fields} for name in names]


def _open_incidents(stage: "Stage") -> list[int]:
    """Those of `immediate_storm`, which is run first if it has not been."""
    query = f"SELECT id FROM inbox_incident WHERE state = 'open' AND substr(title, 1, 7) = '{_AT_ONCE}'"
    if not stage.system.database.execute(query).fetchall():
        immediate_storm(stage)()
    return [pk for (pk,) in stage.system.database.execute(query).fetchall()]


def _report(stage: "Stage", reports: Sequence[Run]) -> None:
    system = stage.system
    send_all(system.port, requests_for(system, reports, system.list_size), system.storm_clients)
    wait_for(system.is_settled)
    _wait_until_sent(stage)


def _wait_until_sent(stage: "Stage") -> None:
    """What has been queued so far, but for what waits for a summary."""
    system = stage.system
    [(last,)] = system.database.execute("SELECT max(id) FROM deliveries_notice").fetchall()
    unsent = (
        f"deliveries_notice WHERE id <= {last or 0} AND held_for = '' AND state IN ('waiting', 'batched')"
    )
    _poll(lambda: not system.count(unsent))


def _poll(condition: Callable[[], bool]) -> None:
    """Seldom, since counting rows takes CPU from what is measured."""

    def after_a_pause() -> bool:
        time.sleep(0.5)
        return condition()

    wait_for(after_a_pause)
