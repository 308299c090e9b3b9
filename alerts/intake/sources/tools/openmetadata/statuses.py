"""The two kinds of status, which spell everything differently. All their times are Unix milliseconds."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from alerts.common.lengths import MAX_RUN_ID
from alerts.facts.catalog.identity import fitted_name
from alerts.facts.workflows.models import ALERTING, UNDER_WAY, RunStatus

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LATEST = 7_000_000_000_000  # in the year 2191
# One failure may be written twice, each time with a new end: by the job, and then by Airflow's callback.
_REWRITTEN_WITHIN = timedelta(minutes=2)
_INGESTION_STATES = {
    "queued": RunStatus.PENDING,
    "running": RunStatus.RUNNING,
    "success": RunStatus.SUCCESSFUL,
    "failed": RunStatus.FAILED,
    "partialSuccess": RunStatus.PARTIAL_SUCCESS,
    "stopped": RunStatus.ABORTED,
}
_PIPELINE_STATES = {
    "Pending": RunStatus.PENDING,  # which also covers running
    "Successful": RunStatus.SUCCESSFUL,
    "Failed": RunStatus.FAILED,
    "Skipped": RunStatus.SKIPPED,
}


def milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)


def _moment(value: Any) -> datetime | None:
    is_time = isinstance(value, int | float) and 0 < value < _LATEST
    return _EPOCH + timedelta(milliseconds=value) if is_time else None


Moment = Annotated[datetime | None, BeforeValidator(_moment)]


class CatalogObject(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class CatalogEntity(BaseModel):
    name: str = Field(validation_alias="fullyQualifiedName")
    latest: int | None = Field(None, validation_alias=AliasPath("pipelineStatus", "timestamp"))


class StepFailure(CatalogObject):
    name: str | None = None
    error: str | None = None


class IngestionStep(CatalogObject):
    name: str = ""
    errors: int | None = None
    failures: list[StepFailure] | None = None  # a sample


class IngestionStatus(CatalogObject):
    run_id: str | None = None
    pipeline_state: str | None = None
    start_date: Moment = None
    end_date: Moment = None
    filed_at: Moment = Field(None, alias="timestamp")
    steps: list[IngestionStep] | None = Field(None, alias="status")

    @property
    def identity(self) -> str:
        return fitted_name(self.run_id or "", MAX_RUN_ID)

    @property
    def run_status(self) -> RunStatus | None:
        return _INGESTION_STATES.get(self.pipeline_state or "") if self.run_id else None

    @property
    def ended_at(self) -> datetime | None:
        return self.end_date

    @property
    def busy_at(self) -> datetime | None:
        """A run that is started again keeps its id and its start, so only its end says anything."""
        return self.end_date - _REWRITTEN_WITHIN if self.end_date else None

    def details(self) -> dict[str, Any]:
        lines = []
        for step in self.steps or ():
            if failures := step.errors or len(step.failures or ()):
                lines.append(f"{step.name}: {failures:,} failed")
                lines += [f"{failure.name}: {failure.error}" for failure in (step.failures or ())[:10]]
        return {
            "started_at": self.start_date,
            "error": "\n".join(lines) if self.run_status in ALERTING else "",
        }


class TaskStatus(CatalogObject):
    name: str = ""
    execution_status: str | None = None
    start_time: Moment = None
    end_time: Moment = None


class PipelineStatus(CatalogObject):
    timestamp: int  # it may be a logical date
    execution_id: str | None = None
    execution_status: str | None = None
    end_time: Moment = None
    task_status: list[TaskStatus] | None = None
    message: str | None = Field(None, validation_alias=AliasPath("error", "errorMessage"))

    @property
    def identity(self) -> str:
        return str(self.timestamp)

    @property
    def run_status(self) -> RunStatus | None:
        status = _PIPELINE_STATES.get(self.execution_status or "")
        return RunStatus.RUNNING if status == RunStatus.PENDING and self._started_at else status

    @property
    def filed_at(self) -> datetime | None:
        return _moment(self.timestamp)

    @property
    def ended_at(self) -> datetime | None:
        """Not before its last task began, or that task's end, written later, would look like a rerun."""
        ends = [task.end_time for task in self.task_status or () if task.end_time]
        return self.end_time or (max(ends + self._starts) if ends else None)

    @property
    def busy_at(self) -> datetime | None:
        """A run that is started again keeps its timestamp, and the tasks that ran again have new starts."""
        end = self.ended_at
        return max(self._starts, default=end - _REWRITTEN_WITHIN if end else None)

    @property
    def _started_at(self) -> datetime | None:
        return min(self._starts, default=None)

    @property
    def _starts(self) -> list[datetime]:
        return [task.start_time for task in self.task_status or () if task.start_time]

    def details(self) -> dict[str, Any]:
        failed = ", ".join(task.name for task in self.task_status or () if task.execution_status == "Failed")
        error = "\n".join(filter(None, [self.message, failed and f"Failed tasks: {failed}"]))
        return {
            "metadata_id": fitted_name(self.execution_id or ""),
            "started_at": self._started_at,
            "error": error if self.run_status in ALERTING else "",
        }


Status = IngestionStatus | PipelineStatus


def newest_of_each(statuses: Iterable[Status]) -> list[Status]:
    """Rows that share an identity are one run. Taking each in turn would be a new attempt in every poll."""
    return list({run.identity: run for run in sorted(statuses, key=_progress)}.values())


def _progress(run: Status) -> tuple[datetime, bool, str]:
    moments = filter(None, [run.ended_at, run.busy_at])
    return max(moments, default=_EPOCH), run.run_status not in UNDER_WAY, run.run_status or ""
