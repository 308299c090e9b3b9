"""A saved rule's parts and sentence. They cost more to work out than the rule does to fetch."""

from functools import lru_cache
from typing import Any, NamedTuple

import orjson
from django.db.models import TextField
from django.db.models.functions import Cast

from alerts.routing.rules import wording
from alerts.routing.rules.spec import Parts

# For `values_list`. A rule that has been read before is then not even decoded.
PARTS_AS_TEXT = [Cast(name, TextField()) for name in Parts.model_fields]


class Reading(NamedTuple):
    stored: dict[str, list[Any]]
    parts: Parts
    sentence: str


@lru_cache(maxsize=1_024)
def reading_of(*parts_as_text: str) -> Reading:
    stored = dict(zip(Parts.model_fields, map(orjson.loads, parts_as_text), strict=True))
    parts = Parts.model_validate(stored)
    return Reading(stored, parts, wording.sentence(parts))
