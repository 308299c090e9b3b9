"""The quiet hours that a person sets for themselves. They hold back what goes to them, and nothing else."""

from itertools import count

from django.db.models import Count, QuerySet

from alerts.accounts.models import User
from deliveries.db.locks import own_quiet_hours_lock
from deliveries.models import QuietHours

MAX_WINDOWS = 20


def own_windows(user: User) -> QuerySet[QuietHours]:
    """Those that the person made and that reach nobody else. Any other is the administrators' to change."""
    named = QuietHours.objects.filter(name__startswith=_prefix(user), everyone=False, channels=None)
    return named.annotate(holders=Count("people")).filter(holders=1, pk__in=user.quiet_hours.all())


def save_own_window(user: User, window: QuietHours) -> None:
    with own_quiet_hours_lock():
        if window.pk is None:
            taken = set(QuietHours.objects.values_list("name", flat=True))
            window.name = next(name for n in count(1) if (name := f"{_prefix(user)}{n}") not in taken)
        window.save()
        window.people.add(user)


def _prefix(user: User) -> str:
    return f"{user.email[:90]} #"
