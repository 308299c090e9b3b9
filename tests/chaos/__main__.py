"""Run Tocsin under random faults, and check that nothing was lost or repeated."""

import sys
from argparse import ArgumentParser
from tempfile import TemporaryDirectory

from tests.support.chaos.checker import judge
from tests.support.chaos.stacks import Embedded, Production
from tests.support.chaos.storm import Storm

SHAPES = {"production": Production, "embedded": Embedded}

parser = ArgumentParser(prog="make chaos ARGS=", description=__doc__)
parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
parser.add_argument("--faults", type=int, default=120, help="for each shape")
parser.add_argument("--failures", type=int, default=60_000, help="for each shape")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--plant", action="store_true", help="drop waiting messages, to see the checker object")
options = parser.parse_args()

held = True
for shape in options.shapes:
    with TemporaryDirectory() as home, SHAPES[shape](home) as stack:
        storm = Storm(stack, options.seed, options.faults, options.failures, options.plant)
        evidence = storm.run()
        verdict = judge(evidence)
        figures = {
            "faults": f"{storm.faults_done.total()} {dict(sorted(storm.faults_done.items()))}",
            "processes that exited by themselves": len(stack.unplanned_exits),
            "failures accepted": len(evidence.accepted),
            "acknowledged": len(evidence.acknowledged),
            "requests received": len(evidence.arrivals),
            "lost": len(verdict.lost),
            "messages repeated with their id, and marked": verdict.marked_repeats,
            "other repeats": len(verdict.unexplained_repeats),
            "sent after acknowledgement": len(verdict.sent_after_acknowledgement),
        }
        print(shape, *(f"  {name}: {value}" for name, value in figures.items()), sep="\n", flush=True)
        sys.stderr.writelines(stack.unplanned_exits)
        held &= verdict.holds and not stack.unplanned_exits
sys.exit(0 if held else "The guarantee was broken, or a process exited by itself.")
