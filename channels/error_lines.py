"""Finding the lines that say what went wrong, in a traceback, a database's answer or a tool's log.

Each line gets a rank, and the last of the highest rank wins. tests/channels/errors holds the shapes.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import compress
from typing import NamedTuple

from channels.possessive import compile_pattern

CUT_MARK = "[…]"
_MOST_LINES = 10_000  # read at each end of a longer text, and of those between that may name an error
_MAY_NAME_ERROR = compile_pattern(r"rror|xception|ERROR|FATAL|CRITICAL|atal:|panic")
_MOST_JOINED = 4


class Rank(IntEnum):
    NOTHING = 0
    OUTCOME = 1  # that something failed, and not why
    COMPLAINT = 2  # reads like a failure
    ERROR = 3  # marked as an error
    EXCEPTION = 4


class ErrorLine(NamedTuple):
    number: int
    text: str  # without indentation, or what a log put before it
    depth: int
    is_indented: bool  # as given, before any such prefix


# What Airflow, dbt, Docker and CI runners put before each line that they pass on.
_LOG_PREFIX = compile_pattern(
    r"\[\d{4}-[^\]]{5,40}\] \{[^}]{1,80}\} INFO - (?:\d\d:\d\d:\d\d  )?|\d\d:\d\d:\d\d  "
    r"|\d{4}-\d\d-\d\dT[\d:.]{8,20}Z |[\w.-]{1,60}[-_]\d{1,3} {1,20}\| "
)
_CLASS = (
    r"(?:[\w$]++\.)++[A-Z][\w$]*[a-z][\w$]*+(?=: )|(?:[\w$]++(?:\.|::))*+(?=[A-Z])[\w$]++"
    r"(?:(?<=\wError)|(?<=Exception)|(?<=Interrupt)|(?<=SystemExit))"
)
_EXCEPTION = compile_pattern(
    rf"""(?:Exception in thread "[^"]*+" |Unhandled exception\. |Uncaught |E {{3}})?(?:{_CLASS})"""
    rf"(?: \[\w++\]| \(0x\w++\))?:|Caused by: [\w$]++\.|Exception in thread \"|panic: "
    r"|thread '[^']*+'(?: \(\d++\))? panicked|\S+:\d++:in [`'].*\([A-Z][\w:]*+\)$"  # Rust, Ruby
)
_ERROR = compile_pattern(
    r"\b(?:ERROR|FATAL|CRITICAL|PANIC|SEVERE)\b(?![=_])|\b(?:[Ee]rror|[Ff]atal)(?:\[\w{1,9}\])?:"
    r"|(?:Error|Exception): |\b(?:Database|Compilation|Runtime|Parsing|Dependency) Error\b"
    r"|^Failure in (?:unit_)?test |^FAILED: |^SQL\d++N "  # dbt, Hive, Db2
    r"|^Error (?:in|from|response) |^An error occurred \(|^BigQuery error |^Query \w++ failed: "
    r"|^(?:ORA|SP2|PLS)-\d|^Msg \d++, Level (?:1[1-9]|2\d)|^\d{6} \(\w{5}\): |^curl: \(\d"
    r"|^(?:Killed|Stopped) by SIG|^Cannot write the command's output"  # `tocsin run`
    r"""|\blevel"?[=:] ?"?(?:error|fatal)\b|^(?:Parse|Runtime) error\b"""
)
_COMPLAINT = compile_pattern(
    r"(?:Error|Exception|Exit|Interrupt)\b|\b(?:[a-z_]++\.){2,8}[A-Z]\w++: | at \S++ line \d++\.$"
    r"|(?i:\b(?:not found|no such|denied|refused|cannot|can't|could not|couldn't|unable to|failed to"
    r"|timed out|no space left|out of memory|unbound variable|syntax error|segmentation fault"
    r"|does not exist)\b)"
)
# What follows an error and adds to it, and what is less than an error.
_ASIDE = compile_pattern(
    r"(?:[\w:./-]{1,200}: ++)?(?:DETAIL|HINT|CONTEXT|QUERY|STATEMENT|LOCATION|NOTICE|LINE \d++|detail"
    r"|hint|note|help|warning):|\[(?:SQL|parameters):|\(\w|ORA-(?:06512|04088)"
    r"|(?:at|from) \S++(?:$| \()"
    r"|(?:raise|throw|except) |\+ Exception Group |Suppressed: |ERROR at line \d++:$"
    r"|For more information|compiled [Cc]ode at"
)
_LEVEL = compile_pattern(r"\b(?:(DEBUG|INFO|WARN|WARNING)|ERROR|FATAL|CRITICAL)\b(?!=)|(Warning): ")
_OUTCOME = compile_pattern(
    r"CalledProcessError|RetryError\[|ExceptionGroup: |Bash command failed|Task failed with exception"
    r"|(?:non-zero exit|exit(?:ed)?(?: with)?) (?:code|status):? \d++\W{0,3}$|Failed to execute job "
    r"|current transaction is aborted|^make(?:\[\d++\])?: \*\*\* .*Error \d++$|^\d++ of \d++ (?:ERROR|FAIL)"
    r"|^npm (?:ERR!|error) |error: (?:aborting due to|could not compile)|^Execution halted"
    r"|Error occurred while executing op "
)
# The cause is on the next line.
_UNFINISHED = compile_pattern(
    r"(?::|\b(?:Database|Compilation|Runtime|Parsing|Dependency) Error(?: in [^:]{1,300})?"
    r"|error line \d++ at position \d++|\d validation errors? for \S++)$"
    r"|^Failure in (?:unit_)?test [^:]++$|^Msg \d++, Level .*Line \d++$"
)
_TRACEBACK = "Traceback (most recent call last)"
_IGNORED = ("Exception ignored", "Error in atexit", "--- Logging error")


