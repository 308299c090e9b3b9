"""The models whose every `save()` and `delete()` enters the audit trail."""

import re
from typing import Any

from auditlog.models import LogEntry
from auditlog.registry import auditlog
from auditlog.signals import pre_log
from django.apps import apps
from django.db.models.signals import pre_save
from django.dispatch import receiver

from alerts.accounts.audit.actor import current_actor

# Each model of configuration, with those of its fields that change by themselves.
AUDITED: dict[str, list[str]] = {
    "accounts.token": ["first_used_at"],
    "accounts.user": ["last_login", "access_salt", "refused_by_sso"],
    "catalog.asset": [],
    "channels.channel": ["public_only"],
    "contacts.contactmethod": ["channel"],
    "deliveries.quiethours": [],
    "django_celery_beat.clockedschedule": [],
    "django_celery_beat.crontabschedule": [],
    "django_celery_beat.intervalschedule": [],
    "django_celery_beat.periodictask": ["date_changed", "last_run_at", "total_run_count"],
    "django_celery_beat.solarschedule": [],
    "escalation.handling": [],
    "following.follow": [],
    "escalation.policy": [],
    "expectations.expectation": ["excuse", "last_start", "look_at", "since", "unheard_until"],
    "handovers.feed": [],
    "inbox.mute": ["from_file"],
    "reports.weeklyreport": ["since", "queued_for"],
    "rotations.override": [],
    "rotations.rotation": ["calendar_copy", "calendar_fault", "calendar_read_at"],
    "rules.rule": ["stamp"],
    "rules.team": [],
    "smart.smartsettings": [],
    "sources.source": [],
    "subscriptions.workflowpattern": [],
    "tables.tablelimits": [],
    "templates_app.savedtemplate": [],
}
# Of a field with such a name, the trail says only that it changed. A channel's `digest_time` is not one.
SECRET_FIELD = re.compile("password|secret|sealed|digest$|token|credential")
HIDDEN = "(hidden)"


def hide(value: str) -> str:
    return HIDDEN


def cover_models() -> None:
    for label, ignored in AUDITED.items():
        model = apps.get_model(label)
        fields = [f.name for f in model._meta.fields if f.name not in ("id", *ignored)]
        auditlog.register(
            model,
            include_fields=fields,
            mask_fields=[name for name in fields if SECRET_FIELD.search(name)],
            mask_callable=f"{__name__}.hide",
            m2m_fields={field.name for field in model._meta.many_to_many},
        )


@receiver(pre_log)
def _is_configuration(instance: object, **_: Any) -> bool:
    """Tocsin makes its built-in channels by itself."""
    return not getattr(instance, "built_in", False)


@receiver(pre_save, sender=LogEntry)
def _name_the_actor(instance: LogEntry, **_: Any) -> None:
    if instance._state.adding:
        instance.actor_email, instance.remote_addr = current_actor.get()
