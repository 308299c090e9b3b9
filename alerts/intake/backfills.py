"""The partition of an Airflow run, alike whether it is polled or comes through OpenLineage."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AwareDatetime, Field

from alerts.facts.catalog.identity import fitted_name

# The date of a run's data. Unlike the time of a run, it may lie before 1970.
LogicalDate = Annotated[
    AwareDatetime, Field(gt=datetime(1000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))
]


def airflow_partition(run_type: str | None, key: str | None, logical_date: datetime | None) -> str:
    """Only a backfill's runs have one, so that a scheduled run is still recovered by the next."""
    if run_type != "backfill":
        return ""
    if key or logical_date is None:
        return fitted_name(key or "")
    return logical_date.astimezone(UTC).isoformat().removesuffix("T00:00:00+00:00")
