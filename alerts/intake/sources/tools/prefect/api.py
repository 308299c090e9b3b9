import re
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from pydantic import AliasPath, BaseModel, Field

from alerts.common.fields import OptionalTime
from alerts.intake.sources.web import (
    Address,
    Api,
    LinkAddress,
    Token,
    WebSettings,
    basic,
    bearer,
    pages,
    segment,
)
from channels.provider import Secret

_CLOUD = re.compile(r"https://api\.prefect\.cloud/api/accounts/([^/]+)/workspaces/([^/]+)")


class PrefectSettings(WebSettings):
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


class PrefectApi(Api):
    """No request names a limit: the server refuses one above its own, and uses that by default."""

    settings: PrefectSettings

    def __init__(self, settings: PrefectSettings) -> None:
        # People also paste the address of the web pages.
        has_prefix = re.search(r"[^/]/api(/|$)", settings.url)
        super().__init__("Prefect", settings, settings.url if has_prefix else f"{settings.url}/api")
        self._names: dict[str, str] = {}

    def runs_in(self, state_types: Sequence[str]) -> Iterator[list[FlowRun]]:
        def fetch(offset: int) -> tuple[list[FlowRun], int]:
            runs = self._runs({"state": {"type": {"any_": state_types}}}, "ID_DESC", offset)
            return runs, offset + len(runs)

        return pages(fetch, 0)

    def runs_ended_since(self, since: datetime) -> Iterator[list[FlowRun]]:
        """Paged by time, because a retry takes a run out of this list and would shift every offset."""

        def fetch(cursor: tuple[datetime | None, int]) -> tuple[list[FlowRun], tuple[datetime | None, int]]:
            before, seen = cursor
            runs = self._runs({"end_time": {"after_": since, "before_": before}}, "END_TIME_DESC", seen)
            oldest = runs[-1].end_time if runs else None
            return runs, (
                oldest,
                sum(run.end_time == oldest for run in runs) + (seen if oldest == before else 0),
            )

        return pages(fetch, (None, 0))

    def workflow_names(self, runs: Collection[FlowRun]) -> dict[str, str]:
        """By run, `flow` or `flow/deployment`. One deployment's success is not another's."""
        self._learn_names("flows", {run.flow_id for run in runs})
        self._learn_names("deployments", {run.deployment_id for run in runs if run.deployment_id})
        return {
            run.id: "/".join(self._names[pk] for pk in (run.flow_id, run.deployment_id) if pk in self._names)
            for run in runs
            if run.flow_id in self._names  # or it was deleted just now
        }

    def link_to(self, run: FlowRun) -> str:
        cloud = _CLOUD.fullmatch(self.url)
        address = cloud.expand(r"https://app.prefect.cloud/account/\1/workspace/\2") if cloud else self.url
        return f"{self.settings.link_url or address.removesuffix('/api')}/runs/flow-run/{segment(run.id)}"

    def _runs(self, condition: dict[str, Any], sort: str, offset: int) -> list[FlowRun]:
        return self.post(
            list[FlowRun], "/flow_runs/filter", {"flow_runs": condition, "sort": sort, "offset": offset}
        )

    def _learn_names(self, kind: str, ids: set[str]) -> None:
        if unknown := sorted(ids - self._names.keys()):
            found = self.post(list[Named], f"/{kind}/filter", {kind: {"id": {"any_": unknown}}})
            self._names |= {item.id: item.name for item in found}
