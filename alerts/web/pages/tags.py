"""Small components that every page uses: `{% load pages %}`."""

from datetime import datetime, timedelta

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.timesince import timesince, timeuntil

from alerts.common.durations import spell_duration
from alerts.common.tones import tone
from channels import wording
from channels.text import web_link
from deliveries.admin.times import in_readers_zone, local_time, time_element

register = template.Library()
register.filter(tone)
register.filter(web_link)
register.filter(in_readers_zone)
register.simple_tag(local_time)


@register.simple_tag
def badge(value: str, label: str = "") -> str:
    return format_html(
        '<span class="t-badge t-{}">{}</span>', tone(value), label or wording.label(str(value))
    )


@register.simple_tag
def icon(name: str) -> str:
    """One of the Material Symbols, hidden from screen readers."""
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.simple_tag
def ago(moment: datetime | None, ahead: bool = False) -> str:
    """Without `ahead`, a time a few seconds off is taken for the work of a clock that runs fast."""
    if not moment:
        return "—"
    age = timezone.now() - moment
    if abs(age) < timedelta(minutes=1):
        return time_element(moment, "in under a minute" if ahead and age < timedelta() else "just now")
    past = age > timedelta()
    return time_element(
        moment, f"{timesince(moment, depth=1)} ago" if past else f"in {timeuntil(moment, depth=1)}"
    )


@register.filter
def duration(span: timedelta | None) -> str:
    return "—" if span is None else spell_duration(span, rounded=True)


@register.filter
def pairs(mapping: dict[str, str]) -> list[tuple[str, str]]:
    """For outside data, in which a key called `items` would stand in for the method."""
    return sorted(mapping.items())
