"""Reading a report from a request: all of it, or an error that names the item and the field."""

import json
import zlib
from typing import Any, TypeVar

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.parser import Parser
from pydantic import TypeAdapter, ValidationError

from alerts.api.errors import InvalidInputError, Problem
from channels.text import clean

MAX_ITEMS = 5_000
MAX_PROBLEMS_SHOWN = 50

T = TypeVar("T")


def read_items(request: HttpRequest, items_type: TypeAdapter[list[T]]) -> list[T]:
    """The body's one item or list of items."""
    document = read_json(request)
    items = document if isinstance(document, list) else [document]
    if len(items) > MAX_ITEMS:
        raise HttpError(413, f"{len(items):,} items is over the limit of {MAX_ITEMS:,} for one request")
    try:
        return items_type.validate_python(items)
    except ValidationError as error:
        details = error.errors(include_input=False, include_context=False)[:MAX_PROBLEMS_SHOWN]
        problems = [
            Problem(index=int(index), field=".".join(map(str, path)), message=clean(detail["msg"]))
            for detail in details
            for index, *path in [detail["loc"]]
        ]
        raise InvalidInputError(problems) from None


def parse_json(body: bytes) -> Any:
    # The standard parser, because the faster ones refuse a whole body over one lone surrogate.
    return json.loads(body.decode("utf-8-sig", errors="replace"), strict=False)


def read_json(request: HttpRequest) -> Any:
    try:
        return parse_json(read_bytes(request))
    except RecursionError:
        raise InvalidInputError([Problem(message="The body is nested too deeply")]) from None
    except ValueError as error:
        raise InvalidInputError([Problem(message=f"The body is not valid JSON: {error}")]) from None


def read_bytes(request: HttpRequest) -> bytes:
    """A chunked body can be read only once, and a signature is checked before it is parsed."""
    if "tocsin.body" not in request.META:
        request.META["tocsin.body"] = _whole_body(request)
    body: bytes = request.META["tocsin.body"]
    return body


class BodyParser(Parser):
    """So that routes whose body Ninja validates take and refuse the same bodies as reports do."""

    def parse_body(self, request: HttpRequest) -> Any:
        return read_json(request)


def too_big() -> HttpError:
    return HttpError(413, f"The body is over the limit of {settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20} MB")


def _whole_body(request: HttpRequest) -> bytes:
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    try:
        # Django reads a body without a Content-Length as empty, but the server has joined its chunks.
        chunked = request.META.get("wsgi.input_terminated") and not request.META.get("CONTENT_LENGTH")
        body: bytes = request.META["wsgi.input"].read(limit + 1) if chunked else request.body
        if request.META.get("HTTP_CONTENT_ENCODING", "").lower() == "gzip" and len(body) <= limit:
            body = zlib.decompressobj(wbits=31).decompress(body, limit + 1)
    except RequestDataTooBig:
        raise too_big() from None
    except zlib.error as error:
        raise InvalidInputError([Problem(message=f"The body is not valid gzip: {error}")]) from None
    if len(body) > limit:
        raise too_big()
    return body


def documented_body(item_type: Any) -> dict[str, Any]:
    """The OpenAPI description of a body that `read_items` reads; pass it as `openapi_extra`."""
    item = TypeAdapter(item_type).json_schema()
    definitions = item.pop("$defs", {})

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(child) for child in node]
        if not isinstance(node, dict):
            return node
        target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
        return {k: inlined(v) for k, v in {**target, **node}.items() if k not in ("$ref", "discriminator")}

    item = inlined(item)
    schema = {"anyOf": [item, {"type": "array", "items": item, "maxItems": MAX_ITEMS}]}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
