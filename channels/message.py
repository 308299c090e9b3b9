"""The channel-neutral message that every provider formats. All text in it is plain and unescaped."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import TextChoices

from channels.environments import PRODUCTION
from channels.series import Line


class Topic(TextChoices):
    """What a message says about its alerts."""

    RAISED = "raised"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


class Severity(TextChoices):
    INFO = "info"
    WARNING = "warning"
    CRITICAL = "critical"


_RANKS = {severity: rank for rank, severity in enumerate(Severity.values)}


def is_worse(severity: str, than: str) -> bool:
    return _RANKS[severity] > _RANKS[than]


@dataclass(slots=True)
class AssetInfo:
    id: int
    type: str
    source: str
    name: str
    environment: str = PRODUCTION


@dataclass(slots=True)
class RunInfo:
    run_id: str
    attempt: int
    status: str
    metadata_id: str
    started_at: datetime | None
    ended_at: datetime | None
    error: str
    url: str
    partition: str | None = None


@dataclass(slots=True)
class EventInfo:
    type: str
    status: str
    source: str
    updated_by: str
    metrics: Mapping[str, float] = field(default_factory=dict)


@dataclass(slots=True)
class Background:
    """What templates and the incident format read. It is not loaded for a plain webhook."""

    page_url: str = ""  # the asset in Tocsin
    source_url: str = ""  # the asset in its own tool
    display_name: str = ""
    description: str = ""
    domain: str = ""
    tags: Sequence[str] = ()
    owners: Sequence[str] = ()  # email addresses and team names
    followers: Sequence[str] = ()
    event: EventInfo | None = None  # the report behind the alert
    table: AssetInfo | None = None  # what a test, suite or contract checks


class Briefing(NamedTuple):
    """What a person needs in order to act. Only a message's first few alerts have one."""

    owners: Sequence[str] = ()
    runbook: str = ""
    description: str = ""
    followers: Sequence[AssetInfo] = ()  # of the unresolved incidents that follow from its own
    downstream: Sequence[AssetInfo] = ()  # nearest first
    file: str = ""
    host: str = ""
    tool_url: str = ""
    broken: Sequence[str] = ()  # the tables that a failed run stands for


class Mention(NamedTuple):
    """Someone to call, by an id that was stored for them. Reported text never becomes one."""

    id: str
    name: str
    is_group: bool = False


class Wording(NamedTuple):
    """A template's Handlebars. Where a part is empty, the default is used."""

    subject: str = ""
    body: str = ""


class RuleInfo(NamedTuple):
    id: int
    name: str
    description: str = ""
    template_key: str = ""
    wording: Wording = Wording()


class CauseInfo(NamedTuple):
    """The alert at the root of an incident, for a message that does not hold it."""

    name: str  # of its asset
    title: str
    summary: str
    same_error: bool = False  # they share an error, and neither broke the other
    of_run: "tuple[int, CauseInfo] | None" = (
        None  # for a table's build: its run's alert, with that alert's id
    )


class IncidentInfo(NamedTuple):
    """The lasting problem that an alert belongs to."""

    id: int
    url: str
    state: str  # open, acknowledged or resolved
    severity: str
    opened_at: datetime
    alert_count: int = 1
    acknowledged_by: str = ""
    assignee: str = ""
    note: str = ""  # the last that anyone wrote
    resolved_by: str = ""  # empty for a recovery
    flapping: bool = False
    cause_id: int | None = None  # the incident that it follows from
    detached: bool = False  # someone said that it follows from nothing

    @property
    def recovered(self) -> bool:
        return self.state == Topic.RESOLVED and not self.resolved_by


class Passage(NamedTuple):
    """A piece of a rendered body. A message that is too long drops whole passages."""

    text: str
    html: str  # sanitised; empty unless the provider shows HTML
    alerts: int  # how many it speaks for


