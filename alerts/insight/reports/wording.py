"""A week's trends in words."""

from datetime import date, timedelta
from typing import NamedTuple
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from django.template.defaultfilters import pluralize

from alerts.common.absolute_urls import absolute_url
from alerts.common.durations import spell_duration
from alerts.insight.present import WORST_FIRST
from alerts.insight.reports.models import WeeklyReport
from alerts.insight.trends.figures import Period, midnight
from alerts.insight.trends.reading import changes, current_trends, named
from channels.text import cut, one_line

_LISTED = 5
_NAME = 80


class Letter(NamedTuple):
    subject: str
    text: str
    url: str


def letter_for(report: WeeklyReport, until: date) -> Letter:
    """Of the seven days before `until`."""
    period = Period(midnight(until, ZoneInfo(report.timezone)), 7)
    trends = current_trends(period, report.team)
    whole, change, (woken, noisiest) = trends.whole, changes(trends), named(trends)
    severities = [f"{count:,} {name}" for name in WORST_FIRST if (count := whole.by_severity.get(name))]
    lines = [
        _line("Incidents", f"{whole.incidents:,}", change.incidents, ", ".join(severities)),
        _line(
            "Time to acknowledge",
            _length(whole.to_acknowledge),
            change.to_acknowledge,
            f"the median of {whole.acknowledged:,}" * bool(whole.acknowledged),
        ),
        _line(
            "Time to recover",
            _length(whole.to_recover),
            change.to_recover,
            f"the median of {whole.recovered:,}" * bool(whole.recovered),
        ),
        _line("Pages at night", f"{trends.pages:,}", change.pages),
        *(f"- {_short(one.user)}: {one.pages:,}" for one in woken[:_LISTED]),
    ]
    if noisiest:
        lines += ["", "Noisiest assets:"]
        lines += [
            f"- {_short(asset)}: {one.incidents:,} incident{pluralize(one.incidents)}, {one.alerts:,} alerts"
            for asset, one in noisiest[:_LISTED]
        ]
    first, *_, last = period.dates
    url = f"{absolute_url('trends')}?{urlencode({'team': report.team or ''})}"
    return Letter(f"{report}: {first.day} {first:%b} to {last.day} {last:%b}", "\n".join(lines), url)


def _line(title: str, value: str, change: int | None, remark: str = "") -> str:
    line = f"{title}: {value}" + f" ({remark})" * bool(remark)
    if change is None:
        return line
    if not change:
        return f"{line}, as in the week before"
    return f"{line}, {abs(change):,} % {'more' if change > 0 else 'less'} than in the week before"


def _length(span: timedelta | None) -> str:
    return "none to measure" if span is None else spell_duration(span, rounded=True)


def _short(thing: object) -> str:
    return cut(one_line(str(thing)), _NAME)
