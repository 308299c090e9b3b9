"""When tables were loaded, from the server's counters. An estimate moves only when a table is analysed."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

Counters = Mapping[str, int]  # rows inserted or updated, by the oid of a table and of each of its parts
_MISSED_POLLS = 3


def loads_since(
    notes: dict[str, Any], counted: Mapping[str, Counters], now: datetime
) -> dict[str, dict[str, Any]]:
    """By table, the fields for its report. `notes` are from the last poll, and are brought up to date."""
    before, loaded = notes.get("counters"), notes.get("loaded", {})
    gap = now.timestamp() - notes.get("polled_at", now.timestamp())
    # After missed polls, the rows written since may belong to several loads, so they are not counted.
    is_one_load = gap <= _MISSED_POLLS * (notes.get("gap") or gap)
    loads: dict[str, dict[str, Any]] = {}
    for name, counters in counted.items():
        if before is not None and (written := _written(before.get(name, {}), counters)):
            loads[name] = {"loaded_at": now.isoformat(), "rows_written": written if is_one_load else None}
        elif name in loaded:
            loads[name] = {"loaded_at": loaded[name]}
    loaded = {name: load["loaded_at"] for name, load in loads.items()}
    notes.update(counters=dict(counted), loaded=loaded, polled_at=now.timestamp(), gap=gap)
    return loads


def _written(before: Counters, after: Counters) -> int:
    """A counter starts again when its table is made anew, and when the server's statistics are reset."""
    return sum(
        count - earlier if count >= (earlier := before.get(oid, 0)) else count for oid, count in after.items()
    )
