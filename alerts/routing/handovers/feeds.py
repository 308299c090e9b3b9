"""Each person's shifts as an iCal calendar, at a secret address."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models.signals import post_save
from django.dispatch import receiver

from alerts.accounts.models import Token, User
from alerts.common.absolute_urls import absolute_url
from alerts.routing.handovers.models import Feed
from alerts.routing.rotations.rota import HORIZON, Rota
from alerts.routing.rotations.spells import spells_in
from channels.encryption import seal, unseal
from channels.text import one_line
from deliveries.models import Installation

BEHIND, AHEAD = timedelta(days=30), timedelta(days=120)


def feed_url(user: User) -> str:
    feed = Feed.objects.filter(user=user).first()
    return absolute_url("on_call:feed", unseal(feed.sealed_secret)) if feed else ""


def renew_feed(user: User) -> None:
    """The address before it stops working."""
    secret = secrets.token_urlsafe(32)
    values = {"digest": Token.digest_of(secret), "sealed_secret": seal(secret)}
    Feed.objects.update_or_create(user=user, defaults=values)


def feed_holder(secret: str) -> User | None:
    feed = Feed.objects.filter(digest=Token.digest_of(secret), user__is_active=True).first()
    return feed.user if feed else None


def calendar_of(user: User, now: datetime) -> bytes:
    import icalendar

    rota, uid = Rota(), Installation.current().uid
    start = now.astimezone(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - BEHIND
    calendar = icalendar.Calendar(version="2.0", prodid="-//Tocsin//On-call//EN")
    calendar.add("x-wr-calname", one_line(f"On call ({settings.INSTALLATION_NAME})"))
    calendar.add("refresh-interval", timedelta(hours=1), parameters={"VALUE": "DURATION"})
    for pk, rotation in rota.rotations.items():
        if user.email not in rota.people_since(pk, start):
            continue
        end = start + BEHIND + AHEAD if user.email in rota.people_of(pk) else now
        for spell in spells_in(rota, pk, start, end, user.email):
            # An event is known by its start, which must not move with the period.
            began = spell.start
            if began == start:
                if spell.end <= now:
                    continue
                began = spells_in(rota, pk, start - HORIZON, spell.end, user.email)[-1].start
            key = "always" if began == start - HORIZON else int(began.timestamp())
            event = icalendar.Event(uid=f"{pk}-{user.pk}-{key}@{uid}", transp="TRANSPARENT")
            event.add("summary", one_line(f"On call: {rotation}"))
            event.add("url", absolute_url("on_call:detail", pk))
            for name, moment in (("dtstart", began), ("dtend", spell.end), ("dtstamp", now)):
                event.add(name, moment.astimezone(UTC))
            calendar.add_component(event)
    return bytes(calendar.to_ical())


@receiver(post_save, sender=User)
def _end_with_the_user(instance: User, raw: bool, **_: Any) -> None:
    """Or reactivating them would revive the address."""
    if not (instance.is_active or raw):
        Feed.objects.filter(user=instance).delete()
