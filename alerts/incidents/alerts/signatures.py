"""What makes two alerts of one problem the same error."""

from hashlib import sha256

from alerts.common.signature import error_signature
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
