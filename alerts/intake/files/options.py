"""What a file cannot say about itself, and the command-line options that say it."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, tzinfo
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo, available_timezones


@dataclass(frozen=True)
class Options:
    timezone: tzinfo = UTC
    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None

    @classmethod
    def from_arguments(cls, parsed: Mapping[str, Any]) -> Self:
        return cls(parsed["timezone"], parsed["date_order"], parsed.get("decimal_mark"))


def add_arguments(parser: ArgumentParser) -> None:
    """Error messages name these options, so every command that reads a table offers them."""
    parser.add_argument("--timezone", type=_zone, default=UTC, help="for times that name none (default: UTC)")
    parser.add_argument("--date-order", choices=["dmy", "mdy"], help="for dates such as 01/02/2027")
    parser.add_argument("--decimal-mark", choices=[".", ","], metavar="MARK", help=". or , as in 1,234")


def _zone(name: str) -> ZoneInfo:
    for known in available_timezones():
        if known.casefold() == name.casefold():
            return ZoneInfo(known)
    raise ArgumentTypeError(f"{name!r} is not a time zone; use a name such as Europe/Rome")
