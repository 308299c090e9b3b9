"""The Markdown tables of a run."""

from collections.abc import Sequence
from statistics import median

from benchmarks.measure import Figure, Table, with_spread
from benchmarks.systems.alerta import Alerta
from benchmarks.systems.tocsin import Embedded, Production
from benchmarks.targets import TARGETS, Target

Results = dict[str, dict[str, Figure]]  # by the figure's name, then the system's


def show(table: Table) -> None:
    header, *rows = table.rows
    print(f"\n## {table.title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(cells)} |")


def figures(results: Results, systems: Sequence[str]) -> Table:
    rows = [["Median (least to most)", *systems, "Times better than Alerta"]]
    for name, by_system in results.items():
        cells = [with_spread(by_system[system].values) if system in by_system else "" for system in systems]
        ours, theirs, lead = by_system.get(Production.name), by_system.get(Alerta.name), ""
        if ours and theirs:
            lead = with_spread(ratios(ours, theirs) if ours.higher_is_better else ratios(theirs, ours))
        rows.append([name, *cells, lead])
    return Table("Figures", rows)


def targets(results: Results) -> Table:
    systems = [Production.name, Embedded.name]
    rows = [["Ratio, median (least to most)", "Target", *systems]]
    for target in TARGETS:
        cells = [_outcome(target, results, system) for system in systems]
        if any(cells):
            rows.append([target.name, target.in_words, *cells])
    return Table("Targets", rows)


def _outcome(target: Target, results: Results, system: str) -> str:
    above = results.get(target.figure, {}).get(system)
    if not above or target.system not in (None, system):
        return ""
    values = above.values
    if target.against or target.peer:
        below = results.get(target.against or target.figure, {}).get(target.peer or system)
        if not below:
            return "its yardstick was not run"
        values = ratios(above, below)
    return with_spread(values) + ("" if target.least <= median(values) <= target.most else ", **missed**")


def ratios(above: Figure, below: Figure) -> list[float]:
    return [a / b for a in above.values for b in below.values]
