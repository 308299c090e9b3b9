"""What grouping takes and gives."""

from collections.abc import Hashable, Sequence
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

LINEAGE_WINDOW = timedelta(hours=12)
SAME_ERROR_WINDOW = timedelta(minutes=15)
# Clocks differ, and a report without a time takes that of its arrival.
SKEW = timedelta(minutes=5)


class Reason(StrEnum):
    LINEAGE = "lineage"
    SAME_RUN = "same_run"
    SAME_ERROR = "same_error"
    SAME_UPSTREAM = "same_upstream"
    NOT_LOADED = "not_loaded"


class Symptom(NamedTuple):
    """An alert, as grouping sees it. The first two fields order symptoms without regard to their arrival."""

    at: datetime
    name: tuple[Any, ...]
    id: int
    asset: int
    began: datetime
    recovered: datetime | None = None
    workflow: str = ""  # its own, or the one that ran the check
    run: str = ""
    is_failed_run: bool = False
    is_check: bool = False
    error: str = ""  # a pattern that is telling enough to group by
    spoils: Sequence[int] = ()  # the assets from which its harm spreads
    # For each part that failed, the assets from which harm could have reached it.
    needs: Sequence[Sequence[int]] = ()
    first_at: datetime | None = None  # of the failures in a row, with this error, that it is one of
    succeeded_at: datetime | None = None  # the last success before them
    is_suite: bool = False
    names_parts: bool = False  # a run whose failed steps say which tables or tests they are
    blames: Sequence[int] = ()  # the checks of its own run that its error names
    is_build: bool = False  # of a table, by a step of its run that failed or was skipped
    in_outage: bool = False  # a build that lost its warehouse, as many others of its run did
    detached: bool = False  # someone has said that it follows nothing
    follows: int | None = None  # the failure that left a stale table unloaded
    shares: Sequence[tuple[Reason, Hashable]] = ()  # what a monitor's alert may have in common with others

    @property
    def onset(self) -> datetime:
        return self.first_at or self.at

    @property
    def problem(self) -> tuple[Any, ...]:
        return self.asset, *self.name[:3]

    def was_over_before(self, other: "Symptom") -> bool:
        return self.recovered is not None and self.recovered <= other.began


class Tie(NamedTuple):
    """Why a symptom follows another."""

    via: int
    reason: str
    through: Sequence[int] = ()
