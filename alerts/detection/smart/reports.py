"""A batch as a pipeline reports it."""

import time
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, TypeAdapter

from alerts.common.environments import PRODUCTION, Environment
from alerts.common.fields import Name, OptionalName, OptionalTime, Source
from alerts.detection.smart.detectors.engine import FURTHEST_AHEAD
from alerts.detection.smart.detectors.records import LARGEST_VALUE


def _not_far_ahead(moment: datetime | None) -> datetime | None:
    if moment and moment.timestamp() > time.time() + FURTHEST_AHEAD:
        raise ValueError("this is over a day ahead; check the reporter's clock")
    return moment


Measure = Annotated[float, Field(ge=0, le=LARGEST_VALUE, allow_inf_nan=False)] | None


class BatchReport(BaseModel):
    pipeline: Name
    entity: Name = Field(description="What identifies the table or stream within its pipeline.")
    entity_name: OptionalName = Field("", description="Shown in place of `entity`, where that is an id.")
    source: Source = "default"
    type: Literal["pipeline", "ingestion_pipeline"] = "pipeline"
    environment: Environment = PRODUCTION
    at: Annotated[OptionalTime, AfterValidator(_not_far_ahead)] = Field(
        None, description="By default, now. A repeat is recognised by its entity and this time."
    )
    rows: Measure = None
    latency_ms: Measure = None
    source_rows: Measure = None
    target_rows: Measure = None


BATCH_REPORTS = TypeAdapter(list[BatchReport])
