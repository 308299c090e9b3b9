"""Scores the throughput detector on labelled series: python -m benchmarks.detector_quality FOLDER...

A FOLDER holds `timestamp,value` files, perhaps in a folder per family, and `windows.json`, which maps each
file's relative path to its incidents as [start, end] pairs: the layout of the Numenta Anomaly Benchmark.
"""

import argparse
import csv
import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from alerts.detection.smart.detectors import DetectorSettings, Engine, Sample, Sensitivity
from alerts.detection.smart.detectors.settings import DEFAULTS
from benchmarks.standard_score import standard

SIGMAS = (2, 2.5, 3, 3.5, 4)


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
    false_after_probation: int
    standard_points: float

    @property
    def standard(self) -> float | None:
        """0 for silence, 100 for an alert at the start of every window and no other."""
        return 100 * self.standard_points / (2 * self.incidents) if self.incidents else None


def total(scores: Iterable[Score]) -> Score:
    return Score(*map(sum, zip(*scores, strict=True)))


def utc(text: str) -> datetime:
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def load(folder: Path) -> list[Series]:
    series = []
    for name, windows in json.loads((folder / "windows.json").read_text()).items():
        with (folder / name).open(newline="") as file:
            samples = [Sample(utc(row["timestamp"]), float(row["value"])) for row in csv.DictReader(file)]
        family = Path(name).parent.name or Path(name).stem
        series.append(Series(family, samples, [(utc(a), utc(b)) for a, b in windows]))
    return series


def score(series: Series, settings: DetectorSettings = DEFAULTS) -> Score:
    times = sorted(sample.at for sample in series.samples if sample.at)
    findings = Engine(settings.throughput_only()).replay(series.samples).findings
    alerts = [bisect_left(times, finding.at) for finding in findings]
    windows = [(bisect_left(times, start), bisect_right(times, end) - 1) for start, end in series.incidents]
    numenta = standard(len(times), windows, alerts)
    return Score(
        points=len(times),
        incidents=len(windows),
        caught=sum(any(first <= alert <= last for alert in alerts) for first, last in windows),
        false_alerts=sum(not any(first <= alert <= last for first, last in windows) for alert in alerts),
        false_after_probation=numenta.false_alerts,
        standard_points=numenta.points,
    )


def by_family(series: list[Series], settings: DetectorSettings = DEFAULTS) -> dict[str, Score]:
    families = sorted({one.family for one in series})
    return {name: total(score(one, settings) for one in series if one.family == name) for name in families}


def print_table(heading: str, rows: dict[str, Score]) -> None:
    print(f"| {heading} | Points | Incidents caught | False alerts | After probation | Standard score |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, row in rows.items():
        counts = f"{row.caught} of {row.incidents} | {row.false_alerts:,} | {row.false_after_probation:,}"
        standard_score = "" if row.standard is None else f"{row.standard:.1f}"
        print(f"| {name} | {row.points:,} | {counts} | {standard_score} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--curve", action="store_true", help="also score other sensitivities and sigmas")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        if not (folder / "windows.json").is_file():
            parser.error(f"{folder} has no windows.json")
    series = [one for folder in arguments.folders for one in load(folder)]

    families = by_family(series)
    print_table("Family", {**families, "all": total(families.values())})
    if arguments.curve:
        choices = {f"sigma {sigma}": DetectorSettings(throughput_sigma=sigma) for sigma in SIGMAS}
        choices |= {
            one.value: DetectorSettings(sensitivity=one) for one in (Sensitivity.LOW, Sensitivity.HIGH)
        }
        scores = {name: total(score(one, settings) for one in series) for name, settings in choices.items()}
        print_table("Settings", scores)


if __name__ == "__main__":
    main()
