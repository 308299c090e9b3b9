from abc import abstractmethod
from collections.abc import Iterator, Sequence

from django.template.defaultfilters import pluralize

from alerts.facts.catalog.models import AssetType
from alerts.intake.sources.jobs import Definition
from alerts.intake.sources.tool import PollWindow, SourceError, Tool, trial_window
from channels.provider import S

NOT_LISTED = "Its runs are read, but not all of its jobs' owners and schedules"


class Orchestrator(Tool[S]):
    """A tool that can also list its jobs. Its settings are `OrchestratorSettings`."""

    @abstractmethod
    def definitions(self, settings: S, window: PollWindow) -> Iterator[Sequence[Definition]]:
        """Raises `SourceError`, after any pages that it could give, unless they hold every job."""

    def try_listing(self, settings: S) -> str:
        """A sentence for a probe."""
        try:
            pages = list(self.definitions(settings, trial_window()))
        except SourceError as error:
            return f"{NOT_LISTED}: {error}"
        count = sum(each.type == AssetType.PIPELINE for page in pages for each in page)
        return f"It defines {count:,} job{pluralize(count)}."
