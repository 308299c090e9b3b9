"""Which tables have been dropped. Loaders make short-lived tables, and drop others to refill them."""

from collections.abc import Collection, Mapping

_NEW, _ESTABLISHED, _MISSING = "new", "established", "missing"


def after_poll(before: Mapping[str, str], present: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """Each table's state, and those now dropped: seen by two polls, then missed by two in a row."""
    states = {name: _ESTABLISHED if name in before else _NEW for name in present}
    absent = {name: state for name, state in before.items() if name not in states}
    states |= {name: _MISSING for name, state in absent.items() if state == _ESTABLISHED}
    return states, [name for name, state in absent.items() if state == _MISSING]
