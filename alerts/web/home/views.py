"""The home page: is anything broken, and is it mine?"""

from datetime import datetime

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.accounts.roles import Permission
from alerts.common.tones import tone
from alerts.facts.catalog.models import Asset
from alerts.incidents.causes.regroup import regroup
from alerts.insight.present import WORST_FIRST, alerts_by_hour, broken, late
from alerts.web.charts.figures import Bars, Stack
from alerts.web.home.obstacles import gaps, own_health
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.narrowing import Narrowing
from alerts.web.pages.shell import is_htmx, render_page
from alerts.web.rotations.views.shown import Display
from alerts.web.workflows.views.checklist import checklist_for

_ROTATIONS_SHOWN = 4


@requires(Permission.READ)
@require_safe
def home(request: HttpRequest) -> HttpResponse:
    user, narrowing, now = user_of(request), Narrowing(request), timezone.now()
    context = {
        "title": "Home",
        "hide_system_banner": True,  # the page says it, and keeps it fresh
        "narrowing": narrowing,
        "health": own_health(),
    }
    if Asset.objects.exists():
        context |= _present(user, narrowing, now)
    if is_htmx(request):
        return render(request, "home/live.html", context)
    return render_page(request, "home/home.html", context | {"checklist": checklist_for(user)})


def _present(user: User, narrowing: Narrowing, now: datetime) -> dict[str, object]:
    regroup()
    display = Display()
    rota, rotations = display.rota, _rotations(display, user, narrowing.team, now)
    return {
        "broken": broken(user, narrowing.of_assets, on_call=rota.is_on_call(user.email, now)),
        "late": late(narrowing.of_assets),
        "on_call": [(rota.rotations[pk], display.standing(pk, now)) for pk in rotations[:_ROTATIONS_SHOWN]],
        "more_rotations": len(rotations[_ROTATIONS_SHOWN:]),
        "gaps": gaps(user, narrowing, rota, rotations, now),
        "timeline": _timeline(narrowing, now),
    }


def _rotations(display: Display, user: User, team: Team | None, now: datetime) -> list[int]:
    """The reader's come first. A team that names no rotation has those that its members are in."""
    rota = display.rota
    ids = list(rota.rotations)
    if team and team.on_call_id:
        ids = [pk for pk in ids if pk == team.on_call_id]
    elif team:
        ids = [pk for pk in ids if rota.people_of(pk).intersection(display.directory.members_of(team))]
    return sorted(
        ids,
        key=lambda pk: (
            user.email not in rota.duty(pk, now).people,
            user.email not in rota.people_of(pk),
            rota.rotations[pk].name.casefold(),
        ),
    )


def _timeline(narrowing: Narrowing, now: datetime) -> Bars:
    hours = alerts_by_hour(narrowing.of_assets, timezone.localtime(now))
    stacks = [
        Stack(severity.capitalize(), values, tone(severity))
        for severity in WORST_FIRST
        if any(values := [counts[severity] for counts in hours.values()])
    ]
    return Bars(
        "Alerts in each hour", [f"{timezone.localtime(start):%H:%M}" for start in hours], stacks, "alerts"
    )