def rank_of(text: str) -> Rank:
    if len(text) < 5 or _ASIDE.match(text):
        return Rank.NOTHING
    if _OUTCOME.search(text):
        return Rank.OUTCOME
    if _EXCEPTION.match(text):
        return Rank.EXCEPTION
    after_name = text.partition(": ")[2]  # a step's or a program's
    is_error = _ERROR.search(text) or _ERROR.match(after_name) or _EXCEPTION.match(after_name)
    rank = Rank.ERROR if is_error else Rank.COMPLAINT if _COMPLAINT.search(text) else Rank.NOTHING
    return Rank.OUTCOME if rank and _is_mild(text) else rank


def place_of_error(text: str) -> int:
    """Where in a long line the error is named."""
    found = _ERROR.search(text) or _COMPLAINT.search(text)
    return found.start() if found else 0


def telling_lines(error: str) -> list[ErrorLine]:
    """The line that names the error, with those that finish its sentence."""
    lines = list(_lines(error))
    if len(lines) < 2:
        return lines
    first = (CUT_MARK in error and _kept_by_a_cut(lines)) or _best(lines)
    chosen = [lines[first]]
    for line in lines[first + 1 : first + _MOST_JOINED]:
        last = chosen[-1].text
        names_a_field = len(chosen) == 2 and " validation error" in chosen[0].text  # pydantic
        if not (names_a_field or _UNFINISHED.search(last[-400:])):
            break
        if _ASIDE.match(line.text) or line.text.startswith((_TRACEBACK, CUT_MARK, "at ", 'File "')):
            break
        chosen.append(line)
    return chosen


def _lines(error: str) -> Iterator[ErrorLine]:
    given = error.splitlines()
    for number in _worth_reading(given):
        line = given[number]
        is_indented = line.startswith((" ", "\t"))
        if prefix := _LOG_PREFIX.match(unindented := line.lstrip()):
            line = line.removesuffix(unindented) + unindented[prefix.end() :]
        # Bars frame Python's exception groups and Terraform's errors, and Py4J starts Java's with a colon.
        if text := line.lstrip(" \t|│").removeprefix(": ").strip():
            yield ErrorLine(number, text, len(line) - len(line.lstrip(" \t|")), is_indented)


def _worth_reading(lines: Sequence[str]) -> Sequence[int]:
    """Of a huge text, its ends and those lines between them that may name an error."""
    numbers, between = range(len(lines)), slice(_MOST_LINES, -_MOST_LINES)
    if not numbers[between]:
        return numbers
    telling = deque(compress(numbers[between], map(_MAY_NAME_ERROR.search, lines[between])), _MOST_LINES)
    return (*numbers[:_MOST_LINES], *telling, *numbers[-_MOST_LINES:])


def _kept_by_a_cut(lines: Sequence[ErrorLine]) -> int | None:
    """`cut_error` keeps the headline between two marks, though not the traceback that showed it to be one."""
    marks = [index for index, line in enumerate(lines) if line.text == CUT_MARK and not line.is_indented]
    return next(
        (one + 1 for one, other in zip(marks, marks[1:]) if 1 < other - one <= _MOST_JOINED + 1), None
    )


def _best(lines: Sequence[ErrorLine]) -> int:
    """Indented lines are stack frames, or the details of a step, so they count only if nothing else tells."""
    outer, inner = _Leader(), _Leader()
    ranks: dict[str, Rank] = {}  # a log repeats its lines
    traceback: ErrorLine | None = None
    before = ""  # the line above the traceback
    for index, line in enumerate(lines):
        leader = inner if line.is_indented else outer
        if traceback and line.depth < traceback.depth:
            traceback = None  # it was cut short
        if _TRACEBACK in line.text and "Exception Group" not in line.text:
            traceback, before = line, lines[index - 1].text if index else ""
            if before.startswith("During handling of the above"):
                leader.rank = Rank.NOTHING
        elif traceback is None:
            if leader is outer or outer.rank <= Rank.OUTCOME:
                if line.text not in ranks:
                    ranks[line.text] = rank_of(line.text)
                leader.offer(index, ranks[line.text])
        elif line.depth <= traceback.depth and line.text not in (CUT_MARK, "..."):
            traceback = None
            if before.startswith(_IGNORED) or _OUTCOME.search(line.text):
                leader.offer(index, Rank.OUTCOME)
            else:  # after a warning the program may have gone on, to fail of something else
                leader.index, leader.rank = index, Rank.ERROR if _is_mild(before) else Rank.EXCEPTION
    if inner.rank > outer.rank and outer.rank <= Rank.OUTCOME:
        # A step's own line repeats the headline of its details.
        cause = lines[inner.index].text
        return next(
            (i for i, line in enumerate(lines) if not line.is_indented and cause in line.text), inner.index
        )
    return outer.index


class _Leader:
    """The best line so far. Without any, the first."""

    index, rank = 0, Rank.NOTHING

    def offer(self, index: int, rank: Rank) -> None:
        if rank and rank >= self.rank:
            self.index, self.rank = index, rank


def _is_mild(text: str) -> bool:
    level = _LEVEL.search(text)
    return bool(level and level.lastindex)
