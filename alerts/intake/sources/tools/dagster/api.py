from collections.abc import Iterator
from datetime import datetime
from typing import Any

from pydantic import AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from alerts.common.fields import OptionalTime
from alerts.intake.sources.tool import SourceError
from alerts.intake.sources.web import Address, Api, LinkAddress, Token, WebSettings, pages, segment
from channels.replies import quote

PAGE_SIZE = 100
EVENTS_AT_ONCE = 1_000
EVENT_PAGES = 20

_RUNS = """query($filter: RunsFilter, $cursor: String, $limit: Int) {
  found: runsOrError(filter: $filter, cursor: $cursor, limit: $limit) {
    __typename
    ... on Error { message }
    ... on Runs { results {
      runId jobName status startTime endTime updateTime rootRunId tags { key value } assetSelection { path }
    } }
  }
}"""
_COUNT = "{ found: runsOrError(limit: 1) { __typename ... on Error { message } ... on Runs { count } } }"
_EVENTS = """query($run: ID!, $cursor: String, $limit: Int) {
  found: logsForRun(runId: $run, afterCursor: $cursor, limit: $limit) {
    __typename
    ... on Error { message }
    ... on EventConnection { cursor hasMore events {
      ... on ExecutionStepFailureEvent { stepKey error { ...raised } }
      ... on RunFailureEvent { message error { ...raised } }
    } }
  }
}
fragment raised on PythonError { message stack cause { message stack } }"""


class DagsterSettings(WebSettings):
    url: Address = Field(title="URL", description="Such as https://dagster.example.com.")
    token: Token = Field("", title="API token", description="For Dagster+.")
    link_url: LinkAddress = None

    def login_headers(self) -> dict[str, str]:
        return {"Dagster-Cloud-Api-Token": self.token} if self.token else {}


class DagsterObject(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class DagsterTag(DagsterObject):
    key: str
    value: str


class DagsterAssetKey(DagsterObject):
    path: list[str]


class DagsterRun(DagsterObject):
    run_id: str
    job_name: str
    status: str
    start_time: OptionalTime = None
    end_time: OptionalTime = None
    update_time: OptionalTime = None
    root_run_id: str | None = None
    tags: list[DagsterTag] = []
    asset_selection: list[DagsterAssetKey] | None = None

    def tag(self, key: str) -> str:
        return next((tag.value for tag in self.tags if tag.key == key), "")


class DagsterError(DagsterObject):
    message: str
    stack: list[str] = []
    cause: "DagsterError | None" = None

    def __str__(self) -> str:
        """Dagster wraps what a job raises in an error of its own, which only names the step."""
        own = self.cause or self
        return f"Traceback (most recent call last):\n{''.join(own.stack)}{own.message}"


class DagsterEvent(DagsterObject):
    step_key: str | None = None
    message: str = ""
    error: DagsterError | None = None


class Found(DagsterObject):
    kind: str = Field(alias="__typename")
    message: str = ""
    count: int | None = None
    results: list[DagsterRun] = []
    events: list[DagsterEvent] = []
    cursor: str = ""
    has_more: bool = False


class DagsterAnswer(BaseModel):
    found: Found | None = Field(None, validation_alias=AliasPath("data", "found"))
    error: str = Field("it gave no data", validation_alias=AliasPath("errors", 0, "message"))


class DagsterApi(Api):
    settings: DagsterSettings

    def __init__(self, settings: DagsterSettings) -> None:
        super().__init__("Dagster", settings, settings.url.removesuffix("/graphql"))

    def count_runs(self) -> int:
        return self._query(_COUNT, "Runs").count or 0

    def runs_updated_since(self, since: datetime) -> Iterator[list[DagsterRun]]:
        def fetch(cursor: str) -> tuple[list[DagsterRun], str | None]:
            changed = {"updatedAfter": since.timestamp()}
            runs = self._query(_RUNS, "Runs", filter=changed, cursor=cursor or None, limit=PAGE_SIZE).results
            return runs, runs[-1].run_id if runs else None

        return pages(fetch, "")

    def error_of(self, run: DagsterRun) -> str:
        """The first step that failed or, if none did, what Dagster says of the run."""
        cursor = None
        for _ in range(EVENT_PAGES):
            page = self._query(
                _EVENTS, "EventConnection", run=run.run_id, cursor=cursor, limit=EVENTS_AT_ONCE
            )
            for event in page.events:
                if event.step_key or event.message:
                    heading = f"Step {event.step_key} failed" if event.step_key else event.message
                    return f"{heading}\n{event.error or ''}"
            if not page.has_more:
                return ""
            cursor = page.cursor
        return f"Its log has over {EVENT_PAGES * EVENTS_AT_ONCE:,} entries; see Dagster for the error"

    def link_to(self, run: DagsterRun) -> str:
        return f"{self.settings.link_url or self.url}/runs/{segment(run.run_id)}"

    def _query(self, query: str, kind: str, **variables: Any) -> Found:
        """Errors come with the status 200."""
        answer = self.post(DagsterAnswer, "/graphql", {"query": query, "variables": variables})
        if not answer.found or answer.found.kind != kind:
            words = answer.found.message or answer.found.kind if answer.found else answer.error
            raise SourceError(f"Dagster answered with an error: {quote(words, self.settings)}")
        return answer.found
