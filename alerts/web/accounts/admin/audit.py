import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from os.path import commonprefix
from typing import Any

from django.contrib import admin
from django.contrib.contenttypes.models import ContentType
from django.core.exceptions import ValidationError
from django.db.models import BooleanField, DateTimeField, DurationField, JSONField, QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.text import Truncator, capfirst
from unfold.decorators import display

from alerts.accounts.audit.coverage import AUDITED, HIDDEN
from alerts.accounts.audit.trail import Action
from alerts.accounts.models import AuditEntry
from alerts.accounts.roles import GRANTABLE
from alerts.common.durations import spell_duration
from deliveries.admin.history import HistoryAdmin
from deliveries.admin.times import spell_time

_COLOURS = {
    Action.CREATED.label: "success",
    Action.CHANGED.label: "info",
    Action.DELETED.label: "danger",
    Action.SIGN_IN_FAILED.label: "warning",
    Action.LOCKED_OUT.label: "danger",
    Action.SIGN_ON_REFUSED.label: "danger",
}
_CHANGES_LISTED = 4
_VALUE_LENGTH = 48
_NOTHING: tuple[object, ...] = (None, "None", "null", "", "[]", "{}", [])


class ActionFilter(admin.SimpleListFilter):
    title = parameter_name = "event"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(action.name.lower(), action.label) for action in Action]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        action = Action.__members__.get((self.value() or "").upper())
        return queryset if action is None else queryset.filter(action=action)


class KindFilter(admin.SimpleListFilter):
    title = parameter_name = "kind"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        labels = {*AUDITED, "inbox.alert"}
        kinds = [kind for kind in ContentType.objects.all() if ".".join(kind.natural_key()) in labels]
        return sorted((kind.model, capfirst(kind.name)) for kind in kinds)

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(content_type__model=self.value()) if self.value() else queryset


@admin.register(AuditEntry)
class AuditAdmin(HistoryAdmin):
    time_field = "timestamp"
    list_display = ["time", "who", "event", "what", "summary"]
    list_filter = [ActionFilter, KindFilter]
    list_select_related = ["content_type"]
    search_fields = ["actor_email", "object_repr"]
    search_help_text = "Search by who or what"
    fields = ["time", "who", "remote_addr", "event", "what", "details"]

    @display()
    def who(self, entry: AuditEntry) -> str:
        return str(entry.actor_email)

    @display(label=_COLOURS)
    def event(self, entry: AuditEntry) -> str:
        return Action(entry.action).label

    @display()
    def what(self, entry: AuditEntry) -> str:
        return f"{capfirst(entry.content_type.name)}: {Truncator(entry.object_repr).chars(100)}"

    @display(description="changes")
    def summary(self, entry: AuditEntry) -> str:
        changes = [] if entry.action in (Action.CREATED, Action.DELETED) else _changes(entry)
        parts = [_in_brief(*change) for change in changes[:_CHANGES_LISTED]]
        more = len(changes) - len(parts)
        return "; ".join([*parts, f"and {more} more"] if more else parts)

    @display(description="changes")
    def details(self, entry: AuditEntry) -> str:
        return render_to_string("accounts/admin/changes.html", {"changes": _changes(entry)})


def _changes(entry: AuditEntry) -> list[tuple[str, str, str]]:
    """Each field's name, with its value before and after."""
    model = entry.content_type.model_class()
    fields = {field.name: field for field in model._meta.fields} if model else {}
    rows = []
    for name, change in sorted((entry.changes or {}).items()):
        if isinstance(change, dict):  # added to, or taken from, a relation
            change = (None, change["objects"]) if change["operation"] == "add" else (change["objects"], None)
        before, after = (_text(value, fields.get(name)) for value in change)
        if name == "custom_permissions" and (entry.action == Action.CHANGED or "[]" in change):
            before, after = map(_permissions, change)
        if before or after:
            rows.append((name.removeprefix("sealed_").removeprefix("is_").replace("_", " "), before, after))
    return rows


def _in_brief(name: str, before: str, after: str) -> str:
    """Each value is shortened by itself, and a long one is shown from just before where the two part."""
    if HIDDEN in (before, after):
        return name
    shared = len(commonprefix([before, after]))  # noqa: RUF071 - they are texts, not paths
    if shared > _VALUE_LENGTH // 2 and max(len(before), len(after)) > _VALUE_LENGTH:
        before, after = (f"…{value[shared - _VALUE_LENGTH // 4 :]}" for value in (before, after))
    before, after = (Truncator(value).chars(_VALUE_LENGTH) for value in (before, after))
    return f"{name}: {' → '.join(filter(None, (before, after)))}{' removed' * (not after)}"


def _permissions(stored: str) -> str:
    """Here an empty list and no list are opposites."""
    if stored in ("None", "null"):
        return "those of the role"
    return ", ".join(p.label for p in GRANTABLE if p in json.loads(stored)) or "none"


def _text(value: Any, field: Any) -> str:
    """The trail stores a field's value as Python or JSON would write it, and a time in UTC."""
    if value in _NOTHING:
        return ""
    if value == HIDDEN:
        return HIDDEN
    with suppress(ValueError, TypeError, OverflowError, ValidationError):  # such as a `${VARIABLE}`
        if isinstance(field, JSONField):
            value = json.loads(value)
        elif isinstance(field, DateTimeField | DurationField | BooleanField):
            value = field.to_python(value)
        elif field and field.choices:
            value = {str(key): label for key, label in field.flatchoices}.get(value, value)
        return _in_words(value)
    return str(value)


def _in_words(value: Any) -> str:
    match value:
        case bool():
            return "Yes" if value else "No"
        case datetime():
            return spell_time(value if value.tzinfo else value.replace(tzinfo=UTC))
        case timedelta():
            return spell_duration(value)
        case dict():
            given = {key: one for key, one in value.items() if one not in _NOTHING}
            return f"({'; '.join(f'{key}: {_in_words(one)}' for key, one in given.items())})"
        case list():
            return ", ".join(map(_in_words, value))
    return str(value)
