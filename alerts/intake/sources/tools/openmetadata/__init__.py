"""OpenMetadata and Collate: their own ingestion runs, and the runs of the pipelines in their catalogue."""

import logging
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, Generic, NamedTuple, TypeVar

from django.utils import timezone
from pydantic import AliasPath, BaseModel, Field

from alerts.facts.workflows.models import UNDER_WAY
from alerts.intake.sources.odd_items import Items, run_report
from alerts.intake.sources.tool import Page, PollWindow, Sighting, SourceError, Tool
from alerts.intake.sources.tools.openmetadata.statuses import (
    CatalogEntity,
    IngestionStatus,
    PipelineStatus,
    Status,
    milliseconds,
    newest_of_each,
)
from alerts.intake.sources.web import (
    Address,
    Api,
    LinkAddress,
    Token,
    WebSettings,
    bearer,
    pages,
    segment,
    suppress_refusal,
)

logger = logging.getLogger(__name__)

PAGE_SIZE = 100
# A status is filed under the run's start or its logical date, and may be ingested a day after the run.
REACH = timedelta(days=3)
# Nothing lists statuses by when they changed, so only a whole history shows a rerun of an old date.
# The longer one is, the less often it is read.
SHORT_HISTORY = 30
HISTORY_WAIT_PER_STATUS = timedelta(seconds=10)
LONGEST_HISTORY_WAIT = timedelta(hours=6)
_HISTORY_DUE = "history_due"

T = TypeVar("T", bound=BaseModel)


class OpenMetadataSettings(WebSettings):
    url: Address = Field(title="URL", description="Such as https://metadata.example.com.")
    token: Token = Field(title="JWT token")
    ingestion_pipelines: bool = Field(
        True, title="Ingestion pipelines", description="OpenMetadata's own runs."
    )
    pipelines: bool = Field(
        True, title="Pipelines", description="Switch off if the orchestrator reports to Tocsin itself."
    )
    link_url: LinkAddress = None

    def login_headers(self) -> dict[str, str]:
        return bearer(self.token)


class CatalogListing(BaseModel, Generic[T]):
    data: Items[T]
    after: str | None = Field(None, validation_alias=AliasPath("paging", "after"))
    total: int = Field(0, validation_alias=AliasPath("paging", "total"))


class PipelineKind(NamedTuple):
    label: str
    path: str
    fields: str | None  # to ask for in the list
    statuses: str  # the last part of their path
    shape: type[CatalogListing[Any]]


_INGESTIONS = PipelineKind(
    "ingestion pipelines",
    "/api/v1/services/ingestionPipelines",
    None,
    "pipelineStatus",
    CatalogListing[IngestionStatus],
)
_PIPELINES = PipelineKind(
    "pipelines", "/api/v1/pipelines", "pipelineStatus", "status", CatalogListing[PipelineStatus]
)


class OpenMetadata(Tool[OpenMetadataSettings]):
    key = "openmetadata"
    label = "OpenMetadata"
    description = "Ingestion runs and pipeline runs from OpenMetadata or Collate."
    setup_steps = (
        "In OpenMetadata, open Settings, then Bots, and add a bot that may view pipelines.",
        "Enter OpenMetadata's address and the bot's JWT token.",
    )
    settings_class = OpenMetadataSettings
    usual_minutes = 5  # it takes a request for each pipeline
    reuses_run_ids = True  # a run that is cleared or retried overwrites its status

    def probe(self, settings: OpenMetadataSettings) -> str:
        api, now, counts = _api(settings), timezone.now(), []
        for kind in _kinds(settings):
            listing = api.get(CatalogListing[CatalogEntity], kind.path, limit=PAGE_SIZE, fields=kind.fields)
            counts.append(f"{kind.label}: {listing.total:,}")
            if entity := max(listing.data, key=lambda entity: entity.latest or 0, default=None):
                _statuses(api, kind, entity, _recent_from(now, entity), now)
        return (
            f"OpenMetadata shows this bot {'; '.join(counts)}."
            if counts
            else "Both kinds of run are switched off."
        )

    def read(self, settings: OpenMetadataSettings, window: PollWindow) -> Iterator[Page]:
        api, address = _api(settings), settings.link_url or settings.url.removesuffix("/api")
        now = milliseconds(window.now)
        window.notes[_HISTORY_DUE] = {
            key: due for key, due in window.notes.get(_HISTORY_DUE, {}).items() if due > now
        }
        for kind in _kinds(settings):
            for entity in _entities(api, kind):
                if kind is _INGESTIONS:
                    yield _sightings(
                        window, entity, _news(api, kind, entity, window), type="ingestion_pipeline"
                    )
                elif entity.latest:
                    url = f"{address}/pipeline/{segment(entity.name)}"
                    yield _sightings(window, entity, _news(api, kind, entity, window), url=url)


