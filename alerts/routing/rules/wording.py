"""A rule and its parts in words."""

from collections.abc import Iterable, Sequence

from alerts.routing.rules.spec import Destination, Filter, Parts, Trigger
from alerts.routing.rules.trigger_inputs import TriggerInput
from alerts.routing.rules.vocabulary import FAILED_ONLY, FILTERS, INTERNAL, OF_ASSETS, SOURCES, TRIGGERS
from channels.models import Channel

_MOST_LISTED = 8


def listed(words: Iterable[str], last: str = "or") -> str:
    *rest, final = shown = list(words) or [""]
    if len(shown) > _MOST_LISTED:
        rest, final = shown[: _MOST_LISTED - 1], f"{len(shown) - _MOST_LISTED + 1:,} more"
    return f"{', '.join(rest)} {last} {final}" if rest else final


def user_label(email: str, name: str) -> str:
    return f"{name} ({email})" if name else email


def channel_label(channel: Channel) -> str:
    return f"{channel.name} ({channel.provider.label}{'' if channel.active else ', inactive'})"


def sources(parts: Parts) -> str:
    return listed(SOURCES[source] for source in parts.sources)


def condition(part: Filter) -> str:
    label = FILTERS[part.by].label.lower()
    return f"{label} is {listed(part.values)}" if part.values else label


def triggers(parts: Sequence[Trigger]) -> str:
    return listed(_trigger(part.on, part.values, "or") for part in parts)


def trigger_input(what: TriggerInput) -> str:
    if not what.trigger:
        return "an alert of another kind"
    values = what.values - {"failed" if "aborted" in what.values else FAILED_ONLY}
    return _trigger(what.trigger, sorted(values), "and")


def _trigger(on: str, values: Sequence[str], last: str) -> str:
    term = TRIGGERS[on]
    labels = listed((term.values.get(value, value.capitalize()) for value in values), last)
    return f"{term.label} ({labels})" if labels else term.label


def on_call(rotation: str, *, is_next: bool = False) -> str:
    return f"whoever is {'next ' * is_next}on call for {rotation}"


def destination(part: Destination) -> str:
    if part.channel:
        return part.channel + (f" ({listed(part.recipients, 'and')})" if part.recipients else "")
    if part.rotation:
        return on_call(part.rotation, is_next=not part.on_call)
    if part.teams:
        return f"the team{'s' * (len(part.teams) > 1)} {listed(part.teams, 'and')}"
    if not part.internal or part.users:
        return listed(part.emails or part.users, "and")
    people = INTERNAL[part.internal].label
    if not (part.downstream and part.internal in OF_ASSETS):
        return people
    if part.downstream == "all":
        return f"{people} (also all the way downstream)"
    return f"{people} (also {part.downstream} step{'s' * (part.downstream > 1)} downstream)"


def parts(whole: Parts) -> dict[str, list[str]]:
    """Each of the four lists, a phrase for each part."""
    return {
        "sources": [SOURCES[source] for source in whole.sources],
        "filters": [f"{'Only if' if part.include else 'Unless'} {condition(part)}" for part in whole.filters],
        "triggers": [triggers([part]) for part in whole.triggers],
        "destinations": list(map(destination, whole.destinations)),
    }


def sentence(parts: Parts) -> str:
    including = " and ".join(condition(part) for part in parts.filters if part.include)
    excluding = " or ".join(condition(part) for part in parts.filters if not part.include)
    told = listed(map(destination, parts.destinations), "and")
    return (
        f"On {triggers(parts.triggers) or 'every event'} of any {sources(parts)}"
        + (f" whose {including}" if including else "")
        + (f", unless its {excluding}" if excluding else "")
        + f", notify {told or 'nobody'}."
    )
