from datetime import datetime, timedelta
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.insight.rotations import AHEAD, RotationWarnings
from alerts.routing.handovers.feeds import feed_url
from alerts.routing.rotations.models import Rotation
from alerts.routing.rotations.spells import joined, spells_in
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page
from alerts.web.rotations.views.shown import Display, ShownShift, Standing

OWN_AHEAD = timedelta(days=60)
OWN_SHOWN = 4


class Bar(NamedTuple):
    shift: ShownShift
    left: str  # in per cent
    width: str


class Row(NamedTuple):
    rotation: Rotation
    standing: Standing
    bars: list[Bar]
    warnings: list[str]


@requires(Permission.READ)
def rotation_list(request: HttpRequest) -> HttpResponse:
    display, user, now = Display(), user_of(request), timezone.now()
    rota, warnings = display.rota, RotationWarnings(display.rota, now)
    own = sorted(
        spell
        for pk in rota.rotations
        if user.email in rota.people_of(pk)
        for spell in spells_in(rota, pk, now, now + OWN_AHEAD, user.email)
    )
    present = sum(spell.start == now for spell in own)
    context = {
        "title": "On-call",
        "rows": [
            _row(display, one, warnings.of(one.pk), now)
            for one in sorted(rota.rotations.values(), key=lambda r: r.name.lower())
        ],
        "own": [(spell, rota.rotations[spell.rotation_id]) for spell in own[: max(OWN_SHOWN, present + 1)]],
        "now": now,
        "horizon": now + OWN_AHEAD,
        "feed_url": feed_url(user),
    }
    return render_page(request, "on_call/list.html", context)


def _row(display: Display, rotation: Rotation, warnings: list[str], now: datetime) -> Row:
    rota, pk = display.rota, rotation.pk
    shifts = joined(rota.shifts(pk, now, now + AHEAD))
    bars = [
        Bar(shown, f"{(start - now) / AHEAD:.2%}", f"{(end - start) / AHEAD:.2%}")
        for shown, (start, end, _) in zip(display.shifts(shifts, rota.people_of(pk)), shifts, strict=True)
    ]
    return Row(rotation, display.standing(pk, now), bars, warnings)
