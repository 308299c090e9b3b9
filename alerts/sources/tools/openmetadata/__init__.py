"""OpenMetadata and Collate: their own ingestion runs, and the runs of the pipelines in their catalogue."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any, Generic, TypeVar

from pydantic import AliasPath, BaseModel, Field

from alerts.catalog.identity import fitted_name
from alerts.sources.tool import Page, Sighting, Tool, Window
from alerts.sources.tools.openmetadata.statuses import (
    Entity,
    IngestionStatus,
    PipelineStatus,
    Status,
    milliseconds,
    newest_of_each,
)
from alerts.sources.web import (
    Address,
    Api,
    LinkAddress,
    RefusedError,
    Token,
    WebSettings,
    bearer,
    pages,
    segment,
)
from alerts.workflows.models import UNDER_WAY
from alerts.workflows.reports import RunReport

PAGE_SIZE = 100
# A status is filed under the run's start or its logical date, and may be ingested a day after the run.
REACH = timedelta(days=3)
_INGESTIONS = "/api/v1/services/ingestionPipelines"
_PIPELINES = "/api/v1/pipelines"

T = TypeVar("T")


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


class Listing(BaseModel, Generic[T]):
    data: list[T]
    after: str | None = Field(None, validation_alias=AliasPath("paging", "after"))
    total: int = Field(0, validation_alias=AliasPath("paging", "total"))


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
        api = _api(settings)
        paths = {
            "ingestion pipelines": settings.ingestion_pipelines and _INGESTIONS,
            "pipelines": settings.pipelines and _PIPELINES,
        }
        counts = [
            f"{what}: {api.get(Listing[Entity], path, limit=1).total:,}"
            for what, path in paths.items()
            if path
        ]
        return (
            f"OpenMetadata shows this bot {'; '.join(counts)}."
            if counts
            else "Both kinds of run are switched off."
        )

    def read(self, settings: OpenMetadataSettings, window: Window) -> Iterator[Page]:
        api, address = _api(settings), settings.link_url or settings.url.removesuffix("/api")
        start, end = milliseconds(window.since - REACH), milliseconds(window.now + REACH)
        for entity in _listed(api, Listing[Entity], _INGESTIONS) if settings.ingestion_pipelines else ():
            path = f"{_INGESTIONS}/{segment(entity.name)}/pipelineStatus"
            ingestions = _statuses(api, Listing[IngestionStatus], path, start, end)
            yield _sightings(window, entity, ingestions, type="ingestion_pipeline")
        for entity in (
            _listed(api, Listing[Entity], _PIPELINES, fields="pipelineStatus") if settings.pipelines else ()
        ):
            if entity.latest:  # which may lie far back: a monthly run's logical date is a month old
                path = f"{_PIPELINES}/{segment(entity.name)}/status"
                runs = _statuses(api, Listing[PipelineStatus], path, min(start, entity.latest - 1), end)
                url = f"{address}/pipeline/{segment(entity.name)}"
                yield _sightings(window, entity, runs, url=url)


def _api(settings: OpenMetadataSettings) -> Api:
    return Api("OpenMetadata", settings, settings.url.removesuffix("/api"))


def _listed(api: Api, shape: type[Listing[T]], path: str, **query: Any) -> Iterator[T]:
    def fetch(after: str) -> tuple[list[T], str | None]:
        page = api.get(shape, path, after=after or None, **{"limit": PAGE_SIZE, **query})
        return page.data, page.after or None

    return (item for page in pages(fetch, "") for item in page)


def _statuses(api: Api, shape: type[Listing[T]], path: str, start: int, end: int) -> list[T]:
    try:
        # Ingestion statuses take a limit and no cursor, so it has to cover the whole range.
        return list(_listed(api, shape, path, startTs=start, endTs=end, limit=10_000))
    except RefusedError as refusal:
        if refusal.status != 404:  # deleted since it was listed
            raise
        return []


def _sightings(window: Window, entity: Entity, statuses: Iterable[Status], **fields: Any) -> Page:
    sightings = []
    for run in newest_of_each(statuses):
        if (status := run.run_status) is None:
            continue
        ended_at = run.ended_at
        if status in UNDER_WAY:
            ended_at = None
        elif ended_at is None:
            # It ended when we first see it, unless we have only just begun.
            ended_at = (run.busy_at or run.filed_at) if window.first else None
        elif ended_at < window.watched_since:
            continue  # OpenMetadata ingests old runs again and again
        report = RunReport(
            source=window.source,
            workflow=fitted_name(entity.name),
            run_id=run.identity,
            status=status,
            ended_at=ended_at,
            **run.details() | fields,
        )
        sightings.append(Sighting(report, busy_at=run.busy_at))
    return sightings


provider = OpenMetadata()
