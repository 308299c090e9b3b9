"""People and what they set up, on top of the installation of `data`."""

from datetime import datetime, timedelta

from django.utils import timezone

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset
from alerts.routing.following.models import Follow
from benchmarks.inside.data import apply, rotation
from benchmarks.inside.history import ADDRESS, settle
from tests.support.factories import report_events

DAYS = 28


def add(squads: int) -> None:
    """Each has five people, a rotation and a mute. Does nothing to an installation that has them."""
    if Follow.objects.exists():
        return
    now, workflows = timezone.now(), list(Asset.objects.workflows().order_by("id"))
    people = [[f"person_{squad}_{n}@example.com" for n in range(5)] for squad in range(squads)]
    methods = [{"type": "email"}]
    apply(
        users=[{"email": address, "contact_methods": methods} for own in people for address in own],
        teams=[{"name": f"Squad {n}", "members": own} for n, own in enumerate(people)],
        rotations=[rotation(n, own if n else [ADDRESS, *own]) for n, own in enumerate(people)],
        mutes=[_mute(n, workflows[-1 - n % len(workflows)].name) for n in range(squads)],
    )
    for number in range(squads):
        own = [workflow.pk for workflow in workflows[1::2][number::squads]]
        Asset.objects.filter(id__among=own).update(owners=[f"Squad {number}"], tags=[f"tag_{number}"])
    tables = list(Asset.objects.filter(type="table").order_by("id").values_list("name", flat=True))
    for days in range(DAYS, -1, -1):
        report_events(*(_load(table, now - timedelta(days=days), is_last=not days) for table in tables))
    Follow.objects.bulk_create(
        Follow(user=user, asset=workflows[(user.pk + n) % len(workflows)], since=now)
        for user in User.objects.all()
        for n in range(3)
    )
    settle()


def _mute(number: int, workflow: str) -> dict[str, object]:
    """By name, pattern, owner and tag in turn. None has begun."""
    field, word = [
        ("assets", workflow),
        ("assets", f"{workflow[:-1]}*"),
        ("owners", f"Squad {number}"),
        ("tags", f"tag_{number}"),
    ][number % 4]
    times = {"start": "2198-01-01T00:00:00Z", "end": "2199-01-01T00:00:00Z"}
    return {"name": f"Mute {number}", "reason": "Planned work", field: [word], **times}


def _load(table: str, at: datetime, is_last: bool) -> dict[str, object]:
    """The first table's last load is empty."""
    rows = 0 if is_last and table == "table_0" else 10_000 + 7 * at.day
    return {"type": "table_metrics", "table": table, "at": at, "rows_written": rows}
