"""Tocsin beside its peers, in one run on one machine. Prints a Markdown table."""

import shutil
import sys
from argparse import ArgumentParser
from collections import defaultdict
from statistics import median

from benchmarks.peers import ROWS, Bench, Figure
from benchmarks.systems import alertmanager
from benchmarks.systems.alerta import Alerta
from benchmarks.systems.tocsin import Embedded, Production
from benchmarks.traffic import Receiver
from tests.support.servers import Postgres

SYSTEMS = {kind.__name__.lower(): kind for kind in (Production, Embedded, Alerta, alertmanager.Alertmanager)}


def main() -> None:
    parser = ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    kinds = [SYSTEMS[name] for name in options.systems]
    if alertmanager.Alertmanager in kinds and not shutil.which(alertmanager.PROGRAM):
        print(f"Leaving out Alertmanager: `{alertmanager.PROGRAM}` is not installed.", file=sys.stderr)
        kinds.remove(alertmanager.Alertmanager)

    results: dict[str, dict[str, Figure]] = defaultdict(dict)
    with Postgres() as postgres:
        bench = Bench(postgres, Receiver(), options.seed, options.repeats)
        for row in options.rows:
            for kind in kinds:
                for figure in ROWS[row](bench, kind):
                    print(f"{kind.name}: {figure.name}: {with_spread(figure.values)}", file=sys.stderr)
                    results[figure.name][kind.name] = figure

    names = [kind.name for kind in kinds]
    print_row("Median (least to most)", *names, "Times better than Alerta")
    print_row("---", *["--:"] * (len(names) + 1))
    for name, by_system in results.items():
        cells = [with_spread(by_system[system].values) if system in by_system else "" for system in names]
        print_row(name, *cells, ratio(by_system.get(Production.name), by_system.get(Alerta.name)))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |")


def ratio(ours: Figure | None, theirs: Figure | None) -> str:
    if not (ours and theirs):
        return ""
    above, below = (ours, theirs) if ours.higher_is_better else (theirs, ours)
    return with_spread([a / b for a in above.values for b in below.values])


def with_spread(values: list[float]) -> str:
    def short(value: float) -> str:
        return f"{value:,.0f}" if value >= 20 else f"{value:.2g}" if value < 10 else f"{value:.1f}"

    least, most = short(min(values)), short(max(values))
    return least if least == most else f"{short(median(values))} ({least} to {most})"


main()
