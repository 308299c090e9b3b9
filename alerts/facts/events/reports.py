"""Events as tools report them."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    TypeAdapter,
    WrapValidator,
    model_validator,
)

from alerts.common.budget import COUNTED, HALF_COUNTED
from alerts.common.environments import PRODUCTION, Environment
from alerts.common.fields import ErrorText, Link, LongName, Name, OptionalName, OptionalTime, Source, one_of
from alerts.facts.catalog.identity import AssetKey, fitted_name
from alerts.facts.catalog.models import AssetType
from alerts.facts.catalog.reports import MAX_LABELS, AssetDetails, Labels, read_severity
from alerts.facts.events.models import CheckStatus
from alerts.facts.events.names import test_case_name

MAX_COLUMNS = 20_000
MAX_METRICS = 20_000

_WARNINGS = ("warn", "warning")
_status = one_of(
    {
        CheckStatus.SUCCESS: "successful succeeded pass passed ok valid",
        CheckStatus.FAILED: f"fail failure violated broken invalid {' '.join(_WARNINGS)}",
        CheckStatus.ABORTED: "abort error errored runtimeerror cancelled canceled",
        CheckStatus.QUEUED: "pending",
        CheckStatus.RUNNING: "started",
        CheckStatus.SKIPPED: "skip",
    }
)
Count = Annotated[int, Field(ge=0, lt=2**63)]


class EventReportBase(AssetDetails):
    type: str
    source: Source = Field("default", description="The tool that reports. It is no part of a table's name.")
    environment: Environment = PRODUCTION
    at: OptionalTime = Field(None, description="By default, when it is reported.")
    updated_by: OptionalName = ""
    is_bot: bool = False
    url: Link = ""
    workflow: OptionalName = Field("", description="With `run_id`, the run of this source that produced it.")
    run_id: OptionalName = ""

    def asset_key(self) -> AssetKey:
        raise NotImplementedError


class CheckReport(EventReportBase):
    not_details = frozenset({"severity"})  # it is that of this result

    table: OptionalName = ""
    status: Annotated[CheckStatus, BeforeValidator(_status)] = Field(
        description="Any letter case, and synonyms. `warn` is `failed` with the severity `warning`."
    )
    severity: Annotated[Literal["info", "warning", "critical"], BeforeValidator(read_severity)] = "critical"
    message: ErrorText = ""

    @model_validator(mode="before")
    @classmethod
    def _warning_is_a_mild_failure(cls, given: Any) -> Any:
        status = given.get("status") if isinstance(given, dict) else None
        warns = isinstance(status, str) and status.strip().lower() in _WARNINGS
        return {"severity": "warning", **given} if warns else given


class TestResult(CheckReport):
    type: Literal["test_result"] = "test_result"
    test: Name
    column: OptionalName = ""
    affected_rows: Count | None = None
    loaded_at: OptionalTime = Field(None, description="For a check of freshness: when data last arrived.")
    suite: OptionalName = ""

    def asset_key(self) -> AssetKey:
        name = fitted_name(test_case_name(self.table, self.column, self.test))
        return AssetKey(name, self.source, AssetType.TEST_CASE, self.environment)


class SuiteRun(CheckReport):
    type: Literal["suite_run"] = "suite_run"
    suite: Name
    status: Annotated[CheckStatus, BeforeValidator(_status)] = Field(
        CheckStatus.SUCCESS, description="By default it follows from the counts."
    )
    passed: Count | None = None
    failed: Count | None = None
    aborted: Count | None = None
    skipped: Count | None = None

    @model_validator(mode="after")
    def _status_from_counts(self) -> Self:
        if "status" not in self.model_fields_set:
            if self.passed is None and self.failed is None and self.aborted is None:
                raise ValueError("give `status`, or the counts `passed`, `failed` and `aborted`")
            if self.failed or self.aborted:
                self.status = CheckStatus.FAILED if self.failed else CheckStatus.ABORTED
        return self

    def asset_key(self) -> AssetKey:
        return AssetKey(self.suite, self.source, AssetType.TEST_SUITE, self.environment)


class ContractStatus(CheckReport):
    type: Literal["contract_status"] = "contract_status"
    contract: Name

    def asset_key(self) -> AssetKey:
        return AssetKey(self.contract, self.source, AssetType.DATA_CONTRACT, self.environment)


class Column(BaseModel):
    name: Name
    type: LongName = ""  # a nested type can be long
    nullable: bool | None = None


class Snapshot(EventReportBase):
    type: Literal["schema"] = "schema"
    table: OptionalName = ""
    topic: OptionalName = ""
    container: OptionalName = ""
    columns: Annotated[list[Column], Field(max_length=MAX_COLUMNS, fail_fast=True), HALF_COUNTED]
    producer: OptionalName = Field("", description="Sets apart snapshots of one source that do not compare.")
    dropped: bool | None = Field(None, description="With no columns: the asset no longer exists.")

    @model_validator(mode="after")
    def _names_one_asset(self) -> Self:
        if sum(map(bool, (self.table, self.topic, self.container))) != 1:
            raise ValueError("give exactly one of `table`, `topic` and `container`")
        if self.dropped and self.columns:
            raise ValueError("what was dropped has no columns")
        return self

    def asset_key(self) -> AssetKey:
        kind = AssetType.TABLE if self.table else AssetType.TOPIC if self.topic else AssetType.CONTAINER
        return AssetKey(self.table or self.topic or self.container, self.source, kind, self.environment)


class TableMetrics(EventReportBase):
    type: Literal["table_metrics"] = "table_metrics"
    table: Name
    row_count: Count | None = Field(None, description="How many rows the table holds.")
    rows_written: Count | None = Field(None, description="How many rows this load wrote.")
    loaded_at: OptionalTime = Field(None, description="When the table was last loaded.")
    observed: bool | None = Field(
        None,
        description="The reporter looks at the table and does not load it, so its silence means nothing.",
    )
    column_count: Count | None = None
    size_bytes: Count | None = None
    metrics: Annotated[dict[Name, FiniteFloat], Field(max_length=MAX_METRICS, fail_fast=True)] = {}

    def asset_key(self) -> AssetKey:
        return AssetKey(self.table, self.source, AssetType.TABLE, self.environment)


class TableBuild(TableMetrics):
    """For a tool that reports each table that it builds, which would flood a rule for metric updates."""

    type: Literal["table_build"] = "table_build"  # type: ignore[assignment]


class AssetReport(EventReportBase):
    """Describes an asset, and is stored as no event."""

    type: Literal["asset"] = "asset"
    name: Name
    asset_type: AssetType = AssetType.TABLE
    owner_aliases: (
        Annotated[dict[Name, Labels], Field(max_length=MAX_LABELS, fail_fast=True), COUNTED] | None
    ) = Field(
        None, description="Other names of some `owners`. The first that a team has makes it an owner too."
    )

    def asset_key(self) -> AssetKey:
        return AssetKey(self.name, self.source, self.asset_type, self.environment)


_BY_TYPE: dict[str, type[EventReportBase]] = {
    model.model_fields["type"].default: model
    for model in (TestResult, SuiteRun, Snapshot, TableMetrics, TableBuild, ContractStatus, AssetReport)
}


class _Typed(BaseModel):
    type: Annotated[str, BeforeValidator(one_of(dict.fromkeys(_BY_TYPE, "")))]


def _of_its_type(item: Any, _: Any) -> EventReportBase:
    """A tagged union would put the tag in the name of every bad field."""
    if not isinstance(item, dict):
        raise ValueError("expected an object")
    if None in item.values():
        item = {name: value for name, value in item.items() if value is not None}
    if isinstance(kind := item.get("type"), str) and kind in _BY_TYPE:
        return _BY_TYPE[kind].model_validate(item)
    kind = _Typed.model_validate(item).type
    return _BY_TYPE[kind].model_validate({**item, "type": kind})


EventReport = TestResult | SuiteRun | Snapshot | TableMetrics | TableBuild | ContractStatus | AssetReport
AnyEventReport = Annotated[EventReport, WrapValidator(_of_its_type)]
EVENT_REPORTS = TypeAdapter(list[AnyEventReport])
