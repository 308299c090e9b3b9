"""What makes two alerts of one problem the same error."""

from collections.abc import Collection
from hashlib import sha256

from alerts.common.signature import error_pattern, error_signature
from alerts.incidents.alerts.models import Kind


def signature_of(kind: str, key: str, title: str, summary: str) -> str:
    if kind == Kind.SCHEMA_DRIFT:  # no change of a schema repeats another
        return sha256(key.encode()).hexdigest()[:16]
    if kind == Kind.BUILD_FAILED:  # its other line names what was skipped
        return error_signature(summary.partition("\n")[0])
    if kind == Kind.BUILD_SKIPPED:  # whatever stopped it
        return error_signature(kind)
    # The summary of any other alert quotes measurements, which always differ.
    return error_signature(summary if kind == Kind.RUN_FAILED else title)


def signature_of_run(summary: str, failed_steps: Collection[str]) -> str:
    """The summary names only one step, and another that breaks beside it is a different error."""
    signature = error_signature(summary)
    if len(failed_steps) < 2:
        return signature
    names = sorted(set(map(error_pattern, failed_steps)))
    return sha256("\n".join([signature, *names]).encode(errors="replace")).hexdigest()[:16]
