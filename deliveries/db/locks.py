"""The locks that order Tocsin's writes."""

from contextlib import AbstractContextManager

from deliveries.db.sql import exclusive


def alerts_lock() -> AbstractContextManager[None]:
    """Held while alerts change or are routed. Take it before the outbox's lock, never after."""
    return exclusive("alerts")
