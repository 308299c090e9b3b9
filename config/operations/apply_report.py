"""What `apply` did or would do, for a terminal and for a pull request."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from django.conf import settings

from alerts.insight.backtest.report import BacktestReport, in_lines
from channels.text import cut, one_line
from config.file.session import Applied

_SIGNS = {"created": "+", "changed": "~", "deleted": "-"}
_DIFF_SIGNS = _SIGNS | {"changed": "!"}  # which a `diff` block colours
# In characters. Together they stay under the 65,536 of a comment on GitHub.
_ROOM_FOR_CHANGES, _ROOM_FOR_NOTES, _ROOM_FOR_BACKTEST = 35_000, 8_000, 12_000
_LONGEST_LINE = 1_000


class ApplyReport(NamedTuple):
    outcome: Applied
    dry_run: bool
    backtest: BacktestReport | None = None

    def printed(self, *, markdown: bool) -> str:
        if markdown:
            return "\n\n".join(self._markdown()) + "\n"
        backtest = in_lines(self.backtest) if self.backtest else []
        return "\n".join([*self._changes(_SIGNS), *self.outcome.notes, *backtest, self._summary()]) + "\n"

    def _markdown(self) -> Iterator[str]:
        """Names and values appear only as code, where they can neither link, mention nor format."""
        yield f"### Tocsin at {_code(settings.BASE_URL)}"
        yield self._summary()
        if changes := list(self._changes(_DIFF_SIGNS)):
            yield from _block("diff", changes, _ROOM_FOR_CHANGES)
        if self.outcome.notes:
            yield from _block("text", self.outcome.notes, _ROOM_FOR_NOTES)
        if self.backtest:
            yield from _backtest_table(self.backtest)

    def _changes(self, signs: dict[str, str]) -> Iterator[str]:
        for (verb, noun, name), details in self.outcome.changes.items():
            yield f"{signs[verb]} {noun} {name}"
            yield from (f"    {detail}" for detail in details)

    def _summary(self) -> str:
        counts = Counter(change.verb for change in self.outcome.changes)
        if not counts:
            return "No changes."
        if self.dry_run:
            return f"Dry run: {', '.join(f'{counts[v]:,} to be {v}' for v in _SIGNS if counts[v])}."
        return ", ".join(f"{counts[verb]:,} {verb}" for verb in _SIGNS if counts[verb]) + "."


def _backtest_table(backtest: BacktestReport) -> Iterator[str]:
    yield in_lines(backtest)[0]
    if not backtest.changed:
        return
    rows = []
    for name, today, proposed in [*backtest.changed, *backtest.unchanged]:
        figures = [
            _figure(today.messages, proposed.messages),
            _figure(today.at_night, proposed.at_night),
            _figure(today.alerts, proposed.alerts),
        ]
        # A table is split at its bars before code is read, and parsers disagree on escaping them.
        rows.append(f"| {' | '.join([_code(name.replace('|', '¦')), *figures])} |")
    shown = _first(rows, _ROOM_FOR_BACKTEST)
    yield "\n".join(["| Destination | Messages | At night | Alerts |", "|---|--:|--:|--:|", *shown])
    yield from _more(len(rows) - len(shown))


def _figure(today: int, proposed: int) -> str:
    return f"{today:,}" if today == proposed else f"{today:,} → **{proposed:,}**"


def _block(language: str, lines: list[str], room: int) -> Iterator[str]:
    shown = _first([cut(line, _LONGEST_LINE) for line in lines], room)
    text = "\n".join(shown)
    fence = _backticks(text).ljust(3, "`")
    yield f"{fence}{language}\n{text}\n{fence}"
    yield from _more(len(lines) - len(shown))


def _code(text: str) -> str:
    marks = _backticks(text := one_line(text))
    return f"`{text}`" if len(marks) == 1 else f"{marks} {text} {marks}"


def _backticks(text: str) -> str:
    """More in a row than the text has."""
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))


def _first(lines: list[str], room: int) -> list[str]:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return lines[:count]
    return lines


def _more(count: int) -> Iterator[str]:
    if count:
        yield f"And {count:,} more. Without `--markdown`, all are listed."
