"""Noticing that someone else saved while a form was open."""

import hashlib
import json
from typing import Any

from django.core.exceptions import ValidationError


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
