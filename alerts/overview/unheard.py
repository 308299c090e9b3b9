"""The workflows whose next failure would reach nobody."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache
from typing import NamedTuple

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.urls import reverse

from alerts.accounts.models import User
from alerts.catalog.models import Asset
from alerts.routing.failing_channels import PATIENCE
from alerts.rules.audience import Audience
from alerts.rules.book import current_book
from alerts.rules.happenings import of_run
from alerts.rules.subjects import Subject, subjects_in
from alerts.workflows.models import RunStatus
from alerts.workflows.subscriptions import choices_of
from channels.configure import stored_settings
from channels.models import Channel


class Fault(NamedTuple):
    text: str
    fix: str
    url: str = ""  # by default, the workflow's page


class Unheard(NamedTuple):
    id: int
    name: str
    faults: list[Fault]


NO_ALERT = Fault("It has no alert, and no rule covers it", "Pick channels")


def unheard_workflows(now: datetime) -> list[Unheard]:
    """Those that someone set up come first, since people count on them."""
    subjects = subjects_in(Asset.objects.workflows())
    choices, book, audience = choices_of(subjects), current_book(), Audience(subjects.values())
    channels = {channel.pk: channel for channel in Channel.with_built_in.select_related("health")}
    active = set(User.objects.filter(is_active=True).values_list("email", flat=True))
    failure = of_run(RunStatus.FAILED)

    @cache
    def fault_of(channel: Channel) -> Fault | None:
        return channel_fault(channels.get(channel.pk, channel), now)

    def ways(subject: Subject) -> Iterator[Fault | None]:
        """For each way that its failure takes, what blocks it."""
        for channel_id, recipients in choices[subject.id].items():
            if recipients and active.isdisjoint(recipients):
                yield Fault(f"No longer an active user: {', '.join(recipients)}", "Pick recipients")
            elif channel_id in channels:
                yield fault_of(channels[channel_id])
        for matcher in book.matching(subject, failure):
            for destination in matcher.parts.destinations:
                reach = audience.reach(destination, subject)
                yield from (fault_of(recipient.channel) for recipient in reach.recipients)
                if reach.gap:
                    url = reverse("rules:detail", args=[matcher.rule.pk])
                    yield Fault(
                        f'The rule "{matcher.rule}" reaches nobody. {reach.gap}', "Open the rule", url
                    )

    found = []
    for subject in subjects.values():
        faults = {}
        for fault in ways(subject):
            if fault is None:
                break
            faults[fault] = True
        else:
            found.append(Unheard(subject.id, subject.label, list(faults) or [NO_ALERT]))
    return sorted(found, key=lambda workflow: (workflow.faults == [NO_ALERT], workflow.name))


def channel_fault(channel: Channel, now: datetime) -> Fault | None:
    health = getattr(channel, "health", None)
    if not channel.active:
        trouble = "is inactive"
    elif health and health.failing_since and (health.dead or health.failing_since <= now - PATIENCE):
        trouble = "is not delivering"
    elif _lacks_mail_server(channel):
        trouble = "has no mail server"
    else:
        return None
    if channel.built_in:
        log = reverse("admin:deliveries_logentry_changelist")
        return Fault(f"The installation's mail {trouble}: check EMAIL_URL", "Open the log", log)
    url = reverse("admin:channels_channel_change", args=[channel.pk])
    return Fault(f'The channel "{channel}" {trouble}', "Open the channel", url)


def _lacks_mail_server(channel: Channel) -> bool:
    try:
        return channel.type == "email" and not (
            settings.EMAIL_URL or getattr(stored_settings(channel), "host", "")
        )
    except InvalidToken:
        return True
