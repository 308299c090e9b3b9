from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.timezone import now
from pydantic import field_validator

from alerts.incidents.alerts.models import Mute
from alerts.incidents.alerts.mute_coverage import KnownAssets
from config.file.entry import Entry
from config.file.section import ModelSection
from config.file.sections.quiet_hours import WindowKeys
from config.file.session import Session
from config.file.values import Moment, Name, ReportedNames, Zone
from deliveries.windows import in_week_order


class MuteEntry(Entry):
    name: Name
    reason: Name
    assets: ReportedNames = []
    """Names, or patterns such as load_*."""
    owners: ReportedNames = []
    tags: ReportedNames = []
    start: Moment | None = None
    """By default, when the mute is first applied."""
    end: Moment
    repeat: WindowKeys | None = None
    """Between start and end, mute only in this weekly window."""
    timezone: Zone = "UTC"
    """For repeat, and for a start or end without an offset."""
    skip_runs: bool = False
    """A scheduled run that is due during the mute is not asked for afterwards."""

    @field_validator("assets", mode="before")
    @classmethod
    def _split_at_commas(cls, value: Any) -> Any:
        """Not a list's entries, which an exported file must carry whole to a new installation."""
        return KnownAssets().split(value) if isinstance(value, str) else value


class Mutes(ModelSection[MuteEntry, Mute]):
    """Times in which alerts on chosen assets are recorded and not sent."""

    key = "mutes"
    noun = "mute"
    entry = MuteEntry
    model = Mute
    keys = {f"repeat_{key}": f"repeat.{key}" for key in WindowKeys.model_fields}

    def apply(self, entries: Sequence[MuteEntry], session: Session) -> None:
        super().apply(entries, session)
        taken_over = Mute.objects.filter(name__among=[entry.name for entry in entries], from_file=False)
        if taken_over.exists():
            taken_over.update(from_file=True)

    def delete(self, row: Mute, session: Session) -> None:
        """One that a person made, say for a deployment that is under way, is not the file's to end."""
        if row.from_file:
            super().delete(row, session)

    def apply_entry(self, entry: MuteEntry, row: Mute, session: Session) -> None:
        plain = ("reason", "assets", "owners", "tags", "timezone", "skip_runs")
        values = {key: getattr(entry, key) for key in plain}
        for key, moment in entry.given("start", "end").items():
            if moment.tzinfo is None and not entry.given("timezone"):
                session.refuse(
                    entry, (key,), f"{key}: End it with Z or an offset, or give the mute a timezone."
                )
            values[key] = _in_utc(moment, entry.timezone)
        if row.pk is None and entry.start is None:
            # A file that still lists a mute that is over must apply to a new installation too.
            row.start = min(row.start, values["end"] - datetime.resolution)
        never: dict[str, Any] = {"start": None, "end": None, "days": [], "end_day": ""}
        values |= {f"repeat_{key}": value for key, value in dict(entry.repeat or never).items()}
        row.repeat_days = in_week_order(row.repeat_days)
        self.save(entry, row, values, session)

    def remarks(self, changed: Sequence[str]) -> Iterator[str]:
        known = KnownAssets()
        for mute in Mute.objects.filter(name__among=changed, end__gt=now()):
            if gap := known.gap_in(mute):
                yield f'The mute "{mute}": {gap.text}'

    def export(self) -> Iterator[dict[str, Any]]:
        for mute in self.stored().values():
            mute.repeat_days = in_week_order(mute.repeat_days)
            window = {key: getattr(mute, f"repeat_{key}") for key in WindowKeys.model_fields}
            yield self.written(mute, repeat=WindowKeys.written(**window) if mute.window else None)


def _in_utc(moment: datetime, zone: str) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(zone)).astimezone(UTC)
