"""Lineage: a workflow is downstream of what its jobs read, and upstream of what they write."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from alerts.facts.catalog.describe import Description
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.reports import MAX_UPSTREAM, AssetDetails, AssetReference

Datasets = Sequence[Sequence[str]]  # each a type and a name


def links(
    workflow: AssetKey, job: str, at: datetime, inputs: Datasets, outputs: Datasets
) -> Iterator[Description]:
    teller = f"{workflow.source} {job}"
    read = [
        AssetReference.model_validate({"type": kind, "name": name})
        for kind, name in inputs[: MAX_UPSTREAM - 1]
    ]
    if read:
        yield Description(workflow, teller, at, AssetDetails(upstream=read))
    # With several outputs, nothing says which input went into which.
    writer = AssetReference.model_validate(workflow._asdict())
    details = AssetDetails(upstream=[writer, *(read if len(outputs) == 1 else ())])
    for kind, name in outputs:
        yield Description(AssetKey(name, workflow.source, kind, workflow.environment), teller, at, details)
