"""dbt 2 (Fusion) writes its results under dbt 1's schema, but means other things by them."""

from alerts.intake.dbt.artifacts import Document
from alerts.intake.dbt.project import Project, kind_of
from alerts.intake.dbt.times import read_time

# What each command runs when nothing is selected.
_RUNS = {
    "build": {"model", "seed", "snapshot"},
    "run": {"model"},
    "seed": {"seed"},
    "snapshot": {"snapshot"},
    "test": {"test"},
}
_MOST_NAMED = 5


def is_fusion(document: Document) -> bool:
    major = str(document["metadata"].get("dbt_version")).partition(".")[0]
    return major.isdecimal() and int(major) >= 2


def as_dbt_1(document: Document, project: Project) -> Document:
    """The same results as dbt 1 would write them, with two keys of our own.

    `error` is a failure that is no node's. With `cut_short`, the manifest lacks what could not be parsed.
    """
    results = [_with_count(one) for one in document["results"] if not _is_skipped_ephemeral(one, project)]
    stopped = _stopped_before_running(results)
    arguments = document["args"] | _selection(document["args"]["which"], results, project, stopped)
    mended = document | {"args": arguments, "results": results, "elapsed_time": _elapsed(document)}
    mended["cut_short"] = stopped or not results
    # It lists the nodes at fault, or else all of them, as when the warehouse is out of reach.
    if stopped and len(results) > 1:
        names = [project.node(result["unique_id"]).name for result in results[:_MOST_NAMED]]
        others = f" and {len(results) - len(names):,} more" * (len(results) > len(names))
        error = f"dbt stopped before it ran any node. See its log. It lists {', '.join(names)}{others}."
        return mended | {"results": [], "error": error}
    return mended


def _is_skipped_ephemeral(result: Document, project: Project) -> bool:
    if result["status"] != "skipped" or kind_of(result["unique_id"]) != "model":
        return False
    node = project.nodes.get(result["unique_id"])
    return node.ephemeral if node else not result.get("relation_name")


def _with_count(result: Document) -> Document:
    """A test's message is only "Error" or "Warn"."""
    count = result.get("failures")
    if count and result["status"] in ("fail", "warn") and kind_of(result["unique_id"]) == "test":
        return result | {"message": f"Got {count} result{'s' * (count != 1)}"}
    return result


def _stopped_before_running(results: list[Document]) -> bool:
    return bool(results) and all(
        one["status"] == "error" and one.get("thread_id") == "main" and not one.get("execution_time")
        for one in results
    )


def _selection(command: str, results: list[Document], project: Project, stopped: bool) -> Document:
    """`args` has none, so the nodes without a result show that there was one."""
    if stopped or not results:
        return {}
    ran, kinds = {result["unique_id"] for result in results}, _RUNS.get(command, ())
    if command == "run-operation":
        return {"macro": sorted(ran)}
    left_out = (key for key, node in project.nodes.items() if key not in ran and not node.ephemeral)
    return {"selector": "selection"} if any(kind_of(key) in kinds for key in left_out) else {}


def _elapsed(document: Document) -> float:
    """`elapsed_time` is a sum over nodes, which run side by side."""
    ended_at = read_time(document["metadata"]["generated_at"])
    starts = (phase.get("started_at") for one in document["results"] for phase in one.get("timing") or ())
    return (ended_at - min([ended_at, *map(read_time, filter(None, starts))])).total_seconds()
