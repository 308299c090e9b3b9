"""An event, with the job and run facets that we read."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from alerts.common.budget import COUNTED
from alerts.common.environments import PRODUCTION, Environment
from alerts.common.fields import ErrorText, Link, OptionalTime, Source
from alerts.common.lengths import MAX_RUN_ID, MAX_SOURCE
from alerts.intake.backfills import LogicalDate
from alerts.intake.openlineage.dataset_spec import Dataset
from alerts.intake.openlineage.parts import Described, Entries, Maybe, NamedPart, Part, Text, fitted


class JobType(Part):
    integration: Maybe[Text] = None
    job_type: Maybe[Text] = None


class JobFacets(Described):
    job_type: Maybe[JobType] = None


class JobName(NamedPart):
    namespace: Annotated[Source, fitted(MAX_SOURCE)] = "default"


class LineageJob(JobName):
    facets: JobFacets = JobFacets()


class RunId(Part):
    run_id: Annotated[str, Field(min_length=1), fitted(MAX_RUN_ID)]


class RunName(Part):
    run: RunId
    job: JobName


class Parent(RunName):
    root: Maybe[RunName] = None


class ErrorMessage(Part):
    message: ErrorText = ""
    stack_trace: ErrorText = ""


class TaskInstance(Part):
    try_number: Maybe[int] = None
    map_index: Maybe[Annotated[int, Field(ge=-1, lt=2**31)]] = None
    log_url: Maybe[Link] = None


class AirflowTaskFacet(Part):
    retries: Maybe[int] = None


class AirflowDagRun(RunId):
    run_type: Maybe[Text] = None
    partition_key: Maybe[Text] = None
    logical_date: Maybe[LogicalDate] = None
    data_interval_start: Maybe[LogicalDate] = None  # Airflow 2's logical date


class AirflowFacet(Part):
    task_instance: Maybe[TaskInstance] = None
    task: Maybe[AirflowTaskFacet] = None
    dag_run: Maybe[AirflowDagRun] = None


class AirflowState(Part):
    tasks_state: Annotated[dict[Text, Maybe[Text]], Field(fail_fast=True), COUNTED] = {}


class TestExecution(NamedPart):
    status: Text
    severity: Maybe[Text] = None


class Tests(Part):
    tests: Entries[TestExecution]


class RunFacets(Part):
    parent: Maybe[Parent] = None
    parent_run: Maybe[Parent] = None  # its name in early producers
    error_message: Maybe[ErrorMessage] = None
    spark_exception: Maybe[ErrorMessage] = Field(None, alias="spark.exception")
    airflow: Maybe[AirflowFacet] = None
    airflow_dag_run: Maybe[AirflowFacet] = None
    airflow_state: Maybe[AirflowState] = None
    test: Maybe[Tests] = None


class RunOfEvent(RunId):
    facets: RunFacets = RunFacets()


class LineageEvent(Part):
    """A run event; without `run` a job event; with only `dataset` a dataset event."""

    event_time: OptionalTime = None
    event_type: Maybe[Annotated[str, BeforeValidator(lambda word: str(word).upper())]] = None
    producer: Maybe[Text] = None
    environment: Environment = PRODUCTION  # ours, and no part of the specification
    run: RunOfEvent | None = None
    job: LineageJob | None = None
    inputs: Entries[Dataset] = []
    outputs: Entries[Dataset] = []
    dataset: Dataset | None = None

    @model_validator(mode="after")
    def _a_run_has_a_job(self) -> Self:
        if self.run and not self.job:
            raise ValueError("an event with a `run` needs a `job`")
        return self

    @property
    def source(self) -> str:
        return self.job.namespace if self.job else "default"

    @property
    def job_type(self) -> str:
        return ((self.job and self.job.facets.job_type and self.job.facets.job_type.job_type) or "").upper()

    @property
    def integration(self) -> str:
        """`airflow`, `dbt`, `spark`, another name or none."""
        if self.job and self.job.facets.job_type and self.job.facets.job_type.integration:
            return self.job.facets.job_type.integration.lower()
        if self.run and (self.run.facets.airflow or self.run.facets.airflow_dag_run):
            return "airflow"
        return next((name for name in ("dbt", "spark", "airflow") if name in (self.producer or "")), "")


LINEAGE_EVENTS = TypeAdapter(list[LineageEvent])
