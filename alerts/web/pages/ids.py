"""Ids as addresses and forms give them."""

from typing import Any

from django import forms
from django.core.exceptions import BadRequest
from django.db.models import BigIntegerField


class IdField(forms.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=0, max_value=BigIntegerField.MAX_BIGINT, **options)


def is_id(text: str) -> bool:
    return text.isdecimal() and len(text) < 19


def posted_ids(texts: list[str]) -> list[int]:
    if not all(map(is_id, texts)):
        raise BadRequest("An id must be a whole number")
    return list(map(int, texts))
