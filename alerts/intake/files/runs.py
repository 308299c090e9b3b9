"""Run reports from CSV or JSON Lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import islice
from os import PathLike
from typing import Any

from alerts.intake.files.asides import is_totals, is_units, other_zone
from alerts.intake.files.columns import FIELDS, REQUIRED, TIMES, Layout, Meanings
from alerts.intake.files.numbers import Numbers
from alerts.intake.files.options import Options
from alerts.intake.files.rows import HEAD_LINES, NO_VALUE, Body, heads, name_key
from alerts.intake.files.source import Progress, Remark, TableFile, open_source, quoted
from alerts.intake.files.times import Times

_NULLS = frozenset({"", "NULL", "\\N"})  # as databases export them
# Numbers stay as written, so that the run id 1.10 is not 1.1.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False).decode

_EMPTY = frozenset({""})
# Where the APIs of Airflow and GitHub put the rows of a page.
_LIST_IN_PAGE = re.compile(r'"(dag_runs|task_instances|workflow_runs|jobs)"\s*:\s*\[')
_MAP_IT = "; name it with --column FIELD=NAME"

Records = Iterator[tuple[int, dict[str, Any]]]
_Rows = Iterator[tuple[int, dict[str, Any], Layout, list[str]]]


def read_runs(
    path: str | PathLike[str],
    options: Options | None = None,
    meanings: Meanings | None = None,
    *,
    name: str = "",
    progress: Progress | None = None,
    remark: Remark | None = None,
) -> Records:
    """Yield each run's line and fields, or raise `FileError` on reaching a bad one.

    Times are in UTC, `attempt` is an int and the rest is text; empty fields are left out. `progress`
    hears the share of the file read so far, and `remark` hears of columns and rows that are ignored.
    """
    options, meanings = options or Options(), meanings or Meanings()
    with open_source(path, name) as source:
        if _is_json(source):
            rows: Callable[[Progress | None], _Rows] = partial(_json_rows, source, meanings)
        else:
            rows = _table(source, options, meanings, remark)
        times = Times(
            options, lambda: (run[name] for _, run, *_ in rows(None) for name in TIMES if name in run)
        )
        attempts = Numbers(
            options.decimal_mark, ",", lambda: (run.get("attempt", "") for _, run, *_ in rows(None))
        )
        readers: dict[str, Callable[[str], object]] = {
            **dict.fromkeys(TIMES, times.read),
            "attempt": partial(_whole_number, attempts),
        }
        for line, run in _settled(source, _one_row_for_a_run(source, rows(progress))):
            for field, read in readers.items():
                if cell := run.get(field):
                    try:
                        run[field] = read(cell)
                    except ValueError as error:
                        if cell.lower() not in NO_VALUE:
                            raise source.error(line, f"{field}: {error}") from None
                        del run[field]
            yield line, run


def _whole_number(numbers: Numbers, cell: str) -> int:
    if not (number := numbers.read(cell)).is_integer():
        raise ValueError(f"{quoted(cell)} is not a whole number")
    return int(number)


def _one_row_for_a_run(source: TableFile, rows: _Rows) -> _Rows:
    """Read as runs, a table of tasks would let a later task hide the one that failed."""
    first_tasks: dict[tuple[str | None, ...], list[str]] = {}
    for row in rows:
        line, run, layout, cells = row
        if layout.tasks:
            task = [cells[index] for index in layout.tasks]
            first = first_tasks.setdefault(
                tuple(map(run.get, ("environment", "source", "workflow", "run_id", "partition"))), task
            )
            if differing := [
                i for i, one, other in zip(layout.tasks, first, task, strict=False) if one != other
            ]:
                raise source.error(line, layout.why_not_runs(differing))
        yield row


def _settled(source: TableFile, rows: _Rows) -> Records:
    for line, run, layout, cells in rows:
        for name in REQUIRED:
            if name not in run:
                raise source.error(line, f"{name} is missing{_MAP_IT if name in layout.missing else ''}")
        try:
            layout.settle(run, cells)
        except ValueError as error:
            raise source.error(line, str(error)) from None
        yield line, run


def _table(
    source: TableFile, options: Options, meanings: Meanings, remark: Remark | None
) -> Callable[[Progress | None], _Rows]:
    body, layout = _find_header(source, meanings)
    if layout.ignored and remark:
        remark(
            f"{source.name}: ignored columns: {', '.join(quoted(layout.names[i]) for i in layout.ignored)}"
        )
    positions = {name: found[0] for name, found in layout.columns.items()}
    remarked = set()  # the file may be read more than once

    def aside(line: int, cells: list[str], is_first: bool) -> str:
        """What a row without a status is, if it cannot be a run."""
        if is_first and is_units(cells, (cells[positions[name]] for name in ("workflow", "status"))):
            for name in positions.keys() & TIMES:
                if zone := other_zone(cells[positions[name]], options.timezone):
                    raise source.error(line, f"the times are said to be in {zone}; give that --timezone")
            return "units"
        return "totals" if is_totals(cells) else ""

    def rows(progress: Progress | None) -> _Rows:
        for count, (line, cells) in enumerate(body.rows(progress)):
            run = layout.fields(cells, _NULLS)
            if not (count and run.get("status", "").isalpha()) and (kind := aside(line, cells, not count)):
                if remark and line not in remarked:
                    remarked.add(line)
                    remark(f"{source.name}, line {line}: left out the row of {kind}")
                continue
            yield line, run, layout, cells

    return rows


def _find_header(source: TableFile, meanings: Meanings) -> tuple[Body, Layout]:
    nearest: tuple[int, list[str]] | None = None
    for separator, rows in heads(source):
        for line, cells in rows:
            try:
                layout = Layout(cells, meanings)
            except ValueError as error:
                if nearest is None and len(set(map(name_key, cells)) & set(map(name_key, FIELDS))) > 1:
                    raise source.error(line, str(error)) from None
                continue
            if not (missing := layout.absent or layout.missing):
                return Body(source, separator, line, len(cells), cells), layout
            if len(layout.columns) > 1 and (nearest is None or len(missing) < len(nearest[1])):
                nearest = line, missing
    if nearest:
        raise source.error(nearest[0], f"the header has no column called {' or '.join(nearest[1])}{_MAP_IT}")
    cause = f"the first {HEAD_LINES} lines have no header with {', '.join(REQUIRED)}"
    raise source.error(None, f"{cause}; name their columns with --column FIELD=NAME")


def _content(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if (text := line.strip()) and not text.startswith(("#", "//", "```")):
            yield number, text


def _is_json(source: TableFile) -> bool:
    head = [text for _, text in islice(_content(source.lines()), 3)]
    first = head[0] if head else ""
    if first == "[" or first.replace(" ", "").startswith("[{"):
        raise source.error(None, "this is one JSON list; `jq -c '.[]'` turns it into JSON Lines")
    if first.startswith("{"):
        start = "".join(text[:100] for text in head) if first == "{" else first[:100]
        if (page := _LIST_IN_PAGE.search(start)) and start.count('":', 0, page.start()) < 2:
            raise source.error(
                None, f"this is a page of an API; `jq -c '.{page[1]}[]'` turns it into JSON Lines"
            )
    return first.startswith("{")


def _json_rows(source: TableFile, meanings: Meanings, progress: Progress | None) -> _Rows:
    layout_of = lru_cache(maxsize=256)(partial(Layout, meanings=meanings))
    for line, text in _content(source.lines(progress)):
        try:
            item = _decode(text)
            if not isinstance(item, dict):
                raise ValueError("expected a JSON object")
            layout = layout_of(tuple(item))
        except json.JSONDecodeError as error:
            raise source.error(line, f"not a whole JSON object ({error.msg}, column {error.colno})") from None
        except (ValueError, RecursionError) as error:
            raise source.error(line, str(error)) from None
        if layout.absent:
            raise source.error(line, f"there is no key called {layout.absent[0]}")
        values = list(item.values())
        for name, found in layout.columns.items():
            if name != "conclusion" and not isinstance(values[found[0]], str | None):
                raise source.error(line, f"{name}: expected text or a number")
        cells = [value.strip() if isinstance(value, str) else "" for value in values]
        yield line, layout.fields(cells, _EMPTY), layout, cells
