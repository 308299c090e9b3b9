"""A turn queues a copy for each destination, once. Each copy is then tried until it arrives."""

from datetime import date, datetime
from functools import cache, partial
from zoneinfo import ZoneInfo

from django.utils import timezone

from alerts.accounts.models import User
from alerts.insight.reports.models import Copy, WeeklyReport
from alerts.insight.reports.wording import Letter, letter_for
from alerts.routing.contacts.errands import send_due
from alerts.routing.contacts.messages import post
from channels.models import Channel
from channels.provider import Outcome
from deliveries.db.locks import rules_lock


def send_reports() -> None:
    if _owed(timezone.now()):
        with rules_lock():
            for report, day in _owed(timezone.now()):
                WeeklyReport.objects.filter(pk=report.pk).update(queued_for=day)
                _queue(report, day)
    letters = cache(letter_for)
    due = Copy.objects.filter(due_at__lte=timezone.now()).select_related(
        "user", "report__channel", "report__team"
    )
    for copy in due.order_by("id"):
        # Before the claim, so that a long count does not use up the lease.
        letter = letters(copy.report, copy.until)
        send_due(Copy.objects.filter(pk=copy.pk), partial(_send, letter))


def send_now(report: WeeklyReport) -> None:
    """Of the seven days up to yesterday. Its next turn comes as usual."""
    with rules_lock():
        _queue(report, today_for(report))


def today_for(report: WeeklyReport) -> date:
    return timezone.localdate(timezone=ZoneInfo(report.timezone))


def readers_of(report: WeeklyReport) -> list[User | None]:
    """None stands for its chat channel."""
    in_chat = report.channel is not None and not report.channel.provider.needs_address
    return [*[None] * in_chat, *(user for user in report.users.all() if user.is_active)]


def channel_for(report: WeeklyReport, user: User | None, mail: Channel) -> Channel:
    """`mail` is the installation's."""
    if report.channel and report.channel.provider.needs_address == (user is not None):
        return report.channel
    return mail


def _owed(now: datetime) -> list[tuple[WeeklyReport, date]]:
    """After an outage, only the latest turn."""
    turns = ((report, report.last_turn(now)) for report in WeeklyReport.objects.select_related("channel"))
    return [(one, turn.date()) for one, turn in turns if turn > one.since and turn.date() != one.queued_for]


def _queue(report: WeeklyReport, day: date) -> None:
    """Whoever is still to get this week's copy gets no second one. An older week's is dropped."""
    report.copies.exclude(until=day).delete()
    waiting = set(report.copies.values_list("user", flat=True))
    Copy.objects.bulk_create(
        Copy(report=report, user=user, until=day, due_at=timezone.now())
        for user in readers_of(report)
        if (user.pk if user else None) not in waiting
    )


def _send(letter: Letter, claimed: list[Copy]) -> Outcome | None:
    """None if the reader has been taken off the report."""
    [copy] = claimed
    if copy.user not in readers_of(copy.report):
        return None
    channel = channel_for(copy.report, copy.user, Channel.installation_mail())
    return post(channel, copy.user.email if copy.user else "", *letter)
