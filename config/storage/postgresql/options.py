"""How connections find the primary, and notice that the other end has gone without a word."""

from datetime import timedelta
from typing import Any


def connection_options(hosts: str, timeout: timedelta) -> dict[str, Any]:
    """For libpq. Without them, a process would wait for ever for an answer that was lost."""
    seconds = int(timeout.total_seconds())
    options: dict[str, Any] = {
        "connect_timeout": max(2, seconds // 3),
        "keepalives_idle": max(1, seconds // 3),
        "keepalives_interval": max(1, seconds // 6),
        "keepalives_count": 4,
        "tcp_user_timeout": seconds * 1000,
    }
    if "," in hosts:  # or the first that answers would do, even a standby
        options["target_session_attrs"] = "read-write"
    return options


def server_settings(options: dict[str, Any]) -> dict[str, str]:
    """The same for the server's end, which would keep each lost session, and its slot, for two hours."""
    kept_alive = {f"tcp_{name}": value for name, value in options.items() if name.startswith("keepalives_")}
    timed = {name: value for name, value in options.items() if name == "tcp_user_timeout"}
    return {name: str(value) for name, value in (kept_alive | timed).items()}
