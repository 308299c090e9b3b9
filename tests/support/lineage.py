"""OpenLineage events in the shapes that its producers send."""

import random
from datetime import timedelta
from itertools import pairwise

from django.utils import timezone

from alerts.detection.judging import judge_backlog
from alerts.intake.openlineage.spec import LINEAGE_EVENTS
from alerts.intake.openlineage.store import store_lineage
from tests.support.factories import report_events


class JobRun:
    """One run. `kind` is an integration and a job type, such as `AIRFLOW TASK`."""

    def __init__(self, name, parent=None, kind="", *, run_id=None, names_root=True, **facets):
        self.name, self.parent, self.kind, self.facets = name, parent, kind.split(), facets
        self.run_id = run_id or (f"{parent.run_id}/{name}" if parent else name)
        self.root = parent.root if parent else self
        self.start = parent.start if parent else timezone.now() - timedelta(hours=1)
        if parent:
            self.facets["parent"] = parent.identity() | ({"root": self.root.identity()} if names_root else {})

    def identity(self):
        return {"run": {"runId": self.run_id}, "job": {"namespace": "prod", "name": self.name}}

    def event(self, event_type, second=0, error=None, *, inputs=(), outputs=(), job_facets=None, **facets):
        event = self.identity()
        if error:
            facets["errorMessage"] = {"message": error, "programmingLanguage": "python"}
        event["run"]["facets"] = self.facets | facets
        job_type = dict(zip(("integration", "jobType"), self.kind, strict=False))
        event["job"]["facets"] = {"jobType": job_type, **(job_facets or {})}
        return event | {
            "eventType": event_type,
            "eventTime": (self.start + timedelta(seconds=second)).isoformat(),
            "producer": f"https://example.com/tree/1.56.0/{''.join(self.kind[:1]).lower()}",
            "inputs": list(inputs),
            "outputs": list(outputs),
        }


def airflow_task(dag, task="load", attempt=1, retries=0, map_index=-1, **options):
    instance = {
        "try_number": attempt,
        "map_index": map_index,
        "log_url": f"https://example.com/{task}/{attempt}",
    }
    facet = {"taskInstance": instance, "task": {"retries": retries}, "dagRun": {"run_id": "scheduled__1"}}
    run_id = f"{dag.run_id}/{task}/{map_index}/{attempt}"
    return JobRun(f"{dag.name}.{task}", dag, "AIRFLOW TASK", run_id=run_id, airflow=facet, **options)


def dataset(name, namespace="postgres://db:5432", **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def emit(*events, together=False):
    """Store and judge each event by itself, as they arrive."""
    for batch in [events] if together else [[event] for event in events]:
        store_lineage(LINEAGE_EVENTS.validate_python(list(batch)))
        judge_backlog()


def spark_exception(kind, message):
    """Spark's `ErrorFacet`: Java's `getMessage()`, which may be null, and `printStackTrace()`."""
    first_line = f"{kind}: {message}" if message else kind
    trace = (
        f"{first_line}\n\tat org.apache.spark.scheduler.DAGScheduler.abortStage(DAGScheduler.scala:2791)\n"
    )
    return {"spark.exception": {"message": message, "stackTrace": trace}}


def describe_warehouse(each=60, seed=1):
    """Five layers of tables, such as `shop.core.core_7`. Each reads up to three of the layer before."""
    chance, events = random.Random(seed), []
    for above, layer in pairwise(["raw", "staging", "core", "mart", "report"]):
        for n in range(each):
            sources = {n, *chance.choices(range(each), weights=[20, *[1] * (each - 1)], k=2)}
            upstream = [f"shop.{above}.{above}_{one}" for one in sorted(sources)]
            events.append({"type": "asset", "name": f"shop.{layer}.{layer}_{n}", "upstream": upstream})
    report_events(*events)
