"""Where a report comes from. Each environment has its own assets, and only production is routed unasked."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from alerts.common.fields import spelled_as_reported
from alerts.common.lengths import MAX_ENVIRONMENT
from channels.environments import PRODUCTION as PRODUCTION
from channels.environments import marked as marked

EVERY = "*"  # as a filter


def environment_named(value: Any) -> Any:
    """One spelling for each. What is not text is left for the caller to refuse."""
    name = spelled_as_reported("" if value is None else value)
    if not isinstance(name, str):
        return name
    return PRODUCTION if (name := name.casefold()) in ("", "prod", "prd", "live") else name


Environment = Annotated[
    str,
    Field(max_length=MAX_ENVIRONMENT, description="Any but `production` has its own assets and incidents."),
    BeforeValidator(environment_named),
]
