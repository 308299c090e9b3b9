"""Rules name their channels, teams and users, so they follow a change of name."""

from typing import Any

from django.db.models import Model, TextField
from django.db.models.functions import Cast
from django.db.models.signals import pre_save
from django.dispatch import Signal, receiver

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.rules.editing import rules_lock
from alerts.routing.rules.models import Rule
from channels.models import Channel

# Sent under `rules_lock` with `renamed`, which gives a list of the sender's names as they now read.
name_changed = Signal()

# The field that holds the name, and the destinations' key that repeats it.
_NAMED: dict[type[Model], tuple[str, str]] = {
    Channel: ("name", "channel"),
    Team: ("name", "teams"),
    User: ("email", "users"),
}


@receiver(pre_save, sender=Channel)
@receiver(pre_save, sender=Team)
@receiver(pre_save, sender=User)
def _follow(sender: type[Model], instance: Model, update_fields: Any, **_: Any) -> None:
    field, key = _NAMED[sender]
    if instance.pk is None or (update_fields and field not in update_fields):
        return
    new = getattr(instance, field)
    old = sender._base_manager.filter(pk=instance.pk).values_list(field, flat=True).first()
    if old in (None, new):
        return

    def renamed(value: Any) -> Any:
        if isinstance(value, list):
            return [new if name.casefold() == old.casefold() else name for name in value]
        return new if value == old else value

    with rules_lock():
        name_changed.send(sender, renamed=renamed)
        rules = Rule.objects.alias(text=Cast("destinations", TextField()))
        for rule in rules.filter(text__contains=f'"{key}"'):  # the others name nothing of this sort
            followed = [
                part | {key: renamed(part[key])} if key in part else part for part in rule.destinations
            ]
            if followed != rule.destinations:
                rule.destinations = followed
                rule.save()
