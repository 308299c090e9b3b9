"""A small chart of table cells. Mail programs show no SVG, run no script and may hold images back."""

from itertools import groupby
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from channels.series import Line, Point, extent

COLUMNS = 21  # three weeks of daily loads
HEIGHT = 72  # in pixels
_THICKNESS = 4
# These read on white and on a dark ground, since some programs recolour only the ground.
_BAND, _VALUE = "#a7e3da", "#0d9488"
_MARKED = {"bad": "#ef4444", "warn": "#f59e0b", "plain": "#98a2b3"}


class Cell(NamedTuple):
    height: int
    colour: str


def chart_of(line: Line, timezone: str) -> dict[str, Any]:
    """What `chart.html` takes."""
    points = line.points[-COLUMNS:]
    bottom, top = extent(points)
    return {
        "line": line,
        "columns": [_cells(p if p is points[-1] else p._replace(tone=""), bottom, top) for p in points],
        "first": _label(points[0], timezone),
        "last": _label(points[-1], timezone),
        "colours": {"band": _BAND, "value": _VALUE, "marked": _MARKED.get(points[-1].tone, _VALUE)},
    }


def _label(point: Point, timezone: str) -> str:
    return f"{point.at.astimezone(ZoneInfo(timezone)):%a %d %b %H:%M}"


def _cells(point: Point, bottom: float, top: float) -> list[Cell]:
    """From the top down: the band, and the value as a dash, or as a bar if it is marked."""

    def pixel(value: float) -> int:
        return round((min(max(value, bottom), top) - bottom) / (top - bottom or 1) * (HEIGHT - _THICKNESS))

    colours = [""] * HEIGHT

    def paint(first: int, last: int, colour: str) -> None:
        colours[first : last + _THICKNESS] = [colour] * (last + _THICKNESS - first)

    if point.low is not None or point.high is not None:
        low, high = bottom if point.low is None else point.low, top if point.high is None else point.high
        paint(pixel(low), pixel(high), _BAND)
    first, last = sorted((pixel(0 if point.tone else point.value), pixel(point.value)))
    paint(first, last, _MARKED.get(point.tone, _VALUE))
    return [Cell(len(list(run)), colour) for colour, run in groupby(reversed(colours))]
