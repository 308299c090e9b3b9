"""A run as a tool reports it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, WrapValidator

from alerts.common.budget import COUNTED
from alerts.common.environments import PRODUCTION, Environment
from alerts.common.fields import ErrorText, Link, Name, OptionalName, OptionalTime, RunId, Source, one_of
from alerts.facts.catalog.reports import AssetDetails, AssetReference
from alerts.facts.workflows.models import RunStatus

MAX_STEPS = 100_000
_SYNONYMS = {
    RunStatus.PENDING: "queued scheduled waiting notstarted submitted",
    RunStatus.RUNNING: "started starting start inprogress",
    RunStatus.SUCCESSFUL: "success succeeded complete completed ok passed pass done finished",
    RunStatus.SKIPPED: "skip",
    RunStatus.FAILED: "fail failure error errored crashed timeout timedout",
    RunStatus.ABORTED: "abort cancelled canceled killed stopped terminated",
    RunStatus.RUNNING_ERROR: "",
    RunStatus.PARTIAL_SUCCESS: "partial partiallysuccessful partiallysucceeded",
}


read_status = one_of(_SYNONYMS)
_Status = Annotated[RunStatus, BeforeValidator(read_status)]


class StepReport(BaseModel):
    name: Name
    status: _Status
    error: ErrorText = ""
    asset: AssetReference | None = Field(None, description="What it builds or checks; by default a table.")


class Manifest(BaseModel):
    project: Name
    steps: Annotated[list[Name], Field(max_length=MAX_STEPS, fail_fast=True)] = Field(
        description="The name of every step that the project defines, whether or not it ran."
    )


class BareRunReport(BaseModel):
    workflow: Name
    run_id: RunId
    status: _Status = Field(
        description="Any letter case, and the usual synonyms such as `success`, `error` and `cancelled`."
    )
    source: Source = "default"
    type: Literal["pipeline", "ingestion_pipeline"] = "pipeline"
    environment: Environment = PRODUCTION
    attempt: Annotated[
        int, Field(ge=0, le=1_000_000), BeforeValidator(lambda n: 1 if n in (None, "") else n)
    ] = 1
    will_retry: bool = Field(False, description="The orchestrator will try again, so this is no failure.")
    started_at: OptionalTime = None
    ended_at: OptionalTime = Field(None, description="By default, when the run is first reported as ended.")
    error: ErrorText = ""
    metadata_id: OptionalName = ""
    url: Link = ""
    host: OptionalName = Field("", description="The machine that it ran on.")
    partition: OptionalName = Field("", description="Such as a day. Only its own success recovers it.")


class RunReport(AssetDetails, BareRunReport):
    steps: Annotated[list[StepReport], Field(max_length=MAX_STEPS, fail_fast=True), COUNTED] | None = Field(
        None, description="Its tasks. Without an `error`, the failed ones supply it."
    )
    selective: bool | None = Field(
        None,
        description="It may have left steps out, so its success recovers only what its steps name. "
        "By default, if a successful step names an asset.",
    )
    manifest: Manifest | None = Field(None, description="The asset of a step that has left it is retired.")


_EXTRAS = RunReport.model_fields.keys() - BareRunReport.model_fields.keys()
_BARE = TypeAdapter(list[BareRunReport])


def _bare_if_possible(items: Any, validate: Any) -> Any:
    """Every optional field costs time even when absent, and most lists use none of the extras."""
    try:
        is_bare = all(map(_EXTRAS.isdisjoint, map(dict.keys, items)))
    except TypeError:
        is_bare = False
    return _BARE.validate_python(items) if is_bare else validate(items)


_EITHER: Any = Annotated[list[RunReport], WrapValidator(_bare_if_possible)]
RUN_REPORTS: TypeAdapter[list[BareRunReport]] = TypeAdapter(_EITHER)
