"""What would stop Tocsin from telling someone: a line for each sort. Overview and System have the rest."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from django.template.defaultfilters import pluralize
from django.urls import reverse

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.insight.faults import Fault, Fix, channel_fault
from alerts.insight.overview.shortlist import Shortlist
from alerts.insight.overview.tally import recent_tally
from alerts.insight.overview.unheard import shortfalls
from alerts.insight.rotations import RotationWarnings
from alerts.routing.rotations.rota import Rota
from alerts.system.banner import banner
from alerts.web.pages.narrowing import Narrowing
from channels.models import Channel
from deliveries.mail_server import has_mail_server


def own_health() -> list[Fault]:
    system = (Fix("See System", reverse("system")),)
    return [Fault(problem.text.rstrip("."), system) for problem in banner.problems]


def gaps(
    user: User, narrowing: Narrowing, rota: Rota, rotations: Sequence[int], now: datetime
) -> list[Fault]:
    found = (
        [*_channels(user, now), *_unheard(narrowing, now)] if user.can(Permission.VIEW_NOTIFICATIONS) else []
    )
    warnings = RotationWarnings(rota, now).faults(rotations)
    return found + _one_line(warnings, "warnings about rotations", reverse("on_call:list"))


def _channels(user: User, now: datetime) -> Iterator[Fault]:
    """An inactive channel counts only for what then goes unheard. Of contact methods, only the reader's."""
    own = set(user.contact_methods.values_list("channel", flat=True))
    has_mail = has_mail_server()
    channels = [
        channel
        for channel in Channel.with_built_in.filter(active=True).select_related("health").order_by("name")
        if (channel.pk in own if channel.is_personal else has_mail or not channel.built_in)
    ]
    faults = [fault for channel in channels if (fault := channel_fault(channel, now))]
    yield from _one_line(faults, "channels cannot deliver", reverse("overview") + "#deliveries")
    if not has_mail:
        text = "There is no mail server (EMAIL_URL) for emailing owners and whoever is on call"
        yield Fault(text, (Fix("See System", reverse("system")),))


def _unheard(narrowing: Narrowing, now: datetime) -> Iterator[Fault]:
    """The page refreshes often, so a kept list serves even after a change of settings."""
    environment, owned = narrowing.environment, narrowing.asset_ids
    if kept := None if environment else recent_tally(Shortlist, now):
        ids = kept.unheard
    else:
        ids = [asset.id for asset in shortfalls(now, environment or PRODUCTION).unheard]
    if count := sum(owned is None or pk in owned for pk in ids):
        text = f"{count:,} {pluralize(count, 'workflow or table,workflows or tables')} would fail unheard"
        yield Fault(text, (Fix("See which", f"{reverse('overview')}?{narrowing.query}#unheard"),))


def _one_line(faults: list[Fault], plural: str, url: str) -> list[Fault]:
    return [Fault(f"{len(faults):,} {plural}", (Fix("See which", url),))] if len(faults) > 1 else faults
