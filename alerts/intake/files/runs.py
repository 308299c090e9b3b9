"""Run reports from CSV or JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from os import PathLike
from typing import Any

from alerts.intake.files.asides import is_totals, is_units, other_zone
from alerts.intake.files.numbers import Numbers
from alerts.intake.files.options import Options
from alerts.intake.files.rows import HEAD_LINES, NO_VALUE, Body, heads, name_key
from alerts.intake.files.source import Progress, Remark, TableFile, open_source, quoted
from alerts.intake.files.times import Times

# Each field, and the other names that count when no column has its own.
FIELDS = {
    "workflow": ("workflow_name", "pipeline", "job", "job_name", "dag_id"),
    "run_id": ("run", "id"),
    "status": ("state",),
    "started_at": ("start", "started", "start_date", "start_time"),
    "ended_at": ("end", "ended", "end_date", "end_time", "finished_at"),
    "error": ("error_message",),
    "source": (),
    "attempt": ("try_number",),
    "metadata_id": (),
    "url": (),
    "partition": (),
}
REQUIRED = ("workflow", "run_id", "status")
TIMES = ("started_at", "ended_at")
_NULLS = frozenset({"", "NULL", "\\N"})  # as databases export them
# Numbers stay as written, so that the run id 1.10 is not 1.1.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False).decode

Records = Iterator[tuple[int, dict[str, Any]]]


def read_runs(
    path: str | PathLike[str],
    options: Options | None = None,
    *,
    progress: Progress | None = None,
    remark: Remark | None = None,
) -> Records:
    """Yield each run's line and fields, or raise `FileError` on reaching a bad one.

    Times are in UTC, `attempt` is an int and the rest is text; empty fields are left out. `progress`
    hears the share of the file read so far, and `remark` hears of columns and rows that are ignored.
    """
    options = options or Options()
    with open_source(path) as source:
        records = partial(_json_records, source) if _is_json(source) else _table(source, options, remark)
        times = Times(
            options, lambda: (run[name] for _, run in records(None) for name in TIMES if name in run)
        )
        attempts = Numbers(
            options.decimal_mark, ",", lambda: (run.get("attempt", "") for _, run in records(None))
        )
        readers: dict[str, Callable[[str], object]] = {
            **dict.fromkeys(TIMES, times.read),
            "attempt": partial(_whole_number, attempts),
        }
        for line, run in records(progress):
            for name in REQUIRED:
                if name not in run:
                    raise source.error(line, f"{name} is missing")
            for name, read in readers.items():
                if cell := run.get(name):
                    try:
                        run[name] = read(cell)
                    except ValueError as error:
                        if cell.lower() not in NO_VALUE:
                            raise source.error(line, f"{name}: {error}") from None
                        del run[name]
            yield line, run


def _whole_number(numbers: Numbers, cell: str) -> int:
    if not (number := numbers.read(cell)).is_integer():
        raise ValueError(f"{quoted(cell)} is not a whole number")
    return int(number)


@lru_cache(maxsize=256)
def _positions(names: tuple[str, ...]) -> dict[str, int]:
    keys = [name_key(name) for name in names]
    positions = {}
    for field, others in FIELDS.items():
        if key := next((key for key in map(name_key, (field, *others)) if key in keys), None):
            if keys.count(key) > 1:
                raise ValueError(f"{field} is named twice")
            positions[field] = keys.index(key)
    return positions


def _table(
    source: TableFile, options: Options, remark: Remark | None
) -> Callable[[Progress | None], Records]:
    body, positions = _find_header(source)
    ignored = [
        name for index, name in enumerate(body.header or []) if name and index not in positions.values()
    ]
    if ignored and remark:
        remark(f"{source.name}: ignored columns: {', '.join(map(quoted, ignored))}")
    columns = list(positions.items())

    remarked = set()  # the file may be read more than once

    def aside(line: int, cells: list[str], is_first: bool) -> str:
        """What a row without a status is, if it cannot be a run."""
        if is_first and is_units(cells, (cells[positions[name]] for name in ("workflow", "status"))):
            for name in positions.keys() & TIMES:
                if zone := other_zone(cells[positions[name]], options.timezone):
                    raise source.error(line, f"the times are said to be in {zone}; give that --timezone")
            return "units"
        return "totals" if is_totals(cells) else ""

    def records(progress: Progress | None) -> Records:
        for count, (line, cells) in enumerate(body.rows(progress)):
            run = {field: cell for field, index in columns if (cell := cells[index]) not in _NULLS}
            if not (count and run.get("status", "").isalpha()) and (kind := aside(line, cells, not count)):
                if remark and line not in remarked:
                    remarked.add(line)
                    remark(f"{source.name}, line {line}: left out the row of {kind}")
                continue
            yield line, run

    return records


def _find_header(source: TableFile) -> tuple[Body, dict[str, int]]:
    nearest: tuple[int, list[str]] | None = None
    for separator, rows in heads(source):
        for line, cells in rows:
            try:
                positions = _positions(tuple(cells))
            except ValueError as error:
                if nearest is None and len(set(map(name_key, cells)) & set(map(name_key, FIELDS))) > 1:
                    raise source.error(line, str(error)) from None
                continue
            if not (missing := [name for name in REQUIRED if name not in positions]):
                return Body(source, separator, line, len(cells), cells), positions
            if len(positions) > 1 and len(missing) < len(nearest[1] if nearest else FIELDS):
                nearest = line, missing
    if nearest:
        raise source.error(nearest[0], f"the header has no column called {' or '.join(nearest[1])}")
    raise source.error(None, f"the first {HEAD_LINES} lines have no header with {', '.join(REQUIRED)}")


def _content(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines, 1):
        if (text := line.strip()) and not text.startswith(("#", "//", "```")):
            yield number, text


def _is_json(source: TableFile) -> bool:
    _, first = next(_content(source.lines()), (0, ""))
    if first == "[" or first.replace(" ", "").startswith("[{"):
        raise source.error(None, "this is one JSON list; `jq -c '.[]'` turns it into JSON Lines")
    return first.startswith("{")


def _json_records(source: TableFile, progress: Progress | None) -> Records:
    for line, text in _content(source.lines(progress)):
        try:
            item = _decode(text)
            if not isinstance(item, dict):
                raise ValueError("expected a JSON object")
            positions = _positions(tuple(item))
        except json.JSONDecodeError as error:
            raise source.error(line, f"not a whole JSON object ({error.msg}, column {error.colno})") from None
        except (ValueError, RecursionError) as error:
            raise source.error(line, str(error)) from None
        values, run = list(item.values()), {}
        for field, index in positions.items():
            if isinstance(value := values[index], str):
                if value := value.strip():
                    run[field] = value
            elif value is not None:
                raise source.error(line, f"{field}: expected text or a number")
        yield line, run
