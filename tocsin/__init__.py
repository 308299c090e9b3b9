"""Report Python jobs to Tocsin, with `@tocsin.monitor("load_orders")` or the same in a `with`."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from config.client.monitoring import monitor

__all__ = ["monitor"]


def __getattr__(name: str) -> Any:
    # Loaded late, because the client's commands are in this package too and must start quickly.
    if name != "monitor":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        from config.client.monitoring import monitor
    except ModuleNotFoundError as error:  # only the client that is installed apart has names of its own
        raise ImportError(
            "This job has a `config` of its own, which hides the Tocsin server's. "
            "Install the client, from the Connect page, in the job's own environment."
        ) from error
    return monitor
