"""A column of times and a column of values, under any names or none."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from os import PathLike

from alerts.intake.files.asides import TOTALS
from alerts.intake.files.numbers import Numbers, is_number
from alerts.intake.files.options import Options
from alerts.intake.files.rows import HEAD_LINES, NO_VALUE, Body, Row, heads, name_key
from alerts.intake.files.source import Progress, Remark, TableFile, open_source
from alerts.intake.files.times import CLOCK, Times, is_time

TIME_NAMES = ("timestamp", "datetime", "date", "time", "at", "ts")
VALUE_NAMES = ("value",)


@dataclass(frozen=True)
class _Layout:
    body: Body
    time: int
    clock: int | None  # the time of day, when it has a column of its own
    value: int

    def time_of(self, cells: list[str]) -> str:
        return cells[self.time] if self.clock is None else f"{cells[self.time]} {cells[self.clock]}"


def read_series(
    path: str | PathLike[str],
    options: Options | None = None,
    *,
    progress: Progress | None = None,
    remark: Remark | None = None,
) -> Iterator[tuple[int, datetime, float]]:
    """Yield each point's line, time in UTC and value, in the file's order, or raise `FileError`.

    `progress` hears the share of the file read so far, and `remark` hears of rows that are left out.
    """
    options = options or Options()
    with open_source(path) as source:
        layout = _find_layout(source)
        body = layout.body
        times = Times(options, lambda: (layout.time_of(cells) for _, cells in body.rows()))
        values = Numbers(
            options.decimal_mark, body.separator, lambda: (cells[layout.value] for _, cells in body.rows())
        )
        gaps = first_gap = 0
        for line, cells in body.rows(progress):
            if cells[layout.value].lower() in NO_VALUE:
                gaps, first_gap = gaps + 1, first_gap or line
                continue
            try:
                point = line, times.read(layout.time_of(cells)), values.read(cells[layout.value])
            except ValueError as error:
                if name_key(cells[layout.time]) not in TOTALS:
                    raise source.error(line, str(error)) from None
                if remark:
                    remark(f"{source.name}, line {line}: left out the row of totals")
                continue
            yield point
        if gaps and remark:
            remark(f"{source.name}: rows left out for want of a value: {gaps}, the first on line {first_gap}")


def _find_layout(source: TableFile) -> _Layout:
    candidates = list(heads(source))
    for separator, rows in candidates:
        for index, (_, cells) in enumerate(rows):
            if any(_numbers_beside(cells, time) for time in _times(cells)):
                return _layout(source, separator, rows, index)
    # Name the cell at fault if the header at least is plain.
    for separator, rows in candidates:
        for line, cells in rows:
            time, value = _named(cells, TIME_NAMES), _named(cells, VALUE_NAMES)
            if time is not None and value is not None and (line, cells) != rows[-1]:
                return _Layout(Body(source, separator, line, len(cells), cells), time, None, value)
    raise source.error(None, f"no row in the first {HEAD_LINES} lines has a time and a number")


def _layout(source: TableFile, separator: str, rows: list[Row], index: int) -> _Layout:
    """Work out the columns from `rows[index]`, the first row with a time and a number."""
    line, sample = rows[index]
    above = [cells for _, cells in reversed(rows[:index])]
    names = next((cells for cells in above if _named(cells, TIME_NAMES + VALUE_NAMES) is not None), [])

    value = _named(names, VALUE_NAMES)
    time = _named(
        [name if is_time(cell) else "" for name, cell in zip(names, sample, strict=False)], TIME_NAMES
    )
    if time is None:
        # A value may pass for an epoch time, but is seldom the longer of the two.
        time = max(
            _times(sample), key=lambda column: (not is_number(sample[column]), _digits(sample[column]))
        )
    if time == value:
        raise source.error(line, "no cell beside the value is a date and time")
    numbers = _numbers_beside(sample, time)
    if value is None:
        if len(numbers) > 1:  # pandas and R write row numbers under an empty name
            numbers = [column for column in numbers if names[column : column + 1] != [""]]
        if len(numbers) != 1:
            raise source.error(line, "several columns hold numbers; call the one to use `value`")
        value = numbers[0]
    clocks = [column for column, cell in enumerate(sample) if CLOCK.fullmatch(cell)]
    clock = clocks[0] if clocks and not is_number(sample[time]) and not CLOCK.search(sample[time]) else None

    # Rows just above with a bad time or a bad value are data to complain of, not part of a title.
    header = None
    for earlier_line, cells in reversed(rows[:index]):
        padded = cells + [""] * (len(sample) + len(names))
        if not (is_time(padded[time]) or is_number(padded[value])):
            header = cells
            break
        line = earlier_line
    width = max(len(names) if len(names) > 1 else len(sample), time + 1, value + 1, (clock or 0) + 1)
    return _Layout(Body(source, separator, line, width, header), time, clock, value)


def _times(cells: list[str]) -> list[int]:
    # After the first column, 45000 is a value and not a spreadsheet's day number.
    return [
        column
        for column, cell in enumerate(cells)
        if is_time(cell) and not (column and is_number(cell) and _digits(cell) == 5)
    ]


def _numbers_beside(cells: list[str], time: int) -> list[int]:
    return [column for column, cell in enumerate(cells) if column != time and is_number(cell)]


def _digits(cell: str) -> int:
    return len(cell.replace(",", ".").partition(".")[0])


def _named(cells: list[str], names: tuple[str, ...]) -> int | None:
    keys = [name_key(cell) for cell in cells]
    return next((keys.index(name) for name in names if name in keys), None)
