"""The parts of the API that we read, and where Airflow 2 and 3 differ."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any, Generic, TypeVar

from pydantic import AliasChoices, BaseModel, Field

from alerts.common.fields import OptionalTime
from alerts.intake.sources.web import (
    Address,
    Api,
    LinkAddress,
    RefusedError,
    Token,
    WebSettings,
    basic,
    bearer,
    pages,
    segment,
)
from channels.provider import Secret

PAGE_SIZE = 100
T = TypeVar("T")


class AirflowSettings(WebSettings):
    url: Address = Field(title="URL", description="Such as https://airflow.example.com.")
    username: str = Field("", title="User name")
    password: Secret[str] = Field("", title="Password")
    token: Token = Field("", title="API token", description="In place of a login, for hosts that issue one.")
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
    logical_date: OptionalTime = None
    partition_key: str | None = None  # from 3.2


class AirflowTask(OfRun):
    task_id: str
    map_index: int = -1
    try_number: int = 1


class Listing(BaseModel, Generic[T]):
    items: list[T] = Field(validation_alias=AliasChoices("dag_runs", "task_instances"))
    total_entries: int


class AirflowSession(BaseModel):
    access_token: Token


class AirflowApi(Api):
    settings: AirflowSettings

    def __init__(self, settings: AirflowSettings) -> None:
        """Signs in. Each poll does, so that no token can expire and an upgrade needs no change here."""
        super().__init__("Airflow", settings)
        self.major = self._major_version()
        if self.major == 3 and settings.username and not settings.token:
            login = {"username": settings.username, "password": settings.password}
            token = self.post(AirflowSession, "/auth/token", login).access_token
            self.settings = settings.model_copy(update={"token": token})  # so that it counts as a secret
        self.url += f"/api/v{self.major - 1}"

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
        address = self.settings.link_url or self.settings.url
        return f"{address}/dags/{segment(run.dag_id)}/{page}{segment(run.dag_run_id)}"

    def _failed_tasks(self, run_path: str, **query: Any) -> list[AirflowTask]:
        found = self._pages(Listing[AirflowTask], f"{run_path}/taskInstances", state="failed", **query)
        return [task for page in found for task in page]

    def _pages(self, shape: type[Listing[T]], path: str, **query: Any) -> Iterator[list[T]]:
        def fetch(offset: int) -> tuple[list[T], int | None]:
            page = self.get(shape, path, limit=PAGE_SIZE, offset=offset, **query)
            offset += len(page.items)  # the server may allow fewer than we asked for
            return page.items, offset if offset < page.total_entries else None

        return pages(fetch, 0)

    def _major_version(self) -> int:
        try:
            self.send("GET", "/api/v2/version")
        except RefusedError as refusal:
            if refusal.status != 404:
                raise
            return 2
        return 3
