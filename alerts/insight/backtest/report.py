"""Two replays, side by side."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import time
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.utils import timezone

from alerts.accounts.models import User
from alerts.common.progress import UNWATCHED, Progress
from alerts.insight.backtest.excerpt import Excerpt
from alerts.insight.backtest.history import History
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.replay import replay
from alerts.insight.backtest.tracked import RAISED
from alerts.insight.timeline import destination_name

NIGHTFALL, DAYBREAK = time(22), time(7)


@dataclass(slots=True)
class MessageCount:
    messages: int = 0
    at_night: int = 0
    alerts: int = 0  # told of, counting reminders and leaving out recoveries


class DestinationFigures(NamedTuple):
    destination: str
    today: MessageCount
    proposed: MessageCount

    @property
    def change(self) -> int:
        return self.proposed.messages - self.today.messages


class BacktestReport(NamedTuple):
    facts: int
    changed: list[DestinationFigures]  # the greatest change first
    unchanged: list[DestinationFigures]


def compare(history: History, today: Plan, proposed: Plan, progress: Progress = UNWATCHED) -> BacktestReport:
    excerpt = Excerpt(history, today, proposed, progress=progress.step(0, 0.3, "Reading the last 30 days"))
    before = tallies(
        history, excerpt, today, progress.step(0.3, 0.65, "Replaying them with today's settings")
    )
    after = tallies(history, excerpt, proposed, progress.step(0.65, 1, "Replaying them with these values"))
    rows = [
        DestinationFigures(name, before[name], after[name]) for name in sorted(before.keys() | after.keys())
    ]
    changed = sorted((row for row in rows if row.today != row.proposed), key=lambda row: -abs(row.change))
    return BacktestReport(history.facts, changed, [row for row in rows if row.today == row.proposed])


def tallies(
    history: History, excerpt: Excerpt, plan: Plan, progress: Progress = UNWATCHED
) -> defaultdict[str, MessageCount]:
    """By destination. A user's night is in their own time zone, and any other in the reader's."""
    zones = {email: ZoneInfo(zone) for email, zone in User.objects.values_list("email", "timezone")}
    readers = timezone.get_current_timezone()
    found = defaultdict[str, MessageCount](MessageCount)
    for sent in replay(history, excerpt, plan, progress):
        tally = found[destination_name(sent.channel.name, sent.address)]
        tally.messages += 1
        local_time = sent.at.astimezone(zones.get(sent.address, readers)).time()
        tally.at_night += not DAYBREAK <= local_time < NIGHTFALL
        tally.alerts += len(sent.notices) if sent.topic is RAISED else 0
    return found


def in_lines(report: BacktestReport) -> list[str]:
    opening = f"Backtest of the last 30 days ({report.facts:,} runs and events):"
    if not report.changed:
        return [f"{opening} no destination's messages would change."]
    lines = [
        f"  {name}: messages {today.messages:,} -> {proposed.messages:,}, "
        f"at night {today.at_night:,} -> {proposed.at_night:,}, "
        f"alerts {today.alerts:,} -> {proposed.alerts:,}"
        for name, today, proposed in report.changed
    ]
    same = [
        f"  {name}: messages {tally.messages:,}, at night {tally.at_night:,}, as today"
        for name, tally, _ in report.unchanged
    ]
    return [opening, *lines, *same]
