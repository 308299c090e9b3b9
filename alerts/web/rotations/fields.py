from datetime import UTC, datetime
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.dateparse import parse_datetime

from alerts.routing.rotations.models import YEARS


class WallClockField(forms.CharField):
    """A date and a time without a zone. Django's own field refuses those around a clock change."""

    def __init__(self, **options: Any) -> None:
        super().__init__(widget=forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M"), **options)

    def clean(self, value: Any) -> datetime | None:
        if not (text := super().clean(value)):
            return None
        try:
            moment = parse_datetime(text)
        except ValueError:
            moment = None
        if moment is None or moment.year not in YEARS:
            raise forms.ValidationError(f"Give a date and a time between {YEARS[0]} and {YEARS[-1]}.")
        return moment


class MomentField(WallClockField):
    """In the reader's zone, unless the text has an offset."""

    def prepare_value(self, value: Any) -> Any:
        return timezone.make_naive(value) if isinstance(value, datetime) else value

    def clean(self, value: Any) -> datetime | None:
        if (moment := super().clean(value)) is None:
            return None
        return (moment if moment.tzinfo else timezone.make_aware(moment)).astimezone(UTC)
