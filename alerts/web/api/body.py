"""Reading a report from a request: all of it, or an error that names the item and the field."""

import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from django.conf import settings
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.parser import Parser
from pydantic import TypeAdapter, ValidationError

from alerts.accounts.roles import Permission
from alerts.common.budget import MAX_ENTRIES, MAX_ITEMS, TooManyEntriesError, within_budget
from alerts.common.fields import parse_json
from alerts.web.api.answers import Accepted
from alerts.web.api.auth import Requires
from alerts.web.api.errors import REFUSALS, InputProblem, InvalidInputError
from channels.text import clean, cut

MAX_VALUES = 2_000_000  # once parsed, even `{}` takes some 70 bytes
MAX_VALUES_OUTSIDE_REPORTS = 50_000  # there an error is built for each one that is wrong
MAX_PROBLEMS_SHOWN = 50
_LONGEST_FIELD_SHOWN = 1_000
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'",[{'))

T = TypeVar("T")


def read_items(request: HttpRequest, items_type: TypeAdapter[list[T]]) -> list[T]:
    """The body's one item or list of items."""
    document = read_json(request, MAX_VALUES)
    items = document if isinstance(document, list) else [document]
    if len(items) > MAX_ITEMS:
        raise HttpError(413, f"{len(items):,} items is over the limit of {MAX_ITEMS:,} for one request")
    _keep_run_ids_as_written(items, request)
    try:
        return within_budget(items_type.validate_python, items)
    except TooManyEntriesError:
        raise HttpError(413, f"The body's lists are over the limit of {MAX_ENTRIES:,} entries") from None
    except ValidationError as error:
        details = error.errors(include_url=False, include_input=False, include_context=False)
        problems = [
            problem_at(path, detail["msg"], int(index))
            for detail in details[:MAX_PROBLEMS_SHOWN]
            for index, *path in [detail["loc"]]
        ]
        raise InvalidInputError(problems) from None


def _keep_run_ids_as_written(items: list[Any], request: HttpRequest) -> None:
    """As a float, a fine timestamp would lose the digits that tell two runs apart."""
    places = [n for n, item in enumerate(items) if type(item) is dict and type(item.get("run_id")) is float]
    if places:
        written = parse_json(read_bytes(request), parse_float=str)
        for place in places:
            items[place]["run_id"] = (written[place] if isinstance(written, list) else written)["run_id"]


def problem_at(path: Iterable[int | str], message: str, index: int | None = None) -> InputProblem:
    field = cut(".".join(map(str, path)), _LONGEST_FIELD_SHOWN)  # it may hold a key of the body
    return InputProblem(index=index, field=field, message=clean(message).removeprefix("Value error, "))


def read_json(request: HttpRequest, max_values: int) -> Any:
    body = read_bytes(request)
    if len(body) > max_values and _count_values(body) > max_values:
        raise HttpError(413, f"The body is over the limit of {max_values:,} JSON values")
    try:
        return parse_json(body)
    except RecursionError:
        raise InvalidInputError([InputProblem(message="The body is nested too deeply")]) from None
    except ValueError as error:
        raise InvalidInputError([InputProblem(message=f"The body is not valid JSON: {error}")]) from None


def read_bytes(request: HttpRequest) -> bytes:
    body = start_of_body(request)
    if len(body) > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise too_big()
    return body


def start_of_body(request: HttpRequest) -> bytes:
    """Up to one byte past the limit. It is kept, because a body can be read only once."""
    if "tocsin.body" not in request.META:
        request.META["tocsin.body"] = _unzipped(request, settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
    body: bytes = request.META["tocsin.body"]
    return body


class BodyParser(Parser):
    """So that routes whose body Ninja validates take and refuse the same bodies as reports do."""

    def parse_body(self, request: HttpRequest) -> Any:
        return read_json(request, MAX_VALUES_OUTSIDE_REPORTS)


def too_big() -> HttpError:
    return HttpError(413, f"The body is over the limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB")


def _unzipped(request: HttpRequest, size: int) -> bytes:
    # Django reads a body without a Content-Length as empty, but the server has joined its chunks.
    chunked = request.META.get("wsgi.input_terminated") and not request.META.get("CONTENT_LENGTH")
    body: bytes = (request.META["wsgi.input"] if chunked else request).read(size)
    if request.META.get("HTTP_CONTENT_ENCODING", "").lower() != "gzip" or len(body) == size:
        return body
    try:
        return zlib.decompressobj(wbits=31).decompress(body, size)
    except zlib.error as error:
        raise InvalidInputError([InputProblem(message=f"The body is not valid gzip: {error}")]) from None


def _count_values(body: bytes) -> int:
    """Without parsing it: every value but the outermost follows a comma or a bracket outside a string."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(None, _ALL_BUT_STRUCTURE).replace(b'""', b"")
    return 1 + sum(map(len, structure.split(b'"')[::2]))


def report_route(item_type: Any, **differences: Any) -> dict[str, Any]:
    """The options of a route that takes reports with `read_items`."""
    return {
        "auth": Requires(Permission.REPORT),
        "response": {200: Accepted, **REFUSALS},
        "openapi_extra": _documented_body(item_type),
    } | differences


def _documented_body(item_type: Any) -> dict[str, Any]:
    item = TypeAdapter(item_type).json_schema()
    definitions = item.pop("$defs", {})
    item = inlined(item, definitions)
    schema = {"anyOf": [item, {"type": "array", "items": item, "maxItems": MAX_ITEMS}]}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


def inlined(node: Any, definitions: Mapping[str, Any]) -> Any:
    """A JSON Schema without references."""
    if isinstance(node, list):
        return [inlined(child, definitions) for child in node]
    if not isinstance(node, dict):
        return node
    target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
    merged = {**target, **node}
    return {k: inlined(v, definitions) for k, v in merged.items() if k not in ("$ref", "discriminator")}
