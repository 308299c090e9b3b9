from datetime import UTC, datetime
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html

register = template.Library()


@register.filter
def shift_time(moment: datetime) -> str:
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localtime().year else f" {local.year}"
    text = f"{local:%a} {local.day} {local:%b}{year}, {local:%H:%M}"
    return format_html('<time datetime="{}">{}</time>', local.isoformat("T", "minutes"), text)


@register.simple_tag
def shift_url(rotation_id: int, whose: str, start: datetime, end: datetime) -> str:
    times = {"start": start.astimezone(UTC).isoformat(), "end": end.astimezone(UTC).isoformat()}
    return f"{reverse('on_call:shift', args=[rotation_id])}?{urlencode({'whose': whose, **times})}"
