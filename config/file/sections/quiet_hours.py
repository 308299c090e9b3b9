from collections.abc import Iterator, Sequence
from typing import Any

from alerts.accounts.models import User
from alerts.accounts.own_quiet_hours import own_windows
from channels.models import Channel
from config.file.entry import Entry
from config.file.referents import QUIET_HOURS
from config.file.section import ModelSection
from config.file.session import Session, difference
from config.file.values import Clock, Holidays, Name, Weekday, Weekdays, Zone
from deliveries.models import QuietHours
from deliveries.windows import in_week_order


class WindowKeys(Entry):
    start: Clock
    end: Clock
    """At or before the start, this is on the next day."""
    days: Weekdays = []
    """The days on which it starts. By default, every day."""
    end_day: Weekday = ""
    """For a window of several days, the day on which it ends."""


class QuietHoursEntry(WindowKeys):
    name: Name
    timezone: Zone = "UTC"
    holidays: Holidays = []
    """Quiet all day on these too: countries, regions and dates, such as IT, US-CA or 2027-12-24."""
    everyone: bool = False
    """Hold every message of the installation. Otherwise, channels and users choose it by name."""
    allow_critical: bool = False
    """Let critical alerts through."""
    personal: bool = False
    """The one person who uses it may change it on their profile. Left out, it stays as it is."""


class QuietHoursSection(ModelSection[QuietHoursEntry, QuietHours]):
    """Weekly windows in which messages are held, to be delivered when the window ends."""

    key = "quiet_hours"
    noun = "quiet hours"
    entry = QuietHoursEntry
    model = QuietHours

    def apply_entry(self, entry: QuietHoursEntry, row: QuietHours, session: Session) -> None:
        row.days = in_week_order(row.days)
        self.save(entry, row, dict(entry) | {"personal": row.personal} | entry.given("personal"), session)

    def delete(self, row: QuietHours, session: Session) -> None:
        """What people set on their profile is theirs, like their time zone."""
        person = row.people.first()
        if not (person and own_windows(person).filter(pk=row.pk).exists()):
            super().delete(row, session)

    def remarks(self, changed: Sequence[str]) -> Iterator[str]:
        listed = QuietHours.objects.filter(name__among=changed)
        for hours in listed.prefetch_related("channels", "people"):
            if hours.covers_nothing:
                yield f'The quiet hours "{hours}" hold nothing: no active channel or person uses them.'

    def export(self) -> Iterator[dict[str, Any]]:
        for hours in self.stored().values():
            yield self.written(hours, days=in_week_order(hours.days))


def quiet_hours_of(holder: Channel | User) -> list[str]:
    return sorted(hours.name for hours in holder.quiet_hours.all()) if holder.pk else []


def part_with_quiet_hours(leaver: User, session: Session) -> None:
    """A person's own windows are deleted with them, but for those that the file lists."""
    for hours in own_windows(leaver):
        if hours.name in session.declared.get(QuietHoursSection.key, ()):
            hours.people.clear()
        else:
            session.deleted(QuietHoursSection.noun, hours.name)


def choose_quiet_hours(entry: Entry, holder: Channel | User, names: list[str], session: Session) -> list[str]:
    """Give a channel or a person these quiet hours, if it was saved. Returns the details of the change."""
    before = quiet_hours_of(holder)
    found = [session.find(entry, ("quiet_hours", i), name, QUIET_HOURS) for i, name in enumerate(names)]
    if not holder.pk or before == sorted(names):
        return []
    holder.quiet_hours.set([hours for hours in found if hours])
    return [difference("quiet_hours", before, sorted(names))]
