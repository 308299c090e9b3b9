from collections.abc import Sequence

from alerts.facts.backlog.models import Backlog
from deliveries.db.sql import insert_rows
from deliveries.wake import WakeUp

wake_up = WakeUp("tocsin.judge")


def await_judgement(kind: str, ids: Sequence[int]) -> None:
    """Call this in the transaction that stores the facts."""
    if ids:
        insert_rows(Backlog, ["kind", "ids", "size"], [(kind, ids, len(ids))], on_conflict="")
        wake_up.send()
