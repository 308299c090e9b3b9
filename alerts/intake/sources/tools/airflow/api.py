"""The parts of the API that we read, and where Airflow 2 and 3 differ."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from pydantic import AliasChoices, BaseModel, Field

from alerts.common.fields import OptionalTime
from alerts.intake.backfills import LogicalDate
from alerts.intake.sources.odd_items import Items
from alerts.intake.sources.web import (
    Address,
    Api,
    LinkAddress,
    OrchestratorSettings,
    RefusedError,
    Token,
    basic,
    bearer,
    pages,
    segment,
    suppress_refusal,
)
from channels.provider import Secret

PAGE_SIZE = 100
T = TypeVar("T", bound=BaseModel)


class AirflowSettings(OrchestratorSettings):
    url: Address = Field(title="URL", description="Such as https://airflow.example.com.")
    username: str = Field("", title="User name")
    password: Secret[str] = Field("", title="Password")
    token: Token = Field(
        "",
        title="API token",
        description="For hosts that issue one. Airflow's own last 24 hours; a login renews them.",
    )
    ignore_failed_tasks: bool = Field(
        False,
        title="Ignore failed tasks in successful runs",
        description="Otherwise such a run is a partial success, which alerts.",
    )
    link_url: LinkAddress = None

    def login_headers(self) -> dict[str, str]:
        return bearer(self.token) or basic(self.username and f"{self.username}:{self.password}")


class OfRun(BaseModel):
    dag_id: str
    dag_run_id: str  # unique only within its DAG
    start_date: OptionalTime = None
    end_date: OptionalTime = None

    @property
    def identity(self) -> tuple[str, str]:
        return self.dag_id, self.dag_run_id

    @property
    def path(self) -> str:
        return f"/dags/{segment(self.dag_id)}/dagRuns/{segment(self.dag_run_id)}"


class DagRun(OfRun):
    state: str
    run_type: str | None = None
    logical_date: LogicalDate | None = None
    partition_key: str | None = None  # from 3.2


class AirflowTask(OfRun):
    task_id: str
    map_index: int = -1
    try_number: int = 1


class OfDag(BaseModel):
    dag_id: str


class DagTag(BaseModel):
    name: str


class ScheduleInterval(BaseModel):
    kind: str = Field("", alias="__type")
    value: str = ""
    days: int | None = None
    seconds: int | None = None


class Dag(OfDag):
    description: str | None = None
    owners: list[str] = []
    tags: list[DagTag] | None = None
    is_paused: bool | None = None
    scheduling_state: str | None = None
    is_active: bool | None = None  # in Airflow 2
    is_stale: bool = False  # in Airflow 3
    has_import_errors: bool | None = None
    fileloc: str | None = None
    relative_fileloc: str | None = None
    schedule_interval: ScheduleInterval | None = None  # in Airflow 2
    timetable_summary: str | None = None  # in Airflow 3
    next_logical_date: LogicalDate | None = Field(
        None, validation_alias=AliasChoices("next_dagrun_logical_date", "next_dagrun")
    )
    next_run: LogicalDate | None = Field(  # none while it has as many runs as it may
        None, validation_alias=AliasChoices("next_dagrun_run_after", "next_dagrun_create_after")
    )

    @property
    def is_hidden(self) -> bool:
        return self.is_stale or self.is_active is False

    @property
    def files(self) -> set[str]:
        return set(filter(None, [self.fileloc, self.relative_fileloc]))

    @property
    def timetable(self) -> str:
        """As Airflow 3 writes it."""
        if not (interval := self.schedule_interval):
            return self.timetable_summary or ""
        if interval.kind == "TimeDelta":
            return str(timedelta(days=interval.days or 0, seconds=interval.seconds or 0))
        return interval.value


class DagDetails(BaseModel):
    timezone: str | None = None


class AirflowAsset(BaseModel):
    id: int
    producing_tasks: list[OfDag] = []
    consumers: list[OfDag] = Field([], validation_alias=AliasChoices("scheduled_dags", "consuming_dags"))


class BrokenFile(BaseModel):
    filename: str


class Listing(BaseModel, Generic[T]):
    items: Items[T] = Field(
        validation_alias=AliasChoices(
            "dag_runs", "task_instances", "dags", "assets", "datasets", "import_errors"
        )
    )
    total_entries: int


class AirflowSession(BaseModel):
    access_token: Token


class AirflowApi(Api):
    settings: AirflowSettings

    def __init__(self, settings: AirflowSettings) -> None:
        """Signs in. Each poll does, so that no token can expire and an upgrade needs no change here."""
        super().__init__("Airflow", settings)
        self.major = self._major_version()
        self._may_sign_in = bool(settings.username)
        if settings.username and not settings.token:
            self._sign_in()
        self.url += f"/api/v{self.major - 1}"

    def renew(self, refusal: RefusedError) -> bool:
        """A token from the settings has run out, or one of ours during a long poll."""
        if refusal.status == 401 and self.settings.token and not self.settings.username:
            advice = "Airflow's tokens last 24 hours. With a user name and password, Tocsin renews them"
            raise RefusedError(f"{refusal}. {advice}" if self.major == 3 else str(refusal), 401)
        if refusal.status in (401, 403) and self._may_sign_in and self.settings.token:
            self._may_sign_in = False
            self._sign_in()
            return True
        return False

    def dags(self) -> list[Dag]:
        """All of them, including the stale ones that Airflow hides by default."""
        hidden = {"exclude_stale" if self.major == 3 else "only_active": "false"}
        return self._all(Listing[Dag], "/dags", order_by="dag_id", **hidden)

    def assets(self) -> list[AirflowAsset]:
        return self._all(Listing[AirflowAsset], "/assets" if self.major == 3 else "/datasets", order_by="id")

    def files_with_import_errors(self) -> set[str]:
        return {error.filename for error in self._all(Listing[BrokenFile], "/importErrors")}

    def default_zone(self, dag: Dag) -> str:
        """Any DAG's details have the installation's, which Airflow 2 may write as Timezone('UTC')."""
        zone = self.get(DagDetails, f"/dags/{segment(dag.dag_id)}/details").timezone or "UTC"
        return re.sub(r"^Timezone\('(.*)'\)$", r"\1", zone)

    def count_runs(self) -> int:
        return self.get(Listing[DagRun], "/dags/~/dagRuns", limit=1).total_entries

    def runs_updated_since(self, since: datetime) -> Iterator[list[DagRun]]:
        # By id, because the scheduler keeps touching active runs, which would move them between pages.
        return self._pages(
            Listing[DagRun], "/dags/~/dagRuns", updated_at_gte=since.isoformat(), order_by="id"
        )

    def failed_tasks_since(self, since: datetime) -> list[AirflowTask]:
        return self._failed_tasks("/dags/~/dagRuns/~", end_date_gte=since.isoformat())

    def failed_tasks_of(self, run: DagRun) -> list[AirflowTask]:
        return self._failed_tasks(run.path)

    def link_to(self, run: DagRun) -> str:
        page = "runs/" if self.major == 3 else "grid?dag_run_id="
        return f"{self.link_to_dag(run.dag_id)}/{page}{segment(run.dag_run_id)}"

    def link_to_dag(self, dag_id: str) -> str:
        return f"{self.settings.link_url or self.settings.url}/dags/{segment(dag_id)}"

    def _sign_in(self) -> None:
        """Airflow 2 takes the login itself with each request."""
        self.settings = self.settings.model_copy(update={"token": ""})
        if self.major == 3:
            login = {"username": self.settings.username, "password": self.settings.password}
            token = Api(self.label, self.settings).post(AirflowSession, "/auth/token", login).access_token
            self.settings = self.settings.model_copy(update={"token": token})  # so that it counts as a secret

    def _failed_tasks(self, run_path: str, **query: Any) -> list[AirflowTask]:
        return self._all(Listing[AirflowTask], f"{run_path}/taskInstances", state="failed", **query)

    def _all(self, shape: type[Listing[T]], path: str, **query: Any) -> list[T]:
        return [item for page in self._pages(shape, path, **query) for item in page]

    def _pages(self, shape: type[Listing[T]], path: str, **query: Any) -> Iterator[list[T]]:
        def fetch(offset: int) -> tuple[Items[T], int | None]:
            page = self.get(shape, path, limit=PAGE_SIZE, offset=offset, **query)
            offset += len(page.items.given)  # the server may allow fewer than we asked for
            return page.items, offset if offset < page.total_entries else None

        return pages(fetch, 0)

    def _major_version(self) -> int:
        with suppress_refusal(404):
            self.send_once("GET", "/api/v2/version")
            return 3
        return 2
