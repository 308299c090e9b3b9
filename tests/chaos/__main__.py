"""Run Tocsin under random faults, and check that it kept its promises."""

import sys
from argparse import ArgumentParser
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from tests.support.chaos.report import SHAPES, run

parser = ArgumentParser(prog="make chaos ARGS=", description=__doc__)
parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), help="they run side by side")
parser.add_argument("--faults", type=int, default=120, help="for each shape")
parser.add_argument("--failures", type=int, default=60_000, help="for each shape")
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--plant", action="store_true", help="drop waiting messages, to see the checker object")
parser.add_argument("--keep", metavar="FOLDER", help="leave each shape's logs and evidence there")
options = vars(parser.parse_args())

held = True
with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:  # a fork would pick the same ports
    for result in [pool.submit(run, shape, **options) for shape in options.pop("shapes")]:
        lines, kept = result.result()
        print(*lines, sep="\n", flush=True)
        held &= kept
sys.exit(0 if held else "The guarantee was broken, a process exited by itself, or a request got 500.")
