"""A whole run of one shape, and its figures."""

import re
import shutil
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.chaos import checker, company
from tests.support.chaos.casebook import Casebook
from tests.support.chaos.stacks import Embedded, Production
from tests.support.chaos.storm import Storm

SHAPES = {"production": Production, "embedded": Embedded}
_EXAMPLES = 5


def run(shape, seed, faults, failures, plant, keep):
    """Returns the lines to print, and whether every promise was kept."""
    began = time.monotonic()
    with TemporaryDirectory() as home, SHAPES[shape](home) as stack:
        storm = Storm(stack, seed, faults, failures, plant)
        try:
            evidence = storm.run()
            broken = stack.broken_requests()
        finally:
            if keep:
                shutil.copytree(home, Path(keep, shape), dirs_exist_ok=True)
                storm.evidence.save(Path(keep, shape))
    objections = checker.judge(evidence)
    figures = {
        "seconds": round(time.monotonic() - began),
        "faults": _counted(storm.faults_done),
        "processes that exited by themselves": len(stack.unplanned_exits),
        "requests answered with 500": len(broken),
        **_figures_of(Casebook(evidence)),
    }
    for check in checker.CHECKS:
        found = objections.get(check.__name__, [])
        figures[check.__name__.replace("_", " ")] = f"{len(found)} {found[:_EXAMPLES] or ''}".strip()
    lines = [shape, *(f"  {name}: {value}" for name, value in figures.items()), *stack.unplanned_exits]
    return lines + broken[:_EXAMPLES], not (objections or stack.unplanned_exits or broken)


def account_of(objections, evidence):
    """What is known of the first few workflows that they name, among the faults and the clock's moves."""
    case = Casebook(evidence)
    words = re.findall(r"\w+", str(objections))
    workflows = [word for word in dict.fromkeys(words) if word in case.runs_of][:_EXAMPLES]
    run_ids = {run_id for workflow in workflows for run_id in case.runs_of[workflow]}
    timeline = [
        *((at, f"the clock moves by {seconds} s") for at, seconds in evidence.moves),
        *((began, f"a fault, for {ended - began:.1f} s") for began, ended in evidence.outages),
        *((case.failures[run_id].reported, f"{run_id} fails") for run_id in run_ids),
        *((deed.began, str(deed)) for deed in evidence.deeds if deed.subject in {*workflows, *run_ids}),
        *((one.at, str(one)) for one in case.arrivals if run_ids.intersection(one.run_ids)),
    ]
    logged = [str(row) for row in evidence.log if run_ids.intersection(row.run_ids)]
    return "\n".join([str(objections), *(f"{at:.2f} {what}" for at, what in sorted(timeline)), *logged])


def _figures_of(case):
    evidence = case.evidence
    ids = (Counter(one.message_id for one in copies) for copies in case.copies.values() if copies[1:])
    resent = {message_id for counts in ids for message_id, count in counts.items() if count > 1}
    steps = [pair for pair in case.tellings if case.is_step(*pair)]
    return {
        "days on the clock": round(sum(seconds for _, seconds in evidence.moves) / company.DAY, 1),
        "failures accepted": len(evidence.failures),
        "workflows": len(case.runs_of),
        "actions": _counted(deed.kind for deed in evidence.deeds),
        "answered through": _counted(d.means for d in evidence.deeds if d.kind in ("acknowledge", "resolve")),
        "requests received": _counted(_kind_of(arrival.destination) for arrival in evidence.arrivals),
        "their topics": _counted(arrival.topic for arrival in evidence.arrivals),
        "their answers": _counted(arrival.answer for arrival in evidence.arrivals),
        "alerts held": _counted(
            row.code for row in evidence.log if row.status == "held" for _ in row.run_ids
        ),
        "escalations": len(steps),
        "health samples": _counted(status for _, _, status in evidence.health),
        "of those, while alerts were stuck": len(list(checker.samples_while_stuck(case))),
        "messages repeated with their id, and marked": len(resent),
    }


def _kind_of(destination):
    if destination in company.ROOMS or destination != company.person_at(destination):
        return "Slack"
    return (
        "webhook" if destination in company.WEBHOOKS else "pager" if destination in company.PAGERS else "mail"
    )


def _counted(names):
    counts = Counter(names)
    return f"{counts.total()} {dict(sorted(counts.items()))}"
