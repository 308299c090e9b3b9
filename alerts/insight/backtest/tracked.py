"""What a replay keeps in place of the rows of alerts and notices."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from alerts.incidents.life import Life
from alerts.insight.backtest.history import ReplayedAlert
from channels.message import Topic
from channels.models import Channel
from deliveries.models import Notice
from deliveries.queueing import Route

# A member of an enumeration is slow to look up, and a replay does it for every notice.
RAISED, ACKNOWLEDGED, RESOLVED = Topic.RAISED, Topic.ACKNOWLEDGED, Topic.RESOLVED
AWAITING_CHECK, WAITING, HELD = Notice.State.AWAITING_CHECK, Notice.State.WAITING, Notice.State.HELD
SENT, CANCELLED, COVERED = Notice.State.SENT, Notice.State.CANCELLED, Notice.State.COVERED
REPEATS, UNANSWERED = Notice.Occasion.REPEATS, Notice.Occasion.UNANSWERED

PlaceKey = tuple[int, str]  # a channel's id and an address


@dataclass(slots=True, eq=False)
class Tracked:
    """An alert as it stands at the replay's moment. See `Alert` for the fields."""

    item: ReplayedAlert
    id: int
    sort: int  # its item's, unless someone has changed the incident's severity
    life: Life | None = None
    withheld: bool = False
    covered: bool = False
    acknowledged: bool = False  # by itself
    taken: bool = False  # its state is acknowledged, by itself or with its incident
    resolved_at: datetime | None = None
    recovered_at: datetime | None = None
    notices: list["Pending"] = field(default_factory=list)  # those that tell of it as raised
    told: dict[int, frozenset[str]] | None = None  # by rule, the names downstream, if a storm left others out


@dataclass(slots=True, eq=False)
class Pending:
    """A notice. See `Notice` for the fields."""

    alert: Tracked
    channel: Channel
    address: str
    critical: bool = False
    template: str = ""
    batch: str = ""
    occasion: str = ""
    topic: Topic = RAISED
    step: int = 0
    opening: int = 0
    delay: timedelta = timedelta()  # its route's
    id: int = 0
    state: str = WAITING
    due_at: datetime | None = None  # none once it is finished
    queued_at: datetime | None = None
    digest_from: datetime | None = None
    followed: str | None = None
    only_follows: bool | None = None
    recovery: "Pending | None" = None  # the notice that tells the same place of its end

    @classmethod
    def of(cls, alert: Tracked, route: Route) -> "Pending":
        notice = cls(alert, route.channel, route.address, route.critical, route.template, delay=route.delay)
        notice.followed, notice.only_follows = route.followed, route.only_follows
        return notice

    @property
    def item(self) -> ReplayedAlert:
        return self.alert.item

    @property
    def place(self) -> PlaceKey:
        return self.channel.id, self.address

    @property
    def turn(self) -> tuple[str, str, int, int]:
        """As `NoticeRow.turn`, among one alert's notices."""
        return self.address, self.template, self.step, self.opening

    def was_queued_after(self, moment: datetime) -> bool:
        return self.queued_at is not None and self.queued_at > moment

    def finish(self, state: str) -> None:
        self.state, self.due_at = state, None


class Sent(NamedTuple):
    """A message."""

    at: datetime
    channel: Channel
    address: str
    topic: Topic
    notices: list[Pending]
