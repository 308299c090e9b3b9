"""What the form's template needs to draw a rule's parts, and blank rows for new ones."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from alerts.accounts.models import User
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.rules import wording
from alerts.routing.rules.models import Rule
from alerts.routing.rules.spec import MAX_DEPTH, Destination, Filter, Trigger
from alerts.routing.rules.vocabulary import FILTERS, INTERNAL, OF_ASSETS, SOURCES, TRIGGERS, Term
from alerts.web.rules.forms import DESTINATION_KINDS, ROTATION_KINDS

NEW_ROW = "__row__"  # the script puts a key of its own in its place


def form_rows(rule: Rule) -> dict[str, Any]:
    destinations = _Destinations()
    return {
        "sources": [(key, label, key in rule.sources) for key, label in SOURCES.items()],
        "filters": [
            _filter(key, part.by, part.values)
            | {"text": "\n".join(part.values), "excludes": not part.include}
            for key, part in enumerate(map(Filter.model_validate, rule.filters))
        ],
        "blank_filters": [_filter(NEW_ROW, by) for by in FILTERS],
        "triggers": [_trigger(key, list(map(Trigger.model_validate, rule.triggers))) for key in TRIGGERS],
        "destinations": [
            destinations.saved(key, part)
            for key, part in enumerate(map(Destination.model_validate, rule.destinations))
        ],
        "blank_destinations": destinations.blank(),
        "max_depth": MAX_DEPTH,
    }


def _fit(term: Term) -> dict[str, Any]:
    return {"label": term.label, "hint": term.hint, "fits": " ".join(sorted(term.sources))}


def _filter(key: int | str, by: str, chosen: Sequence[str] = ()) -> dict[str, Any]:
    choices = [(value, label, value in chosen) for value, label in FILTERS[by].values.items()]
    return {"list": "filter", "key": key, "kind": by, "text": "", "choices": choices, **_fit(FILTERS[by])}


def _sources_of(term: Term) -> str:
    if len(lacking := [label for key, label in SOURCES.items() if key not in term.sources]) == 1:
        return f"all but {lacking[0]}"
    return wording.listed((label for key, label in SOURCES.items() if key in term.sources), "and")


def _trigger(key: str, saved: Sequence[Trigger]) -> dict[str, Any]:
    term, own = TRIGGERS[key], [trigger.values for trigger in saved if trigger.on == key]
    chosen = set().union(*own) if all(own) else set()
    return _fit(term) | {
        "key": key,
        "on": bool(own),
        "applies_to": _sources_of(term),
        "choices": [(value, label, value in chosen) for value, label in term.values.items()],
    }


class _Destinations:
    def __init__(self) -> None:
        configuration = Configuration()
        self._teams = {team.name.casefold(): team for team in configuration.directory.teams}
        channels = configuration.channels_by_name.values()
        labels = {channel.name: wording.channel_label(channel) for channel in channels}
        users = User.objects.filter(is_active=True).values_list("email", "name")
        self._rota = configuration.rota
        rotations = {name: name for name in sorted(one.name for one in self._rota.rotations.values())}
        self._offered: dict[str, Mapping[str, str]] = {
            **dict.fromkeys(ROTATION_KINDS, rotations),
            "channel": {c.name: labels[c.name] for c in channels if not c.provider.needs_address},
            "mail": {c.name: labels[c.name] for c in channels if c.provider.needs_address},
            "teams": {team.name: team.name for team in self._teams.values()},
            "users": {email: wording.user_label(email, name) for email, name in users},
        }

    def blank(self) -> list[dict[str, Any]]:
        """Only the kinds that have something to pick from."""
        return [self._row(NEW_ROW, kind, ()) for kind in DESTINATION_KINDS if self._offered.get(kind, True)]

    def saved(self, key: int, part: Destination) -> dict[str, Any]:
        if part.rotation:
            name = str(self._rota.called(part.rotation) or part.rotation)
            return self._row(key, "on_call" if part.on_call else "next_on_call", [name])
        kind = part.internal or ("emails" if part.emails else "mail" if part.recipients else "channel")
        teams = [team.name if (team := self._teams.get(name.casefold())) else name for name in part.teams]
        return self._row(key, kind, filter(None, [part.channel, *teams, *part.users])) | {
            "addresses": "\n".join(part.emails or part.recipients),
            "downstream": bool(part.downstream),
            "depth": "" if part.downstream == "all" else part.downstream or 1,
        }

    def _row(self, key: int | str, kind: str, chosen: Iterable[str]) -> dict[str, Any]:
        offered = self._offered.get(kind, {})
        gone = "no longer an active user" if kind == "users" else "no longer exists"
        picked = {name: offered.get(name, f"{name} ({gone})") for name in chosen}
        return {
            "list": "destination",
            "key": key,
            "kind": kind,
            **_fit(INTERNAL.get(kind) or Term(DESTINATION_KINDS[kind], frozenset(SOURCES))),
            "internal": kind in INTERNAL or kind in ROTATION_KINDS,
            "is_rotation": kind in ROTATION_KINDS,
            "is_role": kind in OF_ASSETS,
            "depth": 1,
            "choices": [(name, label, name in picked) for name, label in {**picked, **offered}.items()],
        }
