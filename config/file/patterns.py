"""The stored `match` entries, and what they give each workflow."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fnmatch import translate
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import orjson

from alerts.accounts.people.directory import Directory
from alerts.common.environments import marked
from alerts.facts.catalog.identity import AssetKey
from alerts.facts.catalog.models import Asset
from alerts.routing.escalation.models import Policy
from alerts.routing.rotations.models import Rotation
from alerts.routing.workflows.models import WorkflowPattern
from alerts.routing.workflows.subscriptions import ON_CALL
from channels.models import Channel
from config.file.workflow_keys import KEY_GROUPS, exported_keys
from config.file.workflow_keys.alerts import AlertEntry

Keys = dict[str, Any]  # as `export` spells them

_IDENTITY = ("match", "source", "type", "environment")
_LITERAL_START = re.compile(r"[^*?[]*")
# How to say of each key that a workflow has nothing of it, which `export` otherwise leaves unsaid.
UNSET: Keys = {
    key: {} if field.default is None else field.default
    for group in KEY_GROUPS
    for key, field in group.keys.model_fields.items()
}


class Pattern(NamedTuple):
    match: str
    source: str
    type: str
    environment: str
    keys: Keys

    @classmethod
    def of(cls, entry: Any, keys: Keys) -> "Pattern":
        return cls(entry.match, entry.source, entry.type or "", entry.environment, keys)

    @property
    def identity(self) -> tuple[str, str, str, str]:
        return self.match, self.source, self.type, self.environment

    def __str__(self) -> str:
        narrowed = ", ".join(filter(None, [self.source, self.type]))
        return marked(f"{self.match} ({narrowed})" if narrowed else self.match, self.environment)


class Patterns:
    """In the file's order. A name is tried only against those that start as it does."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self.all = list(patterns)
        self._by_start = defaultdict(list)
        for position, pattern in enumerate(self.all):
            match = pattern.match.casefold()
            self._by_start[_LITERAL_START.findall(match)[0]].append((position, re.compile(translate(match))))
        self._lengths = set(map(len, self._by_start))

    def __bool__(self) -> bool:
        return bool(self.all)

    def fitting(self, workflow: Asset | AssetKey) -> tuple[int, ...]:
        """Their positions."""
        name = workflow.name.casefold()
        found = (
            position
            for start in {name[:length] for length in self._lengths}
            for position, expression in self._by_start.get(start, ())
            if expression.match(name)
            and self.all[position].environment == workflow.environment
            and self.all[position].source in ("", workflow.source)
            and self.all[position].type in ("", workflow.type)
        )
        return tuple(sorted(found))

    def givers(self, workflow: Asset | AssetKey) -> dict[str, Pattern]:
        """For each key, the last pattern that fits and has it."""
        return {key: self.all[i] for i in self.fitting(workflow) for key in self.all[i].keys}

    def keys_for(self, workflow: Asset | AssetKey) -> Keys:
        return {key: pattern.keys[key] for key, pattern in self.givers(workflow).items()}


def departures(own: Keys, given: Keys) -> Keys:
    """What an entry has to say for a workflow to have its `own` keys, beside patterns that give it these."""
    wanted = {key: own.get(key, UNSET[key]) for key in UNSET if key in own or key in given}
    return {key: value for key, value in wanted.items() if key not in given or value != given[key]}


class Gift(NamedTuple):
    pattern: Pattern
    held: list[str]
    lost: list[str]  # a named entry, a person or a tool has given these keys other values


def gifts_to(workflow: Asset) -> list[Gift]:
    if not (givers := stored_patterns().givers(workflow)):
        return []
    given = {key: pattern.keys[key] for key, pattern in givers.items()}
    lost = departures(exported_keys([workflow])[workflow.pk], given)
    gifts: dict[object, Gift] = {}
    for key, pattern in givers.items():
        gift = gifts.setdefault(pattern.identity, Gift(pattern, [], []))
        (gift.lost if key in lost else gift.held).append(key)
    return list(gifts.values())


def stored_patterns(inactive: Collection[str] = ()) -> Patterns:
    """`inactive` may have users who are about to be."""
    names = _Names(inactive)
    rows = WorkflowPattern.objects.order_by("position")
    return Patterns(
        Pattern(r.match, r.source, r.type, r.environment, names.spelt(orjson.loads(r.keys))) for r in rows
    )


def store_patterns(patterns: Sequence[Pattern]) -> None:
    """Exactly these."""
    names, rows = _Names(), {attrgetter(*_IDENTITY)(row): row for row in WorkflowPattern.objects.all()}
    for position, pattern in enumerate(patterns):
        row = rows.pop(pattern.identity, None) or WorkflowPattern(
            **dict(zip(_IDENTITY, pattern.identity, strict=True))
        )
        wanted = position, orjson.dumps(names.with_ids(pattern.keys)).decode()
        if (row.position, row.keys) != wanted:
            row.position, row.keys = wanted
            row.save()
    for row in rows.values():
        row.delete()


class _Names:
    """What a pattern names is stored by id, so that it outlives a renaming or deletion."""

    def __init__(self, inactive: Collection[str] = ()) -> None:
        self._inactive = inactive

    @cached_property
    def _channels(self) -> dict[int, str]:
        return dict(Channel.objects.values_list("id", "name"))

    @cached_property
    def _policies(self) -> dict[int, str]:
        return dict(Policy.objects.values_list("id", "name"))

    @cached_property
    def _rotations(self) -> dict[int, str]:
        return dict(Rotation.objects.values_list("id", "name"))

    @cached_property
    def _directory(self) -> Directory:
        return Directory()

    def with_ids(self, keys: Keys) -> Keys:
        keys = dict(keys)
        if keys.get("escalation"):
            keys["escalation"] = _id_of(keys["escalation"], self._policies)
        if "alerts" in keys:
            rotations = [_id_of(a["on_call"], self._rotations) for a in keys["alerts"] if a.get("on_call")]
            keys["alerts"] = [
                [_id_of(a["channel"], self._channels), [*a.get("recipients", ()), *a.get("former_users", ())]]
                for a in keys["alerts"]
                if a.get("channel")
            ] + [[ON_CALL, rotations]] * bool(rotations)
        return keys

    def spelt(self, stored: Keys) -> Keys:
        keys = dict(stored)
        if "escalation" in keys:
            keys["escalation"] = self._policies.get(keys["escalation"], "")
        if "alerts" in keys:
            alerts = sorted((self._channels[pk], who) for pk, who in keys["alerts"] if pk in self._channels)
            picked = (self._rotations.get(pk) for pk in dict(keys["alerts"]).get(ON_CALL, ()))
            on_call = [AlertEntry.written(on_call=name) for name in sorted(filter(None, picked))]
            keys["alerts"] = [*(self._alert(*alert) for alert in alerts), *on_call]
        return keys

    def _alert(self, channel: str, addresses: Collection[str]) -> Keys:
        today = {
            address: [
                one for one in self._directory.find_user(address).addresses if one not in self._inactive
            ]
            for address in addresses
        }
        return AlertEntry.written(
            channel=channel,
            recipients=sorted({address for found in today.values() for address in found}),
            former_users=sorted(address for address, found in today.items() if not found),
        )


def _id_of(name: str, names: Mapping[int, str]) -> int:
    return next(pk for pk, other in names.items() if other == name)
