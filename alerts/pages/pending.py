"""The server's half of a form whose edits wait for Save. `pending.js` is the other half."""

import hashlib
import json
from typing import Any

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.utils.html import format_html


class ConflictError(ValidationError):
    def __init__(self) -> None:
        super().__init__("Someone else saved changes while you were editing, so nothing was overwritten")


def version_of(stored: Any) -> str:
    """Stands for the values that a form was drawn from, whichever way they are changed later."""
    return hashlib.sha256(json.dumps(stored, sort_keys=True, default=str).encode()).hexdigest()


def ensure_unchanged(stored: Any, version: str) -> None:
    """Call this under the lock that the save holds."""
    if version_of(stored) != version:
        raise ConflictError


def refused(failure: str, error: ValidationError) -> HttpResponse:
    """Say why in the form's footer. The form itself is not drawn again, so it keeps its edits."""
    conflict = isinstance(error, ConflictError)
    causes = ". ".join([*error.messages, "Revert loads their version"] if conflict else error.messages)
    return HttpResponse(
        format_html("<strong>{}</strong> {}.", failure, causes),
        status=409 if conflict else 422,
        headers={"HX-Retarget": "find [data-pending-problem]", "HX-Reswap": "innerHTML"},
    )


def saved(toast: str, *events: str) -> HttpResponse:
    """Close the form's dialog, show the toast, and fire events that other parts of the page refresh on."""
    triggers = {"saved": True, "toast": toast, **dict.fromkeys(events, True)}
    return HttpResponse(status=204, headers={"HX-Trigger": json.dumps(triggers)})
