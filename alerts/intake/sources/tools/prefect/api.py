import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import AliasPath, BaseModel, Field

from alerts.common.fields import OptionalTime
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
)
from channels.provider import Secret

_CLOUD = re.compile(r"https://api\.prefect\.cloud/api/accounts/([^/]+)/workspaces/([^/]+)")
T = TypeVar("T", bound=BaseModel)


class PrefectSettings(OrchestratorSettings):
    url: Address = Field(title="API URL", description="Such as https://prefect.example.com/api.")
    api_key: Token = Field("", title="API key", description="For Prefect Cloud.")
    login: Secret[str] = Field(
        "", title="Login", description="For a server that asks for one, as user:password."
    )
    link_url: LinkAddress = None

    def login_headers(self) -> dict[str, str]:
        return bearer(self.api_key) or basic(self.login)


class FlowRun(BaseModel):
    id: str
    name: str = ""
    flow_id: str
    deployment_id: str | None = None
    parent_task_run_id: str | None = None
    state_type: str | None = None
    state_name: str | None = None
    message: str | None = Field(None, validation_alias=AliasPath("state", "message"))
    start_time: OptionalTime = None
    end_time: OptionalTime = None

    @property
    def is_part_of_another(self) -> bool:
        """A subflow that its parent calls like a task. Its failure is the parent's to retry or to raise."""
        return bool(self.parent_task_run_id and not self.deployment_id)


class Named(BaseModel):
    id: str
    name: str


class PrefectSchedule(BaseModel):
    cron: str = ""
    day_or: bool = True
    interval: float | str | None = None  # in seconds; a text for months and other calendar periods
    timezone: str | None = None


class DeploymentSchedule(BaseModel):
    schedule: PrefectSchedule
    active: bool = True


class Deployment(Named):
    flow_id: str
    description: str | None = None
    paused: bool = False
    schedules: list[DeploymentSchedule] = []
    tags: list[str] = []
    labels: dict[str, Any] | None = None


ResourceLabels = dict[str, str | list[str]]


class PrefectTrigger(BaseModel):
    expect: list[str] = []
    match_related: ResourceLabels | list[ResourceLabels] = {}
    triggers: list["PrefectTrigger"] = []  # of a compound one


class PrefectAction(BaseModel):
    type: str
    deployment_id: str | None = None


class Automation(BaseModel):
    id: str
    enabled: bool = True
    trigger: PrefectTrigger
    actions: list[PrefectAction] = []


class CsrfToken(BaseModel):
    token: Token


class PrefectApi(Api):
    """No request names a limit: the server refuses one above its own, and uses that by default."""

    settings: PrefectSettings

    def __init__(self, settings: PrefectSettings) -> None:
        # People also paste the address of the web pages.
        has_prefix = re.search(r"[^/]/api(/|$)", settings.url)
        super().__init__("Prefect", settings, settings.url if has_prefix else f"{settings.url}/api")
        self._names: dict[str, str] = {}

    def renew(self, refusal: RefusedError) -> bool:
        """With CSRF protection on, every POST needs a token, even one that only reads."""
        if refusal.status != 403:
            return False
        client = str(uuid4())  # a new token replaces the client's last, which another poll may be using
        try:
            reply = self.send_once("GET", "/csrf-token", {"client": client})
        except RefusedError:  # it is off, so the refusal has another cause
            return False
        self.headers = {
            "Prefect-Csrf-Client": client,
            "Prefect-Csrf-Token": self.parse(CsrfToken, reply).token,
        }
        return True

    def deployments(self) -> dict[str, Deployment]:
        """By workflow name."""
        found: dict[str, Deployment] = {}
        for page in self._listed(Items[Deployment], "deployments"):
            self._learn_names("flows", {deployment.flow_id for deployment in page})
            self._names |= {deployment.id: deployment.name for deployment in page}
            found |= {self._workflow(d.flow_id, d.id): d for d in page if d.flow_id in self._names}
        return found

    def automations(self) -> list[Automation]:
        return [automation for page in self._listed(Items[Automation], "automations") for automation in page]

    def runs_in(self, state_types: Sequence[str]) -> Iterator[list[FlowRun]]:
        def fetch(offset: int) -> tuple[Items[FlowRun], int]:
            runs = self._runs({"state": {"type": {"any_": state_types}}}, "ID_DESC", offset)
            return runs, offset + len(runs.given)

        return pages(fetch, 0)

    def runs_ended_since(self, since: datetime) -> Iterator[list[FlowRun]]:
        """Paged by time, because a retry takes a run out of this list and would shift every offset."""

        def fetch(cursor: tuple[datetime | None, int]) -> tuple[Items[FlowRun], tuple[datetime | None, int]]:
            before, seen = cursor
            runs = self._runs({"end_time": {"after_": since, "before_": before}}, "END_TIME_DESC", seen)
            ends = [run.end_time for run in runs if run.end_time]
            if not ends or ends[-1] == before:
                return runs, (before, seen + len(runs.given))
            return runs, (ends[-1], ends.count(ends[-1]))

        return pages(fetch, (None, 0))

    def workflow_names(self, runs: Collection[FlowRun]) -> dict[str, str]:
        """By run, `flow` or `flow/deployment`. One deployment's success is not another's."""
        self._learn_names("flows", {run.flow_id for run in runs})
        self._learn_names("deployments", {run.deployment_id for run in runs if run.deployment_id})
        return {
            run.id: self._workflow(run.flow_id, run.deployment_id)
            for run in runs
            if run.flow_id in self._names  # or it was deleted just now
        }

    def link_to(self, run: FlowRun) -> str:
        return f"{self._pages_address()}/runs/flow-run/{segment(run.id)}"

    def link_to_deployment(self, deployment: Deployment) -> str:
        return f"{self._pages_address()}/deployments/deployment/{segment(deployment.id)}"

    def _workflow(self, *ids: str | None) -> str:
        return "/".join(self._names[pk] for pk in ids if pk in self._names)

    def _listed(self, shape: type[Items[T]], kind: str) -> Iterator[list[T]]:
        def fetch(offset: int) -> tuple[Items[T], int]:
            items = self.post(shape, f"/{kind}/filter", {"sort": "CREATED_DESC", "offset": offset})
            return items, offset + len(items.given)

        return pages(fetch, 0)

    def _pages_address(self) -> str:
        cloud = _CLOUD.fullmatch(self.url)
        address = cloud.expand(r"https://app.prefect.cloud/account/\1/workspace/\2") if cloud else self.url
        return self.settings.link_url or address.removesuffix("/api")

    def _runs(self, condition: dict[str, Any], sort: str, offset: int) -> Items[FlowRun]:
        return self.post(
            Items[FlowRun], "/flow_runs/filter", {"flow_runs": condition, "sort": sort, "offset": offset}
        )

    def _learn_names(self, kind: str, ids: set[str]) -> None:
        if unknown := sorted(ids - self._names.keys()):
            found = self.post(Items[Named], f"/{kind}/filter", {kind: {"id": {"any_": unknown}}})
            self._names |= {item.id: item.name for item in found}
