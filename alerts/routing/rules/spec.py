"""A rule's keys, with their defaults and help. The API and the configuration file both follow from these."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    RootModel,
    model_validator,
)

from alerts.accounts.people.names import is_address
from alerts.common.environments import environment_named
from alerts.common.fields import Name, one_of
from alerts.routing.rules.vocabulary import FILTERS, INTERNAL, SOURCES, TRIGGERS

MAX_PARTS = 100  # filters, triggers or destinations in one rule
MAX_VALUES = 5_000
MAX_DEPTH = 1_000


def _address(text: str) -> str:
    if not is_address(text):
        raise ValueError(f'"{text}" is not an email address')
    return text.lower()


def _distinct(values: list[str]) -> list[str]:
    return list(dict.fromkeys(values))


def _word_of(words: Iterable[str]) -> Any:
    return one_of(dict.fromkeys(words, ""))


_Many = (Field(max_length=MAX_VALUES), AfterValidator(_distinct))
Names = Annotated[list[Name], *_Many]
Addresses = Annotated[list[Annotated[Name, AfterValidator(_address)]], *_Many]
Source = Annotated[str, BeforeValidator(_word_of(SOURCES)), Field(json_schema_extra={"enum": [*SOURCES]})]
_SEVERITIES = FILTERS["severity"].values
SeverityWord = Annotated[
    str, BeforeValidator(_word_of(_SEVERITIES)), Field(json_schema_extra={"enum": [*_SEVERITIES]})
]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid")

    def _only_one_of(self, keys: Iterable[str]) -> str:
        given = [key for key in keys if getattr(self, key) not in (None, [])]
        if len(given) != 1:
            raise ValueError(f"Give exactly one of {', '.join(keys)}, with a value")
        return given[0]


class Filter(_Part):
    name: Names = Field([], description="Names, or patterns such as fin_*.")
    owner: Names = []
    domain: Names = []
    tag: Names = []
    severity: Annotated[list[SeverityWord], *_Many] = Field([], description="The alert's.")
    source: Names = Field([], description="The tool that reported it, such as dbt.")
    environment: Annotated[list[Annotated[Name, AfterValidator(environment_named)]], *_Many] = Field(
        [],
        description="Names, or patterns such as pr_*. Without this filter, a rule matches only production.",
    )
    bot: bool | None = Field(None, description="Whether the updater is a bot.")
    include: bool = Field(True, description="With false, whatever this filter names is silenced.")

    @cached_property
    def by(self) -> str:
        return self._only_one_of(FILTERS)

    @property
    def values(self) -> list[str]:
        return [] if self.by == "bot" else getattr(self, self.by)

    @model_validator(mode="after")
    def _tidy(self) -> Self:
        if self.by == "bot" and not self.bot:
            self.bot, self.include = True, not self.include
        return self


class Trigger(RootModel[dict[str, list[str]]]):
    """One trigger with its values, such as `{"pipeline_status": ["failed"]}`. No value means any."""

    @property
    def on(self) -> str:
        return next(iter(self.root))

    @property
    def values(self) -> list[str]:
        return self.root[self.on]

    @model_validator(mode="after")
    def _tidy(self) -> Self:
        if len(self.root) != 1:
            raise ValueError(f"Give exactly one of {', '.join(TRIGGERS)}")
        on = _word_of(TRIGGERS)(self.on)
        choices = TRIGGERS[on].values
        if self.values and not choices:
            raise ValueError(f"{on} takes no values")
        chosen = set(map(_word_of(choices), self.values))
        self.root = {on: [value for value in choices if value in chosen]}
        return self


class Destination(_Part):
    channel: Name | None = None
    recipients: Addresses = Field([], description="For an Email channel.")
    emails: Addresses = Field(
        [], description="Any addresses, reached through the installation's mail server."
    )
    internal: Annotated[str, BeforeValidator(_word_of(INTERNAL))] | None = Field(None, examples=[*INTERNAL])
    on_call: Name | None = Field(None, description="A rotation: whoever is on call in it.")
    next_on_call: Name | None = Field(None, description="A rotation: whoever is next in turn.")
    teams: Names = Field([], description="For internal: teams.")
    users: Addresses = Field([], description="For internal: users.")
    downstream: Annotated[int, Field(ge=0, le=MAX_DEPTH)] | Literal["all"] = Field(
        0, description="Notify Downstream: how many steps of lineage to follow, or all."
    )

    @property
    def rotation(self) -> str | None:
        return self.on_call or self.next_on_call

    @property
    def depth(self) -> float:
        return math.inf if self.downstream == "all" else self.downstream

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        self._only_one_of(("channel", "internal", "emails", "on_call", "next_on_call"))
        if self.recipients and not self.channel:
            raise ValueError("recipients go with an Email channel")
        if self.downstream and not self.internal:
            raise ValueError("Notify Downstream applies to internal destinations only")
        for key in ("teams", "users"):
            if self.internal == key and not getattr(self, key):
                raise ValueError(f"Pick at least one of the {key}")
            if self.internal != key and getattr(self, key):
                raise ValueError(f"{key} go with internal: {key}")
        return self


class Parts(_Part):
    sources: Annotated[list[Source], Field(min_length=1), AfterValidator(_distinct)]
    filters: list[Filter] = Field(
        [], max_length=MAX_PARTS, description="All that include must hold, and any that excludes silences."
    )
    triggers: list[Trigger] = Field(
        [], max_length=MAX_PARTS, description="Without any, every event of the sources fires."
    )
    destinations: list[Destination] = Field([], max_length=MAX_PARTS)

    @classmethod
    def of(cls, rule: Any) -> "Parts":
        return cls.model_validate({name: getattr(rule, name) for name in Parts.model_fields})

    def stored(self) -> dict[str, list[Any]]:
        """The values of a `Rule`'s four lists."""
        plain = self.model_dump(exclude_defaults=True)
        return {name: plain.get(name, []) for name in Parts.model_fields}


class CustomTemplate(_Part):
    subject: str = ""
    body: str = ""


class _Heading(_Part):
    name: Name
    description: str = ""
    active: bool = True


class RuleSpec(Parts, _Heading):
    template: CustomTemplate | Name | None = Field(
        None,
        description="A saved template's name, or a subject and a body. "
        "By default, the System Default Template.",
    )
    escalation: Name | None = Field(None, description="An escalation policy's name.")
    connect_timeout: FiniteFloat = Field(10, description="In seconds, for webhooks.")
    read_timeout: FiniteFloat = Field(12, description="In seconds, for webhooks.")


# Those that a `Rule` stores just as they are given.
PLAIN_KEYS = ("name", "description", "active", "connect_timeout", "read_timeout")
