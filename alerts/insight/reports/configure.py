"""Saving a weekly report. Its page and `apply` both come through here."""

from collections.abc import Iterable, Iterator, Sequence

from django.core.exceptions import ValidationError
from django.utils import timezone

from alerts.accounts.models import User
from alerts.insight.faults import channel_fault
from alerts.insight.reports.models import WeeklyReport
from alerts.insight.reports.sending import channel_for, readers_of
from channels.models import Channel
from deliveries.db.locks import rules_lock

_SCHEDULE = ("day", "at", "timezone")


def save_report(report: WeeklyReport, users: Sequence[User]) -> None:
    """Raises ValidationError, by field."""
    report.full_clean()
    if not users and (report.channel is None or report.channel.provider.needs_address):
        raise ValidationError({"users": "Pick at least one user, or a chat channel."})
    with rules_lock():
        if stored := WeeklyReport.objects.filter(pk=report.pk).first():
            is_moved = any(getattr(stored, name) != getattr(report, name) for name in _SCHEDULE)
            report.since, report.queued_for = timezone.now() if is_moved else stored.since, stored.queued_for
        report.save()
        report.users.set(users)


def warnings_on_reports(reports: Iterable[WeeklyReport]) -> dict[WeeklyReport, list[str]]:
    mail = Channel.installation_mail()
    return {report: list(_warnings(report, mail)) for report in reports}


def _warnings(report: WeeklyReport, mail: Channel) -> Iterator[str]:
    if not (readers := readers_of(report)):
        yield f'The report "{report}" reaches nobody: its channel or its users are gone.'
    # One of each sort: the chat channel, and any user.
    for user in {reader is None: reader for reader in readers}.values():
        if fault := channel_fault(channel_for(report, user, mail), timezone.now()):
            yield f"{fault.text}."
