"""What follows the token in a ping's address: read from a request, and written for a page."""

import re
from typing import Annotated, NamedTuple
from urllib.parse import quote, urlencode
from uuid import UUID

from django.conf import settings
from pydantic import BaseModel, BeforeValidator

from alerts.common.environments import PRODUCTION, Environment
from alerts.common.fields import Name, Source
from alerts.facts.catalog.models import Asset
from alerts.intake.pings.pairing import Signal

HIGHEST_EXIT_STATUS = 255
_SUFFIX = re.compile(r"(?:^|/)(start|fail|log|[0-9]+)/?\Z")
_EMPTY_IS_NONE = BeforeValidator(lambda value: value or None)  # an unset variable must not cost the ping


class PingPath(NamedTuple):
    workflow: str
    signal: Signal
    exit_status: int | None = None

    @property
    def may_be_a_slip(self) -> bool:
        """Such as `backup/failed`, or `backup/$STATUS` with no status. As a new name, it would succeed."""
        return "/" in self.workflow


class PingQuery(BaseModel):
    workflow: Name
    source: Source = "default"
    environment: Environment = PRODUCTION
    rid: Annotated[UUID | None, _EMPTY_IS_NONE] = None
    create: Annotated[bool | None, _EMPTY_IS_NONE] = None


def read_path(path: str) -> PingPath:
    """Raises ValueError for an exit status that no process has."""
    if not (found := _SUFFIX.search(path)):
        return PingPath(path, Signal.SUCCESS)
    workflow, suffix = path[: found.start()], found[1]
    if not suffix.isdigit():
        return PingPath(workflow, Signal(suffix))
    if len(suffix) > 3 or (status := int(suffix)) > HIGHEST_EXIT_STATUS:
        raise ValueError(f"an exit status is at most {HIGHEST_EXIT_STATUS}")
    return PingPath(workflow, Signal.FAIL if status else Signal.SUCCESS, status)


def ping_url(workflow: Asset, token: str) -> str:
    """The address of a success."""
    suffix = "/0" if _SUFFIX.search(workflow.name) else ""
    query = {
        "source": "" if workflow.source == "default" else workflow.source,
        "environment": "" if workflow.environment == PRODUCTION else workflow.environment,
    }
    given = urlencode({key: value for key, value in query.items() if value})
    return f"{settings.BASE_URL}/ping/{token}/{quote(workflow.name)}{suffix}{'?' * bool(given)}{given}"