@dataclass(slots=True)
class Item:
    """One alert, as it stands when the message is sent."""

    id: int
    kind: str
    severity: str
    state: str  # open, acknowledged or resolved
    title: str
    summary: str  # a run's error, or a sentence on what was found
    url: str
    raised_at: datetime
    occurred_at: datetime
    asset: AssetInfo
    run: RunInfo | None = None
    case_id: str = ""  # shared by repeats of one problem
    caused_by: int | None = None
    cause: CauseInfo | None = None
    notes: Sequence[str] = ()  # short remarks, such as "Failed 4 times in a row"
    details: Mapping[str, Any] = field(default_factory=dict)  # what was measured, by kind
    headline: str = ""  # of a run's error, if it is known already
    informational: bool = False  # news such as a success: resolved from the start, and never "recovered"
    acknowledged_by: str = ""
    streak: int = 0  # which failure in a row this is
    succeeded_at: datetime | None = None  # the last success before it
    background: Background | None = None
    late: bool = False  # Tocsin could not know of it, or could not send it, when it happened
    incident: IncidentInfo | None = None  # an informational alert has none
    signature: str = ""  # the same for the same error
    resolved_by: str = ""  # who resolved it by hand
    run_key: int | None = None  # shared by a failed run and the builds of its tables
    times: int = 1  # how many alerts it stands for, once repeats are folded

    @property
    def source(self) -> str:
        """The tool that reported it. A table belongs to none, so its event has to say."""
        event = self.background and self.background.event
        return event.source if event else self.asset.source or "default"

    @property
    def recovered(self) -> bool:
        return self.state == "resolved" and not (self.informational or self.resolved_by)

    @property
    def standing(self) -> str:
        """The state that people act on: its incident's."""
        return self.incident.state if self.incident else self.state


class Page(NamedTuple):
    """What a pager's dedup key names: an alert, and how often it has been paged again."""

    alert_id: int
    opening: int

    def key(self, installation_id: str) -> str:
        return f"tocsin-{installation_id}-{self.alert_id}" + (f"-{self.opening}" if self.opening else "")

    @classmethod
    def of_key(cls, key: str, installation_id: str) -> "Page | None":
        found = re.fullmatch(rf"tocsin-{re.escape(installation_id)}-([0-9]{{1,18}})(?:-([0-9]{{1,9}}))?", key)
        return cls(int(found[1]), int(found[2] or 0)) if found else None


@dataclass(slots=True)
class Message:
    id: str  # the same on every attempt
    topic: str
    subject: str
    items: Sequence[Item]
    url: str  # the full list
    created_at: datetime
    total: int  # over all parts
    part: int = 1
    parts: int = 1
    occasion: str = ""  # how the default subject starts, such as "Reminder: "
    briefings: Mapping[int, Briefing] = field(default_factory=dict)  # by alert
    charts: Mapping[int, Line] = field(default_factory=dict)  # by alert: the history behind the first few
    mentions: Sequence[Mention] = ()
    body: str = ""  # a template's wording; when given, people read it in place of the list of items
    address: str = ""  # the recipient, for email
    timezone: str = "UTC"  # the reader's, where known
    installation_id: str = ""
    installation_name: str = "Tocsin"
    is_test: bool = False
    plain: bool = False  # the provider refused the rich form, so send short plain text
    # The connect and read timeouts that its alerts ask for, in seconds. None stands for the channel's own.
    timeouts: Collection[tuple[float | None, float | None]] = ((None, None),)
    rules: Mapping[int, RuleInfo] = field(default_factory=dict)  # by alert, where a rule routed it here
    rule_names: Mapping[int, Sequence[str]] = field(
        default_factory=dict
    )  # by alert: every such rule, for webhooks
    wording: Wording | None = None  # the template that is still to be rendered
    own_subject: bool = False  # the subject is a template's
    passages: Sequence[Passage] = ()  # the body in pieces
    opening: int = 0  # for a pager: above 0 if it pages again about an alert, which then needs a new key
    # The rest is for providers with threads. A reference is an earlier `Outcome.reference`.
    reference: str = ""  # set on a message that has been sent
    reply_to: str = ""
    is_news: bool = True  # it has more than repeats, so it is also shown outside its thread
    revisions: Sequence["Message"] = ()  # sent messages that this one makes out of date, as they now read

    @property
    def page_key(self) -> str:
        """Installations that share a pager must not close each other's pages, nor a test join a real one."""
        if self.is_test or not self.items:
            return f"tocsin-{self.installation_id}-test-{self.id}"
        return Page(self.items[0].id, self.opening).key(self.installation_id)
