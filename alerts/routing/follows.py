"""Starting to follow an asset, and stopping."""

from datetime import datetime

from django.db.models import Case, When

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import AFFECTING_KINDS, Alert, State, alert_rows
from alerts.routing.channel_state import fault_of
from alerts.routing.following.models import Follow
from alerts.routing.following.reach import bearing_on
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.hearing import Origin, OriginKind
from alerts.routing.resolver.methods import Methods
from alerts.routing.resolver.routes import routes_of_followers_for
from channels.message import Severity, Topic
from deliveries import outbox
from deliveries.db.locks import alerts_lock
from deliveries.models import Notice
from deliveries.queueing import enqueue


def follow(user: User, asset: Asset, now: datetime) -> None:
    """If it is affected already they are told so, since only those who heard of a problem hear of its end."""
    with alerts_lock():
        _, is_new = Follow.objects.get_or_create(user=user, asset=asset, defaults={"since": now})
        ongoing = Alert.objects.filter(
            incident__asset__among=bearing_on([asset.pk]),
            incident__state__in=(State.OPEN, State.ACKNOWLEDGED),
            kind__in=sorted(AFFECTING_KINDS),
            withheld_for="",
        )
        gravest = ongoing.order_by(Case(When(severity=Severity.CRITICAL, then=0), default=1), "-id")
        if is_new and (pk := gravest.values_list("id", flat=True).first()):
            told = Notice.objects.filter(alert_id=pk, topic=Topic.RAISED, address=user.email, followed=None)
            told.update(followed=asset.display_name or asset.name)  # for another reason
            routes = routes_of_followers_for(alert_rows(Alert.objects.filter(pk=pk)), now)
            if enqueue((route for route in routes if route.address == user.email), now):
                outbox.wake_up.send()


def obstacle_to_hearing(user: User, now: datetime) -> str:
    """Empty if any of their first methods works."""
    audience = Audience(now=now)
    person = audience.as_person(
        audience.at(Origin(OriginKind.FOLLOW), audience.configuration.mail, user.email)
    )
    ways = [way for way in Methods(audience, now).of(person, Severity.CRITICAL) if not way.delay]
    faults = [(way.channel, fault_of(way.channel, now)) for way in ways]
    return "{} {}".format(*faults[0]) if all(fault for _, fault in faults) else ""


def unfollow(user: User, asset: Asset) -> None:
    Follow.objects.filter(user=user, asset=asset).delete()
