"""The parts of Dagster's GraphQL answers that we read."""

from pydantic import AliasPath, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from alerts.common.fields import OptionalTime
from alerts.intake.sources.jobs import name_of
from alerts.intake.sources.odd_items import Items


def is_hidden(job_name: str) -> bool:
    """Dagster makes such jobs for assets that are materialised outside any of the user's."""
    return job_name.startswith("__")


class DagsterObject(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class DagsterTag(DagsterObject):
    key: str
    value: str


class DagsterAssetKey(DagsterObject):
    path: list[str]

    @property
    def name(self) -> str:
        return name_of(".".join(self.path))


class DagsterOwner(DagsterObject):
    email: str = ""
    team: str = ""


class Described(DagsterObject):
    description: str | None = None
    owners: list[DagsterOwner] = []
    tags: list[DagsterTag] = []


class DagsterJob(Described):
    name: str


class DagsterSchedule(Described):
    name: str
    job_name: str = Field(alias="pipelineName")
    cron_schedule: str
    execution_timezone: str | None = None
    status: str = Field(validation_alias=AliasPath("scheduleState", "status"))


class AssetNode(Described):
    asset_key: DagsterAssetKey
    dependency_keys: list[DagsterAssetKey] = []
    job_names: list[str] = []
    is_materializable: bool = True


class DagsterRepository(DagsterObject):
    pipelines: Items[DagsterJob]
    schedules: Items[DagsterSchedule]
    asset_nodes: Items[AssetNode]


class CodeLocation(DagsterObject):
    kind: str = Field(alias="__typename")
    repositories: list[DagsterRepository] = []

    @property
    def is_loaded(self) -> bool:
        return self.kind == "RepositoryLocation"


class LocationEntry(DagsterObject):
    name: str
    location: CodeLocation | None = Field(None, alias="locationOrLoadError")


class Materialization(DagsterObject):
    asset_key: DagsterAssetKey | None = None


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
    asset_materializations: list[Materialization] = []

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
    kind: str = Field(alias="__typename")
    asset_key: DagsterAssetKey | None = None
    step_key: str | None = None
    message: str = ""
    error: DagsterError | None = None


class Found(DagsterObject):
    kind: str = Field(alias="__typename")
    message: str = ""
    count: int | None = None
    results: Items[DagsterRun] = Items()
    events: Items[DagsterEvent] = Items()
    location_entries: list[LocationEntry] = []
    cursor: str = ""
    has_more: bool = False


class DagsterAnswer(BaseModel):
    nodes: list[AssetNode] | None = Field(None, validation_alias=AliasPath("data", "assetNodes"))
    found: Found | None = Field(None, validation_alias=AliasPath("data", "found"))
    error: str = Field("it gave no data", validation_alias=AliasPath("errors", 0, "message"))
