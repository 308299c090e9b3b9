"""Entries that a plain comparison of fields cannot give."""

from typing import Any

from auditlog.models import LogEntry
from auditlog.signals import post_log
from django.contrib.auth.signals import user_logged_in, user_logged_out
from django.dispatch import receiver

from alerts.accounts.audit.coverage import HIDDEN
from alerts.accounts.audit.trail import Action, record_for_user
from alerts.accounts.models import User
from channels.configure import stored_settings
from channels.models import WithSettings


@receiver(user_logged_in)
def _signed_in(user: User, **_: Any) -> None:
    record_for_user(Action.SIGNED_IN, user, by=user.email)


@receiver(user_logged_out)
def _signed_out(user: User | None, **_: Any) -> None:
    if user:
        record_for_user(Action.SIGNED_OUT, user)


@receiver(post_log)
def _name_changed_settings(
    instance: WithSettings, instance_old: WithSettings | None, log_entry: LogEntry | None, **_: Any
) -> None:
    if not log_entry or log_entry.action == Action.DELETED or "sealed_settings" not in log_entry.changes:
        return
    log_entry.changes = with_settings_named(log_entry.changes, instance, instance_old)
    log_entry.save(update_fields=["changes"])


def with_settings_named(
    changes: dict[str, Any], row: WithSettings, before_saving: WithSettings | None = None
) -> dict[str, Any]:
    """A channel's or a source's settings are one encrypted field. Say which of them changed."""
    if (settings := stored_settings(row)) is None:
        return changes
    old = before_saving and stored_settings(before_saving)
    before = old.model_dump(mode="json") if old else {}
    named = {field: change for field, change in changes.items() if field != "sealed_settings"}
    for name, value in settings.model_dump(mode="json").items():
        if value != before.get(name) and (value or before):
            secret = name in settings.secret_fields()
            named[name] = (HIDDEN, HIDDEN) if secret else (before.get(name), value)
    return named
