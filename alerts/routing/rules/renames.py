"""Whatever names a channel, rotation, team or user follows a change of name."""

from typing import Any

from django.db.models import Exists, Model, OuterRef, Q
from django.db.models.signals import post_delete, pre_save
from django.dispatch import Signal, receiver
from django.utils import timezone

from alerts.accounts.models import FormerAddress, User
from alerts.accounts.people.models import Team
from alerts.accounts.people.names import name_key
from alerts.common.alert_window import ALERT_WINDOW
from alerts.incidents.alerts.models import Alert, Incident, Telling
from alerts.routing.rotations.configure import follow_address
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.models import Rule
from alerts.routing.workflows.models import Subscription
from alerts.routing.workflows.subscriptions import choices_of, save_choices
from channels.models import Channel
from deliveries.db.locks import outbox_lock, rules_lock
from deliveries.models import Envelope, Notice

# Sent under `rules_lock` with `renamed`, which gives a list of the sender's names as they now read.
name_changed = Signal()

# The field that holds the name, and the destinations' keys that repeat it.
_NAMED: dict[type[Model], tuple[str, set[str]]] = {
    Channel: ("name", {"channel"}),
    Rotation: ("name", {"on_call", "next_on_call"}),
    Team: ("name", {"teams"}),
    User: ("email", {"users", "emails", "recipients"}),
}


@receiver(pre_save, sender=Channel)
@receiver(pre_save, sender=Rotation)
@receiver(pre_save, sender=Team)
@receiver(pre_save, sender=User)
def _follow(sender: type[Model], instance: Model, update_fields: Any, **_: Any) -> None:
    field, keys = _NAMED[sender]
    if instance.pk is None or (update_fields and field not in update_fields):
        return
    new = getattr(instance, field)
    old = sender._base_manager.filter(pk=instance.pk).values_list(field, flat=True).first()
    if old in (None, new):
        return

    def renamed(value: Any) -> Any:
        if isinstance(value, list):
            return list(dict.fromkeys(new if name.casefold() == old.casefold() else name for name in value))
        return new if value == old else value

    with rules_lock():
        name_changed.send(sender, renamed=renamed)
        for rule in Rule.objects.all():
            followed = [
                part | {key: renamed(part[key]) for key in keys & part.keys()} for part in rule.destinations
            ]
            if followed != rule.destinations:
                rule.destinations = followed
                rule.save()
        if isinstance(instance, User | Team):  # tools go on reporting the former name
            instance.aliases = [name for name in (*instance.aliases, old) if name_key(name) != name_key(new)]
            sender._base_manager.filter(pk=instance.pk).update(aliases=instance.aliases)
        if sender in (User, Rotation):
            picked = Subscription.objects.values_list("asset", "recipients")
            stored = choices_of({pk for pk, recipients in picked if old in recipients})
            wanted = {pk: {c: renamed(who) for c, who in choice.items()} for pk, choice in stored.items()}
            save_choices(wanted, former_users=[new])
        if sender is User:
            follow_address(renamed)
            _readdress_notices(old, new)


def _readdress_notices(old: str, new: str) -> None:
    """Sent ones too while their alert matters, or it would be sent again, and its recovery to `old`."""
    lately = Q(resolved_at=None) | Q(resolved_at__gt=timezone.now() - ALERT_WINDOW)
    recent = Alert.objects.filter(lately | Q(incident__in=Incident.objects.filter(lately)))
    key = {
        field: OuterRef(field) for field in ("alert_id", "channel", "topic", "template", "step", "opening")
    }
    with outbox_lock():
        Notice.objects.filter(
            Q(state__in=Notice.UNFINISHED) | Q(alert_id__in=recent.values("id")),
            ~Exists(Notice.objects.filter(address=new, **key)),
            address=old,
        ).update(address=new)
        same = Telling.objects.filter(
            address=new, incident=OuterRef("incident"), channel_id=OuterRef("channel_id")
        )
        Telling.objects.filter(~Exists(same), address=old).update(address=new)
        Envelope.objects.filter(address=old, due_at__isnull=False).update(address=new)


@receiver(post_delete, sender=User)
def _remember_leaver(instance: User, **_: Any) -> None:
    addresses = [FormerAddress(address=key) for key in map(name_key, instance.names) if "@" in key]
    FormerAddress.objects.bulk_create(addresses, ignore_conflicts=True)
