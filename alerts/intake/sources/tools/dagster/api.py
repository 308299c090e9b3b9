from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NoReturn

from pydantic import Field

from alerts.intake.sources.odd_items import Items
from alerts.intake.sources.tool import SourceError
from alerts.intake.sources.tools.dagster.shapes import (
    AssetNode,
    DagsterAnswer,
    DagsterAssetKey,
    DagsterEvent,
    DagsterRun,
    Found,
    LocationEntry,
)
from alerts.intake.sources.web import (
    Address,
    Api,
    LinkAddress,
    OrchestratorSettings,
    Token,
    pages,
    segment,
    suppress_refusal,
)
from channels.replies import quote
from channels.text import clean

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
      __typename
      ... on AssetMaterializationPlannedEvent { stepKey assetKey { path } }
      ... on MaterializationEvent { stepKey assetKey { path } }
      ... on ExecutionStepFailureEvent { stepKey error { ...raised } }
      ... on RunFailureEvent { message error { ...raised } }
    } }
  }
}
fragment raised on PythonError { message stack cause { message stack } }"""
_BUILT = """query($runs: [String]) {
  found: runsOrError(filter: {runIds: $runs}) {
    __typename
    ... on Error { message }
    ... on Runs { results { runId jobName status assetMaterializations { assetKey { path } } } }
  }
}"""
_DEPENDENCIES = """query($assets: [AssetKeyInput!]) {
  assetNodes(assetKeys: $assets) { assetKey { path } dependencyKeys { path } }
}"""
_JOB_OWNERS = "owners { ... on UserDefinitionOwner { email } ... on TeamDefinitionOwner { team } }"
_WORKSPACE = """{
  found: workspaceOrError {
    __typename
    ... on Error { message }
    ... on Workspace { locationEntries { name locationOrLoadError {
      __typename
      ... on RepositoryLocation { repositories {
        pipelines { name description tags { key value } OWNERS }
        schedules {
          name description pipelineName cronSchedule executionTimezone scheduleState { status } OWNERS
        }
        assetNodes {
          assetKey { path } dependencyKeys { path } description jobNames isMaterializable tags { key value }
          owners { ... on UserAssetOwner { email } ... on TeamAssetOwner { team } }
        }
      } }
    } } }
  }
}"""


class DagsterSettings(OrchestratorSettings):
    url: Address = Field(title="URL", description="Such as https://dagster.example.com.")
    token: Token = Field("", title="API token", description="For Dagster+.")
    link_url: LinkAddress = None

    def login_headers(self) -> dict[str, str]:
        return {"Dagster-Cloud-Api-Token": self.token} if self.token else {}


class DagsterApi(Api):
    settings: DagsterSettings

    def __init__(self, settings: DagsterSettings) -> None:
        super().__init__("Dagster", settings, settings.url.removesuffix("/graphql"))

    def count_runs(self) -> int:
        return self._query(_COUNT, "Runs").count or 0

    def runs_updated_since(self, since: datetime) -> Iterator[list[DagsterRun]]:
        def fetch(cursor: str) -> tuple[Items[DagsterRun], str | None]:
            changed = {"updatedAfter": since.timestamp()}
            runs = self._query(_RUNS, "Runs", filter=changed, cursor=cursor or None, limit=PAGE_SIZE).results
            ids = [run["runId"] for run in runs.given if isinstance(run, dict) and run.get("runId")]
            if not ids and len(runs.given) >= PAGE_SIZE:
                raise SourceError(
                    "Dagster lists runs without their ids, so the next page cannot be asked for"
                )
            return runs, clean(str(ids[-1])) if ids else None

        return pages(fetch, "")

    def events_of(self, run: DagsterRun) -> tuple[list[DagsterEvent], bool]:
        """Its log, and whether that is all of it."""
        events: list[DagsterEvent] = []
        cursor = None
        for _ in range(EVENT_PAGES):
            page = self._query(
                _EVENTS, "EventConnection", run=run.run_id, cursor=cursor, limit=EVENTS_AT_ONCE
            )
            events += page.events
            if not page.has_more:
                return events, True
            cursor = page.cursor
        return events, False

    def with_materializations(self, run_ids: list[str]) -> list[DagsterRun]:
        return self._query(_BUILT, "Runs", runs=run_ids).results

    def asset_nodes(self, keys: Collection[DagsterAssetKey]) -> list[AssetNode]:
        answer = self._ask(_DEPENDENCIES, assets=[{"path": key.path} for key in keys])
        return self._fail(answer.error) if answer.nodes is None else answer.nodes

    def code_locations(self) -> list[LocationEntry]:
        with suppress_refusal(400):  # the answer of a version whose jobs have no owners
            return self._query(_WORKSPACE.replace("OWNERS", _JOB_OWNERS), "Workspace").location_entries
        return self._query(_WORKSPACE.replace("OWNERS", ""), "Workspace").location_entries

    def link_to_asset(self, key: DagsterAssetKey) -> str:
        return f"{self.settings.link_url or self.url}/assets/{'/'.join(map(segment, key.path))}"

    def link_to(self, run: DagsterRun) -> str:
        return f"{self.settings.link_url or self.url}/runs/{segment(run.run_id)}"

    def _query(self, query: str, kind: str, **variables: Any) -> Found:
        """Errors come with the status 200."""
        answer = self._ask(query, **variables)
        if not answer.found or answer.found.kind != kind:
            self._fail(answer.found.message or answer.found.kind if answer.found else answer.error)
        return answer.found

    def _ask(self, query: str, **variables: Any) -> DagsterAnswer:
        return self.post(DagsterAnswer, "/graphql", {"query": query, "variables": variables})

    def _fail(self, words: str) -> NoReturn:
        raise SourceError(f"Dagster answered with an error: {quote(words, self.settings)}")
