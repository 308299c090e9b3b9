"""The one way to show a time, in the admin and on our own pages. It is in the reader's zone."""

from datetime import datetime
from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.utils import timezone
from django.utils.html import format_html


def spell_time(moment: datetime) -> str:
    local = timezone.localtime(moment)
    year = "" if local.year == timezone.localtime().year else f" {local.year}"
    return f"{local.day} {local:%b}{year}, {local:%H:%M:%S}"


def local_time(moment: datetime | None) -> str:
    return time_element(moment, spell_time(moment)) if moment else "—"


def time_element(moment: datetime, text: str) -> str:
    local = timezone.localtime(moment)
    exact = f"{local:%Y-%m-%d %H:%M:%S %Z}"
    return format_html(
        '<time datetime="{}" title="{}">{}</time>', local.isoformat("T", "seconds"), exact, text
    )


def time_of(field: str, label: str) -> Any:
    """A method for an admin, to list in place of the field."""

    @admin.display(description=label, ordering=field)
    def show(self: object, row: object) -> str:
        return local_time(attrgetter(field)(row))

    return show
