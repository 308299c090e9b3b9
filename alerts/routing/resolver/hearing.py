"""What the resolver is asked, and what it answers."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum, auto
from typing import NamedTuple

from alerts.incidents.alerts.models import Alert, AlertRow, Kind
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.resolver.crowding import Spread
from alerts.routing.rules.models import Rule
from alerts.routing.rules.trigger_inputs import TriggerInput
from channels.message import Severity
from channels.models import Channel

Place = tuple[Channel, str]  # the address is empty for a channel that needs none
OWN_KINDS = frozenset({Kind.CHANNEL_FAILING, Kind.SOURCE_UNREACHABLE, Kind.TOKEN_EXPIRY})


class OriginKind(StrEnum):
    WORKFLOW = auto()
    RULE = auto()
    ESCALATION = auto()
    OWN_FAULT = auto()
    FALLBACK = auto()
    FOLLOW = auto()


class Origin(NamedTuple):
    """What names a destination, and so where to change it."""

    kind: OriginKind
    id: int = 0  # of the asset, the rule or the policy
    name: str = ""


class Obstacle(StrEnum):
    CHANNEL_DELETED = auto()
    CHANNEL_INACTIVE = auto()
    NO_ADDRESS = auto()
    UNKNOWN_NAME = auto()
    UNKNOWN_CHANNEL = auto()
    USER_LEFT = auto()
    UNKNOWN_ROTATION = auto()
    EMPTY_TEAM = auto()
    OUTSIDE_DOMAINS = auto()
    NOBODY_IN_ROLE = auto()
    WITHHELD = auto()
    SAME_PERSON = auto()
    OTHER_METHOD = auto()
    CROWDED = auto()
    # A message is queued all the same
    CHANNEL_FAILING = auto()
    NO_MAIL_SERVER = auto()
    REFUSED = auto()
    # Near misses
    RULE_INACTIVE = auto()
    RULE_NOT_MATCHED = auto()
    TEAM_HEARS_BY_CHANNEL = auto()
    OFF_DUTY = auto()
    NO_CHANNEL_PICKED = auto()
    FALLBACK_NOT_NEEDED = auto()
    NOT_PRODUCTION = auto()


class Case(NamedTuple):
    """An alert, stored or not. Only a stored one has a positive id."""

    id: int
    asset_id: int
    kind: str
    severity: str
    withheld_for: str = ""
    step: tuple[int, EscalationStep] | None = None  # a policy's id and its step, to ask who hears of that
    # The resolver fills these in where a rule needs them.
    trigger_input: TriggerInput | None = None
    raised_at: datetime | None = None
    table_id: int = 0
    on_call_at: datetime | None = None  # to ask the rotations about another moment than now

    @classmethod
    def of(cls, alert: Alert | AlertRow) -> "Case":
        return cls(alert.id, alert.asset_id, alert.kind, alert.severity, alert.withheld_for)

    @classmethod
    def supposed(
        cls,
        asset_id: int,
        kind: str = Kind.RUN_FAILED,
        severity: str = Severity.CRITICAL,
        trigger_input: TriggerInput | None = None,
    ) -> "Case":
        return cls(0, asset_id, kind, severity, trigger_input=trigger_input)


class PassedOver(NamedTuple):
    origin: Origin
    code: Obstacle
    sentence: str
    name: str = ""  # as it was written, if it came to nobody
    channel: Channel | None = None  # with `address`, who would have heard
    address: str = ""


class Recipient(NamedTuple):
    origin: Origin
    channel: Channel
    address: str
    why: str = ""  # empty if a rule or a step names it itself
    doubt: Obstacle | None = None  # why a message to it cannot be counted on
    rule: Rule | None = None  # whose template and timeouts the message takes
    user_id: int = 0  # if a user is addressed as a person, and so chooses how
    rotation_id: int = 0  # that led to them; at another time it may lead to others
    delay: timedelta = timedelta()  # of a person's later method
    below: frozenset[str] = frozenset()  # its names, if it is only further downstream; see `crowding.py`
    crowded: bool = False  # it is the last such alert that they get for now

    @property
    def reason(self) -> str:
        if self.origin.kind != OriginKind.RULE:
            return self.why
        return f'The rule "{self.origin.name}"' + (f": {self.why}" if self.why else "")

    @property
    def template(self) -> str:
        return self.rule.template_key if self.rule else ""

    def passed(self, code: Obstacle, sentence: str) -> PassedOver:
        return PassedOver(self.origin, code, sentence, channel=self.channel, address=self.address)


class Reach(NamedTuple):
    """What some destinations come to."""

    recipients: Sequence[Recipient] = ()
    passed_over: Sequence[PassedOver] = ()


class RuleMatch(NamedTuple):
    rule: Rule
    reason: str
    recipients: Sequence[Recipient]
    passed_over: Sequence[PassedOver]
    spread: Spread | None = None

    @property
    def is_cut(self) -> bool:
        return any(one.code == Obstacle.CROWDED for one in self.passed_over)


class LaterStep(NamedTuple):
    origin: Origin
    step: EscalationStep
    recipients: Sequence[Recipient]
    passed_over: Sequence[PassedOver]


class Hearing(NamedTuple):
    """The answer for one case. Cases share their lists, so none is changed in place."""

    case: Case
    recipients: Sequence[Recipient] = ()
    passed_over: Sequence[PassedOver] = ()
    matches: Sequence[RuleMatch] = ()
    policies: Sequence[int] = ()
    later: Sequence[LaterStep] = ()
    # They answer for nothing, so an alert that only they hear of still counts as unheard.
    followers: Sequence[Recipient] = ()

    @property
    def is_heard(self) -> bool:
        return any(not recipient.doubt for recipient in self.recipients)

    @property
    def named(self) -> set[tuple[int, str]]:
        """Channel ids and addresses; also of an inactive channel, and of a second way to one person."""
        passed = {(one.channel.pk, one.address) for one in self.passed_over if one.channel}
        return passed | {(one.channel.pk, one.address) for one in (*self.recipients, *self.followers)}

    @property
    def rotation_ids(self) -> frozenset[int]:
        return frozenset(one.rotation_id for one in self.in_the_end.recipients if one.rotation_id)

    @property
    def in_the_end(self) -> Reach:
        """With the later steps of its escalations."""
        return Reach(
            [*self.recipients, *(one for step in self.later for one in step.recipients)],
            [*self.passed_over, *(one for step in self.later for one in step.passed_over)],
        )

    def without(self, left_out: Sequence[Recipient], code: Obstacle, sentence: str) -> "Hearing":
        """`{channel}` in the sentence stands for each one's channel."""
        if not left_out:
            return self
        passed = (one.passed(code, sentence.replace("{channel}", one.channel.name)) for one in left_out)
        gone = set(map(id, left_out))
        return self._replace(
            recipients=[one for one in self.recipients if id(one) not in gone],
            passed_over=[*self.passed_over, *passed],
        )
