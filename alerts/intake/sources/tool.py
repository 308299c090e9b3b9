"""What a polled tool is: its settings, and a way to read what has happened in it."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, ClassVar, NamedTuple

from django.utils import timezone

from alerts.facts.events.reports import EventReportBase
from alerts.facts.workflows.reports import RunReport, StepReport
from channels.provider import Configurable, S


class SourceError(Exception):
    """The tool gave no usable answer. The text is fit to show, and holds no secret."""


class PollWindow(NamedTuple):
    source: str  # the name to report under
    since: datetime  # what changed before this has been read
    now: datetime
    watched_since: datetime  # when the source was set up
    first: bool  # no poll has reached the end yet
    notes: dict[str, Any]  # the tool's own, for its next poll; changes are kept if this one reaches the end


def trial_window() -> PollWindow:
    now = timezone.now()
    return PollWindow("probe", now - timedelta(days=1), now, watched_since=now, first=True, notes={})


class Explanation(NamedTuple):
    error: str
    steps: list[StepReport] | None = None


class Sighting(NamedTuple):
    report: RunReport
    # Fetches a failure's error. It costs further requests, so it is called only while none is stored.
    explain: Callable[[], Explanation] | None = None
    # For tools that rewrite a run's end. If the stored attempt ended at or after this, it is the same one.
    busy_at: datetime | None = None


Page = Sequence[Sighting | EventReportBase]


class Tool(Configurable[S]):
    usual_minutes: ClassVar[int] = 1  # between two polls
    # Whether a run that is started again keeps its id, so that only its end tells the attempts apart.
    reuses_run_ids: ClassVar[bool] = False
    is_a_database: ClassVar[bool] = False  # so another source's table of the same name is another table

    @abstractmethod
    def probe(self, settings: S) -> str:
        """Try what polling needs, and say in a sentence what was found. Raises `SourceError`."""

    @abstractmethod
    def read(self, settings: S, window: PollWindow) -> Iterator[Page]:
        """Everything in the window. Raises `SourceError`.

        Yield a page, even an empty one, every few requests, because the lease is renewed between pages.
        """

    def try_reading(self, settings: S) -> None:
        """For a probe: a login may be allowed to count runs, and still be refused what a poll asks for."""
        next(self.read(settings, trial_window()), None)
