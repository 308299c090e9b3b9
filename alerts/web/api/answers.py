from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from django.core.serializers.json import DjangoJSONEncoder
from django.http import HttpResponse
from pydantic import BaseModel


class Accepted(BaseModel):
    accepted: int


def accepted(count: int) -> HttpResponse:
    """The answer to a report, written directly because it is by far the most common one."""
    return HttpResponse(b'{"accepted": %d}' % count, content_type="application/json")


def listed(items: Sequence[Mapping[str, Any]], cursor: str | None, **more: str) -> HttpResponse:
    """A `Page`, written directly: a model for each row would cost more than reading the row does."""
    spell_time = DjangoJSONEncoder().default  # as in every other answer
    content = orjson.dumps(
        {"items": items, "next": cursor, **more}, spell_time, orjson.OPT_PASSTHROUGH_DATETIME
    )
    return HttpResponse(content, content_type="application/json; charset=utf-8")
