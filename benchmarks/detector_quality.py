"""Scores the throughput detector on labelled series: python -m benchmarks.detector_quality FOLDER

FOLDER holds `timestamp,value` files in a folder per family, and `windows.json`, which maps each file's
relative path to its incidents as [start, end] pairs: the layout of the Numenta Anomaly Benchmark.
"""

import argparse
import csv
import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from alerts.detection.smart.detectors import DetectorSettings, Engine, Sample, Sensitivity, baseline, habits

# Held-out scoring chooses among these: the most incidents caught within the budget of false alerts.
HEADROOMS = (1 / 2, 2 / 3, 5 / 6)
FADE_DAYS = (0.5, 1, 2)
REPEATS = (3, 5, 7)
FALSE_ALERTS_PER_POINT = 1 / 400


@dataclass(frozen=True)
class Series:
    family: str
    samples: list[Sample]
    incidents: list[tuple[datetime, datetime]]


class Score(NamedTuple):
    points: int
    incidents: int
    caught: int
    false_alerts: int


def total(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*scores, strict=True)))


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def load(folder: Path) -> list[Series]:
    series = []
    for name, windows in json.loads((folder / "windows.json").read_text()).items():
        with (folder / name).open(newline="") as file:
            samples = [Sample(utc(row["timestamp"]), float(row["value"])) for row in csv.DictReader(file)]
        series.append(Series(Path(name).parent.name, samples, [(utc(a), utc(b)) for a, b in windows]))
    return series


def score(series: Series, sensitivity: Sensitivity) -> Score:
    engine = Engine(DetectorSettings(sensitivity=sensitivity).throughput_only())
    times = [finding.at for finding in engine.replay(series.samples).findings]
    return Score(
        points=len(series.samples),
        incidents=len(series.incidents),
        caught=sum(any(start <= at <= end for at in times) for start, end in series.incidents),
        false_alerts=sum(not any(start <= at <= end for start, end in series.incidents) for at in times),
    )


def by_family(series: list[Series], sensitivity: Sensitivity = Sensitivity.NORMAL) -> dict[str, Score]:
    families = sorted({one.family for one in series})
    return {name: total(score(one, sensitivity) for one in series if one.family == name) for name in families}


def held_out(series: list[Series]) -> dict[str, Score]:
    """Each family's score under the constants that do best on the other families."""
    trials = []
    for headroom, days, repeats in product(HEADROOMS, FADE_DAYS, REPEATS):
        with (
            patch.multiple(baseline, HEADROOM=headroom, FADE_TIME=timedelta(days=days).total_seconds()),
            patch.object(habits, "REPEATS", repeats),
        ):
            trials.append(by_family(series))

    def merit(trial: dict[str, Score], without: str) -> tuple[float, int, int]:
        rest = total(result for family, result in trial.items() if family != without)
        over_budget = max(rest.false_alerts - rest.points * FALSE_ALERTS_PER_POINT, 0)
        return -over_budget, rest.caught, -rest.false_alerts

    return {family: max(trials, key=lambda trial: merit(trial, family))[family] for family in trials[0]}


def print_table(heading: str, rows: dict[str, Score]) -> None:
    print(f"| {heading} | Points | Incidents caught | False alerts |\n|---|--:|--:|--:|")
    for name, row in rows.items():
        print(f"| {name} | {row.points:,} | {row.caught} of {row.incidents} | {row.false_alerts:,} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true", help="also tune without each family and score it")
    arguments = parser.parse_args()
    if not (arguments.folder / "windows.json").is_file():
        parser.error(f"{arguments.folder} has no windows.json")
    series = load(arguments.folder)

    results = {sensitivity: by_family(series, sensitivity) for sensitivity in Sensitivity}
    print_table("Sensitivity", {name: total(families.values()) for name, families in results.items()})
    print_table("Family, at normal", results[Sensitivity.NORMAL])
    if arguments.held_out:
        families = held_out(series)
        print_table("Family, held out", {**families, "all": total(families.values())})


if __name__ == "__main__":
    main()
