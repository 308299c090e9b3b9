"""`{% chart figure %}`: the data that `charts.js` draws, and the same as a table."""

from datetime import date, datetime
from typing import Any

from django import template
from django.utils import timezone

from alerts.detection.smart.detectors.loads.sentences import amount
from alerts.detection.smart.detectors.wording import duration, number
from alerts.web.charts.figures import MOST_POINTS, SECONDS, Bars, Line, Point, thinned
from channels.series import extent

ROWS_LISTED = 120

register = template.Library()


@register.inclusion_tag("charts/chart.html")
def chart(figure: Line | Bars, *, small: bool = False, titled: bool = True) -> dict[str, Any]:
    drawn = _line(figure) if isinstance(figure, Line) else _bars(figure)
    drawn["data"] = {
        "title": figure.title,
        "durations": figure.unit == SECONDS,
        "zone": timezone.get_current_timezone_name(),
        **drawn["data"],
    }
    unit = "" if figure.unit == SECONDS or figure.unit in figure.title.lower() else figure.unit
    return {"title": figure.title, "unit": unit, "small": small, "titled": titled, **drawn}


def _line(line: Line) -> dict[str, Any]:
    points = thinned(line.points)
    if not points:
        return {"data": {}}
    marks = sorted(line.marks)[-MOST_POINTS:]
    times = [points[0].at, points[-1].at, *(mark.at for mark in marks)]
    banded = any(point.low is not None or point.high is not None for point in points)
    tones = [point.tone for point in points if point.tone] + [mark.tone for mark in marks]
    rows = [(p.at, _amount(p.value, line.unit), _band(p, line.unit), p.note) for p in points]
    rows = sorted(rows + [(mark.at, "", "", mark.note) for mark in marks], reverse=True)
    return {
        "data": {
            "type": "line",
            "span": [_milliseconds(edge) for edge in line.span or (min(times), max(times))],
            "extent": extent(points),
            "points": [{**p._asdict(), "at": _milliseconds(p.at), "text": _tip(p, line)} for p in points],
            "marks": [{**mark._asdict(), "at": _milliseconds(mark.at)} for mark in marks],
        },
        "legend": [
            {"name": "Value", "key": "line"},
            *[{"name": line.band_label, "key": "band"}] * banded,
            *({"name": line.marks_label, "key": "mark", "tone": tone} for tone in tones[-1:]),
        ],
        "summary": f"values over time. The latest is {'. '.join(_tip(line.points[-1], line))}",
        "headings": ["Time", "Value", line.band_label, "Note"],
        "rows": [[_label(at), *cells] for at, *cells in rows[:ROWS_LISTED]],
        "unlisted": max(len(rows) - ROWS_LISTED, 0),
    }


def _bars(bars: Bars) -> dict[str, Any]:
    if not bars.labels or not bars.stacks:
        return {"data": {}}
    labels = [_label(label) for label in bars.labels]
    spare = ["info", "plain", "good", "warn", "bad"]
    spare = [tone for tone in spare if all(tone != stack.tone for stack in bars.stacks)] or spare
    stacks: list[dict[str, Any]] = [
        {
            "name": stack.name,
            "tone": stack.tone or spare[index % len(spare)],
            "values": list(stack.values),
            "texts": ["—" if value is None else _amount(value, bars.unit) for value in stack.values],
        }
        for index, stack in enumerate(bars.stacks)
    ]
    return {
        "data": {"type": "bars", "labels": labels, "stacks": stacks},
        "legend": [{**stack, "key": "bar"} for stack in stacks],
        "summary": f"bars from {labels[0]} to {labels[-1]}",
        "headings": [bars.heading, *(stack.name for stack in bars.stacks)],
        "rows": list(zip(labels, *(stack["texts"] for stack in stacks), strict=True)),
    }


def _tip(point: Point, line: Line) -> list[str]:
    band = _band(point, line.unit)
    return list(
        filter(None, [_amount(point.value, line.unit), band and f"{line.band_label}: {band}", point.note])
    )


def _band(point: Point, unit: str) -> str:
    spell = duration if unit == SECONDS else number
    if point.low is None:
        return "" if point.high is None else f"up to {spell(point.high)}"
    return (
        f"{spell(point.low)} or more" if point.high is None else f"{spell(point.low)} to {spell(point.high)}"
    )


def _amount(value: float, unit: str) -> str:
    return duration(value) if unit == SECONDS else amount(value, unit)


def _label(label: str | date | datetime) -> str:
    if isinstance(label, datetime):
        local = timezone.localtime(label)
        return f"{local:%a} {local.day} {local:%b}, {local:%H:%M}"
    return f"{label.day} {label:%b}" if isinstance(label, date) else label


def _milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)
