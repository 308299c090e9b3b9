"""A large installation's figures take too long to count at each visit, so a task counts them ahead."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import TypeVar
from zoneinfo import ZoneInfo

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.accounts.people.names import name_key
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import subjects_in
from alerts.incidents.alerts.models import Alert
from alerts.insight.overview.attempts import Attempts, count_attempts
from alerts.insight.overview.models import Tally
from alerts.insight.overview.shortlist import Shortlist, count_shortlist
from alerts.insight.trends.counting import View, count_trends
from alerts.insight.trends.figures import LENGTHS, Period, Trends
from deliveries.db.sql import writing

LARGE = 10_000  # attempts in a day
MANY_ASSETS = 300  # workflows, and tables with tests
MANY_ALERTS = 1_000  # in the longest period of the trends
USABLE_FOR = timedelta(minutes=15)
TRENDS_EVERY = timedelta(hours=1)  # they read months of history, and move slowly

Count = TypeVar("Count", Attempts, Shortlist, Trends)


def keep_tally(now: datetime) -> None:
    attempts, shortlist = count_attempts(now), count_shortlist(now)
    _keep(Attempts, {"": attempts} if attempts.total > LARGE else {})
    _keep(Shortlist, {"": shortlist} if shortlist.workflows + shortlist.tables > MANY_ASSETS else {})
    last = Tally.objects.filter(key__startswith=Trends.__name__).values_list("figures", flat=True).first()
    if last is None or now - Trends.model_validate(last).at >= TRENDS_EVERY:
        _keep(Trends, _every_trend(now))


def recent_tally(kind: type[Count], now: datetime, view: str = "") -> Count | None:
    usable_for = USABLE_FOR + TRENDS_EVERY * (kind is Trends)
    kept = Tally.objects.filter(pk=kind.__name__ + view).values_list("figures", flat=True)
    return next((count for count in map(kind.model_validate, kept) if now - count.at <= usable_for), None)


def view_of(team: Team | None, period: Period) -> str:
    """Names one of the kept trends."""
    return f" {team.pk if team else 'all'} {period.days} {period.end.tzinfo}"


def trends_are_slow(now: datetime) -> bool:
    since = now - timedelta(days=max(LENGTHS))
    return Alert.objects.filter(occurred_at__gte=since)[MANY_ALERTS:].exists()


def _every_trend(now: datetime) -> dict[str, Trends]:
    """For each team and period, in each zone that a user has. None if they are quick to count."""
    zones = set(User.objects.filter(is_active=True).values_list("timezone", flat=True))
    if not zones or not trends_are_slow(now):
        return {}
    periods = [Period(now.astimezone(ZoneInfo(zone)), days) for zone in zones for days in LENGTHS]
    subjects = subjects_in(Asset.objects.all()).values()
    assets: dict[Team | None, frozenset[int] | None] = {None: None}
    for team in Team.objects.all():
        key = name_key(team.name)
        assets[team] = frozenset(subject.id for subject in subjects if key in subject.owner)
    views = {view_of(team, one): View(own, one) for team, own in assets.items() for one in periods}
    return dict(zip(views, count_trends(list(views.values())), strict=True))


def _keep(kind: type[Count], by_view: Mapping[str, Count]) -> None:
    rows = [Tally(kind.__name__ + view, count.model_dump(mode="json")) for view, count in by_view.items()]
    with writing():
        Tally.objects.filter(key__startswith=kind.__name__).delete()
        Tally.objects.bulk_create(rows, ignore_conflicts=True)  # another worker may have counted too
