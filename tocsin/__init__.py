"""Report Python jobs to Tocsin, with `@tocsin.monitor("load_orders")` or the same in a `with`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from config.client.monitoring import monitor

__all__ = ["monitor"]


def __getattr__(name: str) -> Any:
    # Loaded late, because the client's commands are in this package too and must start quickly.
    if name != "monitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from config.client.monitoring import monitor

    return monitor
