"""The server's half of a form whose edits wait for Save. `pending.js` is the other half."""

import json

from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpResponse
from django.utils.html import format_html

from alerts.common.edit_conflicts import ConflictError


def faults_of(form: BaseForm, *only: str) -> list[str]:
    """The form's errors, each after its field's label. With `only`, just those of these fields."""
    fields = [field for field in form if not only or field.name in only]
    by_field = [f"{field.label}: {error}" for field in fields for error in field.errors]
    return by_field if only else [*by_field, *map(str, form.non_field_errors())]


def refused(failure: str, error: ValidationError) -> HttpResponse:
    """Say why in the form's footer. The form itself is not drawn again, so it keeps its edits."""
    conflict = isinstance(error, ConflictError)
    messages = [*error.messages, "Revert loads their version"] if conflict else error.messages
    causes = ". ".join(message.rstrip(".") for message in messages)
    return HttpResponse(
        format_html("<strong>{}</strong> {}.", failure, causes),
        status=409 if conflict else 422,
        headers={"HX-Retarget": "find [data-pending-problem]", "HX-Reswap": "innerHTML"},
    )


def saved(toast: str, *events: str) -> HttpResponse:
    """Close the form's dialog, show the toast, and fire events that other parts of the page refresh on."""
    triggers = {"saved": True, "toast": toast, **dict.fromkeys(events, True)}
    return HttpResponse(status=204, headers={"HX-Trigger": json.dumps(triggers)})
