"""Tocsin against its targets and beside its peers, in one run on one machine. Prints Markdown tables."""

import shutil
import sys
import time
import traceback
from argparse import ArgumentParser, Namespace
from collections import defaultdict
from pathlib import Path

from benchmarks import (
    commands,
    first_apply,
    growth,
    history,
    isolation,
    noise,
    peers,
    report,
    samples,
    scale_out,
    storms,
    survey,
    templates,
)
from benchmarks.installations import KEEP
from benchmarks.measure import Bench, Table, with_spread
from benchmarks.systems import alertmanager
from benchmarks.systems.alerta import Alerta
from benchmarks.systems.tocsin import Embedded, Production
from benchmarks.traffic import Receiver
from tests.support.servers import Postgres

SYSTEMS = {kind.__name__.lower(): kind for kind in (Production, Embedded, Alerta, alertmanager.Alertmanager)}
OWN_ROWS = (
    templates.templates,
    survey.survey,
    history.ten_million,
    history.upgrade,
    commands.wrapper,
    commands.dbt,
    commands.importing,
    samples.samples,
    storms.wide_storm,
    growth.causes,
    growth.backtests,
    first_apply.first_apply,
    isolation.isolation,
    noise.noise,
    noise.five_problems,
    scale_out.scale_out,
)
ROWS = peers.ROWS | {row.__name__: row for row in OWN_ROWS}


def parse() -> Namespace:
    parser = ArgumentParser(prog="make bench ARGS=", description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    add("--repeats", type=int, default=3)
    add("--seed", type=int, default=1)
    add("--scale", type=float, default=1, help="the share of the full size, for rows without a peer")
    add("--cpu", action="store_true", help="survey CPU time, with the database's, for a busy Linux machine")
    add(
        "--only",
        default="",
        metavar="PATTERN",
        help="only the survey's work, or isolation's jobs, that match",
    )
    add(
        "--keep",
        type=Path,
        default=KEEP,
        metavar="FOLDER",
        help="where `survey` and `ten_million` keep their databases",
    )
    return parser.parse_args()


def main() -> int:
    options = parse()
    kinds = [SYSTEMS[name] for name in options.systems]
    if alertmanager.Alertmanager in kinds and not shutil.which(alertmanager.PROGRAM):
        print(f"Leaving out Alertmanager: `{alertmanager.PROGRAM}` is not installed.", file=sys.stderr)
        kinds.remove(alertmanager.Alertmanager)

    results: report.Results = defaultdict(dict)
    details, failed = [], []
    with Postgres() as postgres:
        settings = {
            name: getattr(options, name) for name in ("seed", "repeats", "scale", "cpu", "keep", "only")
        }
        bench = Bench(postgres, Receiver(), **settings)
        for row in options.rows:
            began = time.monotonic()
            for kind in kinds:
                try:
                    for found in ROWS[row](bench, kind):
                        if isinstance(found, Table):
                            details.append(found)
                        else:
                            print(
                                f"{kind.name}: {found.name}: {with_spread(found.values)}",
                                file=sys.stderr,
                            )
                            results[found.name][kind.name] = found
                except Exception:  # the other rows' figures are still worth having
                    traceback.print_exc()
                    failed.append(f"{row} ({kind.name})")
            print(f"`{row}` took {time.monotonic() - began:.0f} s", file=sys.stderr)

    for table in (*details, report.figures(results, [kind.name for kind in kinds]), report.targets(results)):
        report.show(table)
    if failed:
        print(f"\nFailed: {', '.join(failed)}")
    return bool(failed)


sys.exit(main())
