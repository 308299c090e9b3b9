"""What `deliveries` needs to know about alerts, which it otherwise knows only by id."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from importlib import import_module
from typing import NamedTuple, Protocol, cast

from django.conf import settings
from django.utils.module_loading import import_string

from channels.message import Background, Briefing, Item, Mention, RuleInfo, Topic
from channels.models import Channel
from channels.series import Line
from deliveries.codes import ReasonCode
from deliveries.notices import NoticeRow


class Hold(NamedTuple):
    until: datetime | None  # None: never send it
    code: ReasonCode
    reason: str


class Kin(NamedTuple):
    incident_id: int
    cause_id: int | None  # the incident that it follows from


class Sifted(NamedTuple):
    going: list[NoticeRow]
    behind: set[int]  # those that are no news, and so let news on their channel go first


class Call(NamedTuple):
    """Whom one message is to mention."""

    id_field: str  # of users and teams
    names: Sequence[str]
    owners_of: Sequence[int]  # assets


# The first moment of a period at which the person of that address is on call
OnCallFrom = Callable[[str, datetime, datetime], datetime | None]


class AlertSource(Protocol):
    def describe(self, alert_ids: Collection[int]) -> dict[int, Item]:
        """The alerts as they stand now. Deleted ones are left out."""

    def causes_as_of_now(
        self, unsifted: Callable[[], Collection[int]] = tuple
    ) -> AbstractContextManager[None]:
        """Works them out on entry, before any lock, and not again inside."""

    def backgrounds(self, items: Collection[Item]) -> dict[int, Background]:
        """By alert."""

    def briefings(self, items: Collection[Item], whole: Collection[int]) -> dict[int, Briefing]:
        """By alert. Only those that are to be `whole` say what they affect."""

    def mentions(self, calls: Sequence[Call]) -> list[list[Mention]]:
        """For each call, those who have such an id."""

    def news_among(self, sent: Collection[NoticeRow]) -> set[int]:
        """The notices that are their destination's latest news of an incident."""

    def rules(self, rule_ids: Collection[int]) -> dict[int, RuleInfo]:
        """Deleted ones are left out."""

    def rule_names(self, alert_ids: Collection[int]) -> dict[int, dict[int, list[str]]]:
        """By channel and alert: all the rules that sent it there."""

    def kin(self, alert_ids: Collection[int]) -> dict[int, Kin]:
        """By alert, for every alert of their incidents and of the causes of those."""

    def news(self, alert_ids: Collection[int]) -> dict[int, Topic]:
        """Those that have been acknowledged or resolved."""

    def holds(self, alert_ids: Collection[int], now: datetime) -> dict[int, Hold]:
        """Those that no destination may hear of yet."""

    def news_holds(self, alert_ids: Collection[int], now: datetime) -> dict[int, Hold]:
        """Those whose recovery no destination may hear of yet."""

    def sift(self, ready: Sequence[NoticeRow], channels: Mapping[int, Channel], now: datetime) -> Sifted:
        """Put off or end the repeats among these. The rest goes now, after any that close earlier pages."""

    def reroute(self, waited: Sequence[NoticeRow], leaving: Collection[int], now: datetime) -> dict[int, str]:
        """Queue the alerts for destinations added since. Returns the notices to cancel, with reasons."""

    def queue_ahead_of_check(self, places: Collection[tuple[int, str]], now: datetime) -> None:
        """Queue now what the next check would, for these channels and addresses."""

    def on_call_from(self) -> OnCallFrom:
        """It reads the rotations once, when it is first asked."""

    def assets_named(self, text: str) -> list[int]:
        """The ids of the assets whose name holds the text."""

    def message_url(self, message_id: str) -> str:
        """The page that lists a message's alerts."""


def alert_charts(alert_ids: Collection[int]) -> dict[int, Line]:
    """For those that have a history. The detectors know it, and `AlertSource` lies below them."""
    charts: dict[int, Line] = import_string(settings.ALERT_CHARTS)(alert_ids)
    return charts


def alert_source() -> AlertSource:
    return cast(AlertSource, import_module(settings.ALERT_SOURCE))
