"""What an event says of its datasets: names, owners, schemas, assertions and sizes."""

import re
from collections.abc import Iterator
from typing import Any

from alerts.facts.catalog.identity import fitted_name
from alerts.facts.catalog.models import AssetType
from alerts.facts.catalog.reports import MAX_LABELS, AssetDetails
from alerts.facts.events.reports import MAX_COLUMNS, MAX_METRICS
from alerts.intake.openlineage.dataset_spec import Assertion, Dataset, SchemaField
from alerts.intake.openlineage.parts import Described
from alerts.intake.openlineage.spec import LineageEvent

Report = dict[str, Any]

_STREAMS = frozenset({"kafka", "pubsub", "kinesis", "pulsar"})
_STORES = frozenset(
    {"s3", "s3a", "s3n", "gs", "abfs", "abfss", "wasb", "wasbs", "hdfs", "dbfs", "file", "sftp"}
)
_VERSION = re.compile(r"(\d{1,4})\.(\d{1,4})[\w.-]*")
_TEST_STATUS = {"pass": "success", "fail": "failed"}


def dataset_key(dataset: Dataset) -> tuple[str, str]:
    """Its type and name. A table's name leaves out the server, so that other tools mean the same table."""
    links = dataset.facets.symlinks.identifiers if dataset.facets.symlinks else ()
    if table := next((link.name for link in links if (link.type or "").upper() == "TABLE"), None):
        return AssetType.TABLE.value, table
    namespace = dataset.namespace or ""
    scheme = namespace.partition(":")[0].lower()
    if scheme in _STORES:
        path = f"{namespace.rstrip('/') if ':' in namespace else f'{scheme}://'}/{dataset.name.lstrip('/')}"
        return AssetType.CONTAINER.value, fitted_name(path)
    return (AssetType.TOPIC if scheme in _STREAMS else AssetType.TABLE).value, dataset.name


def written_by(event: LineageEvent) -> list[Dataset]:
    # For a dbt test this would be a table of failing rows, which by default does not exist.
    return [] if event.integration == "dbt" and event.job_type == "TEST" else event.outputs


def datasets_of(event: LineageEvent) -> list[Dataset]:
    return [*event.inputs, *written_by(event), *filter(None, [event.dataset])]


def details_of(facets: Described) -> AssetDetails | None:
    details: dict[str, Any] = {}
    if facets.ownership:
        names = (re.sub(r"^(user|team|group):\s*(?=\S)", "", owner.name) for owner in facets.ownership.owners)
        details["owners"] = [name for name in names if name != "airflow"][:MAX_LABELS]  # Airflow's "nobody"
    if facets.tags:
        details["tags"] = [
            tag.key if tag.value in (None, tag.key, "true") else fitted_name(f"{tag.key}:{tag.value}")
            for tag in facets.tags.tags
            if not tag.field
        ][:MAX_LABELS]
    if facets.documentation:
        details["description"] = facets.documentation.description
    return AssetDetails(**details) if details else None


def snapshot(event: LineageEvent, dataset: Dataset, is_input: bool) -> Report | None:
    """A facet that is missing or empty means not reported, and never that all columns are gone."""
    columns = list(_flattened(dataset.facets.columns.fields)) if dataset.facets.columns else []
    if not 0 < len(columns) <= MAX_COLUMNS:
        return None
    if event.integration == "dbt" and not all(column["type"] for column in columns):
        return None  # dbt had no catalog, so these are only the columns that someone documented
    is_spark_plan = event.event_type == "START" and event.integration == "spark"
    if not is_input and (is_spark_plan or event.event_type in ("FAIL", "ABORT")):
        return None  # the output was planned, but not written
    # A job may list only the columns that it reads, so each reader is compared with itself.
    reader = event.job.name if is_input and event.job else ""
    producer = f"{_VERSION.sub('', event.producer or '')} {dataset.namespace or ''} {reader}"
    kind, name = dataset_key(dataset)
    return {"type": "schema", kind: name, "columns": columns, "producer": fitted_name(producer)}


def _flattened(fields: list[SchemaField], prefix: str = "") -> Iterator[Report]:
    for field in fields:
        yield {"name": fitted_name(prefix + field.name), "type": field.type}
        yield from _flattened(field.fields, f"{prefix}{field.name}.")


def did_not_run(assertion: Assertion, event: LineageEvent) -> bool:
    """dbt-ol calls a skipped test failed. Recent versions give only a real failure a count."""
    if event.integration != "dbt" or assertion.success:
        return False
    version = _VERSION.search(event.producer or "")
    counts = version is not None and (int(version[1]), int(version[2])) >= (1, 54)
    return event.event_type == "ABORT" or (counts and assertion.actual is None)


def measurements(event: LineageEvent) -> Iterator[tuple[str, list[Report]]]:
    """Test results and metrics, by the facet that they came in."""
    has_assertions = False
    has_written = event.event_type not in ("START", "RUNNING", "FAIL", "ABORT")  # else its count is partial
    for dataset in datasets_of(event):
        kind, name = dataset_key(dataset)
        if facet := dataset.facets.data_quality_assertions:
            has_assertions = True
            ran = (assertion for assertion in facet.assertions if not did_not_run(assertion, event))
            yield f"assertions {name}", [_result(event, assertion, kind, name) for assertion in ran]
        if kind == AssetType.TABLE:
            yield from _metrics(dataset, name, has_written)
    if event.run and event.job and event.run.facets.test and not has_assertions:
        results = [
            {"type": "test_result", "test": fitted_name(f"{event.job.name}.{test.name}"), "status": status}
            | _severity(test.severity)
            for test in event.run.facets.test.tests
            if (status := _TEST_STATUS.get(test.status.lower()))
        ]
        yield "tests", results


def _result(event: LineageEvent, assertion: Assertion, kind: str, name: str) -> Report:
    test = assertion.name or assertion.assertion
    result: Report = {"type": "test_result", "test": test, "column": assertion.column, "table": name}
    if kind != AssetType.TABLE:
        result |= {
            "table": "",
            "test": fitted_name(f"{name}.{test}"),
            "upstream": [{"name": name, "type": kind}],
        }
    # Elsewhere `actual` may be a value from a row, which an alert must not carry.
    if (
        not assertion.success
        and event.integration == "dbt"
        and re.fullmatch("[0-9]{1,18}", assertion.actual or "")
    ):
        result["affected_rows"] = assertion.actual
    return result | {"status": "success" if assertion.success else "failed"} | _severity(assertion.severity)


def _severity(given: str | None) -> Report:
    return {"severity": "warning"} if (given or "").lower().startswith("warn") else {}


def _metrics(dataset: Dataset, table: str, has_written: bool) -> Iterator[tuple[str, list[Report]]]:
    about = {"type": "table_metrics", "table": table}
    if quality := dataset.facets.data_quality_metrics:
        counts = [
            (fitted_name(f"{column}.{name}"), count)
            for column, metrics in (quality.column_metrics or {}).items()
            for name, count in metrics.model_dump(exclude_none=True).items()
        ]
        sizes = {"row_count": quality.row_count, "size_bytes": quality.bytes, "observed": True}
        yield f"metrics {table}", [{**about, **sizes, "metrics": dict(counts[:MAX_METRICS])}]
    if statistics := dataset.facets.output_statistics:  # what this run wrote, and not the table's size
        given = {"rows_written": statistics.row_count, "bytes_written": statistics.size}
        loaded = {"rows_written": statistics.row_count} if has_written else {"observed": True}
        if written := {name: count for name, count in given.items() if count is not None}:
            yield f"written {table}", [{**about, "metrics": written, **loaded}]
