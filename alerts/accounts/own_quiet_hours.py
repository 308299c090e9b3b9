"""The quiet hours that a person sets for themselves. They hold back what goes to them, and nothing else."""

from itertools import count
from typing import Any

from django.db.models import Count, QuerySet
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from alerts.accounts.models import User
from deliveries.db.locks import own_quiet_hours_lock
from deliveries.models import QuietHours

MAX_WINDOWS = 20


def own_windows(user: User) -> QuerySet[QuietHours]:
    """Those that the person made and that reach nobody else. Any other is the administrators' to change."""
    personal = QuietHours.objects.filter(personal=True, everyone=False, channels=None)
    return personal.annotate(holders=Count("people")).filter(holders=1, pk__in=user.quiet_hours.all())


def save_own_window(user: User, window: QuietHours) -> None:
    with own_quiet_hours_lock():
        if window.pk is None:
            taken = set(QuietHours.objects.values_list("name", flat=True))
            # Only a label. It outlasts a change of address, because a configuration file may refer to it.
            window.name = next(name for n in count(1) if (name := f"{user.email[:90]} #{n}") not in taken)
            window.personal = True
        window.save()
        window.people.add(user)


@receiver(pre_delete, sender=User)
def _leave_with_the_person(instance: User, **_: Any) -> None:
    own_windows(instance).delete()
