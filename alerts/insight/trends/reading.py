"""Trends for a page or a report, with the people and assets that they name."""

from datetime import timedelta
from typing import NamedTuple, TypeVar

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.common.environments import PRODUCTION
from alerts.common.progress import UNWATCHED, Progress
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import owned_by
from alerts.insight.trends.counting import View, count_trends
from alerts.insight.trends.figures import Noisy, Period, Trends

Amount = TypeVar("Amount", int, timedelta)


class Changes(NamedTuple):
    """Since the period before, in per cent. None where there is nothing to compare."""

    incidents: int | None = None
    to_acknowledge: int | None = None
    to_recover: int | None = None
    pages: int | None = None


class Sleeper(NamedTuple):
    user: User
    pages: int
    asset: Asset | None


class Named(NamedTuple):
    woken: list[Sleeper]
    noisiest: list[tuple[Asset, Noisy]]


def current_trends(
    period: Period, team: Team | None = None, environment: str = PRODUCTION, progress: Progress = UNWATCHED
) -> Trends:
    view = View(frozenset(owned_by(team.name)) if team else None, period)
    return count_trends([view], environment, progress)[0]


def named(trends: Trends) -> Named:
    """Without those that have been deleted since."""
    asset_ids = [one.asset_id for one in trends.woken] + [one.asset_id for one in trends.noisiest]
    assets = {asset.pk: asset for asset in Asset.objects.filter(id__among=asset_ids)}
    users = {user.pk: user for user in User.objects.filter(id__among=[one.user_id for one in trends.woken])}
    return Named(
        [Sleeper(users[pk], pages, assets.get(asset)) for pk, pages, asset in trends.woken if pk in users],
        [(assets[one.asset_id], one) for one in trends.noisiest if one.asset_id in assets],
    )


def changes(trends: Trends) -> Changes:
    if not (before := trends.before):
        return Changes()
    return Changes(
        _change(trends.whole.incidents, before.incidents),
        _change(trends.whole.to_acknowledge, before.to_acknowledge),
        _change(trends.whole.to_recover, before.to_recover),
        _change(trends.pages, trends.pages_before),
    )


def _change(now: Amount | None, before: Amount | None) -> int | None:
    return None if now is None or not before else round(100 * (now / before - 1))
