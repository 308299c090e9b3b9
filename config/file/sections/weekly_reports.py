from collections.abc import Iterator, Sequence
from datetime import time
from itertools import chain
from typing import Any

from django.db.models import QuerySet

from alerts.insight.reports.configure import save_report, warnings_on_reports
from alerts.insight.reports.models import WeeklyReport
from config.file.entry import Entry
from config.file.referents import CHANNELS, TEAMS, USERS
from config.file.section import ModelSection
from config.file.session import Session, difference
from config.file.values import Address, Clock, Many, Name, Weekday, Zone


class WeeklyReportEntry(Entry):
    name: Name
    team: Name | None = None
    """Only what this team owns. Without one, everything."""
    channel: Name | None = None
    """A chat or Email channel."""
    users: Many[Address] = []
    """Emailed through the channel if that is an Email channel, or else the installation's mail server."""
    day: Weekday = "mon"
    at: Clock = time(9)
    timezone: Zone = "UTC"


class WeeklyReports(ModelSection[WeeklyReportEntry, WeeklyReport]):
    """The trends of the last seven days, by mail or chat."""

    key = "weekly_reports"
    noun = "weekly report"
    entry = WeeklyReportEntry
    model = WeeklyReport

    def rows(self) -> QuerySet[WeeklyReport]:
        return WeeklyReport.objects.select_related("team", "channel").prefetch_related("users")

    def apply_entry(self, entry: WeeklyReportEntry, row: WeeklyReport, session: Session) -> None:
        team = entry.team and session.find(entry, ("team",), entry.team, TEAMS)
        channel = entry.channel and session.find(entry, ("channel",), entry.channel, CHANNELS)
        found = [session.find(entry, ("users", i), email, USERS) for i, email in enumerate(entry.users)]
        if not all(found) or (entry.channel and not channel):
            return
        users = sorted({user for user in found if user}, key=lambda user: user.email)
        before, after = _users(row) if row.pk else [], [user.email for user in users]
        details = [difference("users", before, after)] if before != after else []
        schedule = {"day": entry.day, "at": entry.at, "timezone": entry.timezone}
        values = {"team": team, "channel": channel} | schedule
        self.save(entry, row, values, session, details, lambda report: save_report(report, users))

    def remarks(self, changed: Sequence[str]) -> Iterator[str]:
        if reports := self.rows().filter(name__among=changed):
            yield from chain.from_iterable(warnings_on_reports(reports).values())

    def export(self) -> Iterator[dict[str, Any]]:
        for report in self.stored().values():
            yield self.written(
                report,
                team=report.team and report.team.name,
                channel=report.channel and report.channel.name,
                users=_users(report),
            )


def _users(report: WeeklyReport) -> list[str]:
    return sorted(user.email for user in report.users.all())
