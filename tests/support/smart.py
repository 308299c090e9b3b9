"""Feeds for the smart alerts."""

from tests.support.silence import ago, batch, feed

STALL, DRIFT = "DATA_FLOW_STALL_DETECTED", "ROW_COUNT_DRIFT_DETECTED"
DRIFTED = {"source_rows": 100, "target_rows": 90}


def flowing(entity="invoices"):
    """An entity past its grace, whose last batch is now."""
    feed(batch(entity, at=ago(minutes=30)), batch(entity))