def _api(settings: OpenMetadataSettings) -> Api:
    return Api("OpenMetadata", settings, settings.url.removesuffix("/api"))


def _kinds(settings: OpenMetadataSettings) -> list[PipelineKind]:
    wanted = ((_INGESTIONS, settings.ingestion_pipelines), (_PIPELINES, settings.pipelines))
    return [kind for kind, is_on in wanted if is_on]


def _entities(api: Api, kind: PipelineKind) -> Iterator[CatalogEntity]:
    def fetch(after: str) -> tuple[Items[CatalogEntity], str | None]:
        page = api.get(
            CatalogListing[CatalogEntity], kind.path, after=after or None, limit=PAGE_SIZE, fields=kind.fields
        )
        return page.data, page.after or None

    return (entity for page in pages(fetch, "") for entity in page)


def _statuses(api: Api, kind: PipelineKind, entity: CatalogEntity, start: int, now: datetime) -> list[Status]:
    """Without a limit, every version sends the whole range. Its `paging.after` is then no cursor."""
    path = f"{kind.path}/{segment(entity.name)}/{kind.statuses}"
    return api.get(kind.shape, path, startTs=start, endTs=milliseconds(now + REACH)).data


def _recent_from(since: datetime, entity: CatalogEntity) -> int:
    """The latest status may lie far back: a monthly run's logical date is a month old."""
    start = milliseconds(since - REACH)
    return min(start, entity.latest - 1) if entity.latest else start


def _news(api: Api, kind: PipelineKind, entity: CatalogEntity, window: PollWindow) -> list[Status]:
    """The statuses filed under recent dates, and backfills and reruns of older ones."""
    start = _recent_from(window.since, entity)
    statuses = _history_if_due(api, kind, entity, window)
    if statuses is None:
        with suppress_refusal(404):  # deleted since it was listed
            return _statuses(api, kind, entity, start, window.now)
        return []
    return [
        run
        for run in statuses
        if not run.filed_at
        or milliseconds(run.filed_at) >= start
        or (run.ended_at and run.ended_at >= window.since - REACH)
    ]


def _history_if_due(
    api: Api, kind: PipelineKind, entity: CatalogEntity, window: PollWindow
) -> list[Status] | None:
    due, key = window.notes[_HISTORY_DUE], f"{kind.statuses}/{entity.name}"
    if key in due:
        return None
    try:
        statuses = _statuses(api, kind, entity, 0, window.now)
    except SourceError as error:  # it may be too long to send, which must not hide recent runs
        logger.warning("%s gave no whole history of %s: %s", window.source, entity.name, error)
        due[key] = milliseconds(window.now + LONGEST_HISTORY_WAIT)
        return None
    if len(statuses) > SHORT_HISTORY:
        wait = min(len(statuses) * HISTORY_WAIT_PER_STATUS, LONGEST_HISTORY_WAIT)
        due[key] = milliseconds(window.now + wait)
    return statuses


def _sightings(window: PollWindow, entity: CatalogEntity, statuses: Iterable[Status], **fields: Any) -> Page:
    sightings = []
    for run in newest_of_each(statuses):
        if (status := run.run_status) is None:
            continue
        ended_at = run.ended_at
        if status in UNDER_WAY:
            ended_at = None
        elif ended_at is None:
            # Without an end it counts as just ended. In the first poll, that would make old failures news.
            ended_at = (run.busy_at or run.filed_at) if window.first else None
        elif ended_at < window.watched_since:
            continue  # OpenMetadata ingests old runs again and again
        report = run_report(
            source=window.source,
            workflow=entity.name,
            run_id=run.identity,
            status=status,
            ended_at=ended_at,
            **run.details() | fields,
        )
        if report:
            sightings.append(Sighting(report, busy_at=run.busy_at))
    return sightings


provider = OpenMetadata()
