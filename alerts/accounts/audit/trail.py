"""Writing to the audit trail directly, for what happens in bulk or changes no row."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from auditlog.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db.models import IntegerChoices, Model
from django.utils import timezone

from alerts.accounts.audit.actor import current_actor
from alerts.accounts.models import User
from deliveries.db.sql import insert_rows


class Action(IntegerChoices):
    CREATED = LogEntry.Action.CREATE
    CHANGED = LogEntry.Action.UPDATE
    DELETED = LogEntry.Action.DELETE
    ACKNOWLEDGED = 10
    SIGNED_IN = 11, "Signed in"
    SIGNED_OUT = 12, "Signed out"
    SIGN_IN_FAILED = 13, "Sign-in failed"
    LINK_MADE = 14, "Password link made"
    LOCKED_OUT = 15, "Locked out"
    SIGN_ON_REFUSED = 16, "Single sign-on refused"
    RESOLVED = 17
    REOPENED = 18
    COMMENTED = 19
    RETIRED = 20
    REVIVED = 21


class AuditedRow(NamedTuple):
    """A row that was acted on."""

    pk: int
    name: str
    changes: Mapping[str, tuple[Any, Any]] = {}  # before and after, by field; never a secret


def record(
    action: Action, model: type[Model], subjects: Iterable[tuple[int, str, Any]], by: str = ""
) -> None:
    """Two queries for any number of `AuditedRow`s. Call it in the transaction that made the change."""
    rows = [(str(pk), pk, name, dict(changes)) for pk, name, changes in subjects]
    if not rows:
        return
    actor = current_actor.get()
    # Not through the manager's cache, which would make the first call cost more queries than the next.
    kind, _ = ContentType.objects.get_or_create(app_label=model._meta.app_label, model=model._meta.model_name)
    shared = {
        "action": action,
        "content_type": kind.pk,
        "timestamp": timezone.now(),
        "actor_email": by or actor.name,
        "remote_addr": actor.address,
    }
    insert_rows(LogEntry, ["object_pk", "object_id", "object_repr", "changes"], rows, shared=shared)


def record_for_user(action: Action, user: User, by: str = "") -> None:
    record(action, User, [AuditedRow(user.pk, user.email)], by)
