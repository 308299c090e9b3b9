"""Each tool is an operation of the API, which gives it its arguments, its permission and its work."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from io import BytesIO
from typing import Any, cast
from urllib.parse import urlencode

from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIRequest
from django.http import HttpRequest, HttpResponse
from ninja.operation import Operation

from alerts.accounts.roles import Permission
from alerts.web.api.auth import Requires
from alerts.web.api.body import MAX_PROBLEMS_SHOWN, inlined, problem_at
from alerts.web.api.errors import Invalid
from alerts.web.api.parameters import unknown_parameter
from config.api import api
from config.assistants.answers import marked, shortened

USUAL_PAGE, LONGEST_PAGE = 10, 50
_NOT_PASSED_ON = ("tocsin.body", "HTTP_CONTENT_ENCODING")  # they are about the request's own body


@dataclass
class Tool:
    method: str
    path: str
    purpose: str  # before the operation's own description
    defaults: Mapping[str, Any] = field(default_factory=dict)
    hidden: tuple[str, ...] = ()  # arguments
    required: tuple[str, ...] = ()
    without: tuple[str, ...] = ()  # fields of the answer

    @cached_property
    def _operation(self) -> Operation:
        views = (router.path_operations.get(self.path) for router in api._get_bound_routers())
        return next(one for view in views if view for one in view.operations if self.method in one.methods)

    @property
    def permission(self) -> Permission:
        [auth] = self._operation.auth_callbacks
        assert isinstance(auth, Requires)
        return auth.permission

    @property
    def description(self) -> str:
        return f"{self.purpose} {self._operation.description or ''}".strip()

    @cached_property
    def schema(self) -> dict[str, Any]:
        described = _description()["paths"][self.path][self.method.lower()]
        parameters = described["parameters"]
        body = described.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
        body = inlined(body or {}, _description()["components"]["schemas"])
        body = body.get("anyOf", [body])[0]  # the second is null, for a body that may be left out
        known = {one["name"]: one["schema"] for one in parameters} | body.get("properties", {})
        properties = {
            name: _plain(inlined(schema, _description()["components"]["schemas"]))
            for name, schema in known.items()
            if name not in self.hidden
        }
        if "limit" in properties:
            properties["limit"] |= {"maximum": LONGEST_PAGE, "default": USUAL_PAGE}
        for name, value in self.defaults.items():
            properties[name]["default"] = value
        required = [one["name"] for one in parameters if one["required"]] + body.get("required", [])
        return {
            "type": "object",
            "properties": properties,
            "required": [*required, *self.required],
            "additionalProperties": False,
        }

    def call(self, request: HttpRequest, arguments: Mapping[str, Any]) -> tuple[bool, dict[str, Any]]:
        """Whether it succeeded, and its answer. The operation checks the token of `request` itself."""
        known = list(self.schema["properties"])
        given = {"limit": USUAL_PAGE} if "limit" in known else {}
        given |= {**self.defaults, **{name: one for name, one in arguments.items() if one is not None}}
        problems = [
            unknown_parameter(name, known) for name in [*arguments.keys() - known][:MAX_PROBLEMS_SHOWN]
        ]
        if "limit" in known and str(given["limit"]) not in map(str, range(1, LONGEST_PAGE + 1)):
            problems.append(problem_at(["limit"], f"Give a whole number from 1 to {LONGEST_PAGE}"))
        if problems:
            return False, marked(Invalid(detail=problems).model_dump(exclude_none=True))
        path = {name: str(given.pop(name)) for name in list(given) if f"{{{name}}}" in self.path}
        run = convert_exception_to_response(lambda inner: self._operation.run(inner, **path))
        response = cast(HttpResponse, run(self._request(request, given)))
        if "json" not in response["Content-Type"]:
            return False, marked({"detail": "Tocsin broke on this. Its log has the cause."})
        answer = json.loads(response.content)
        return response.status_code < 300, marked(shortened(answer, self.without))

    def _request(self, outer: HttpRequest, given: Mapping[str, Any]) -> HttpRequest:
        reads = self.method == "GET"
        body = b"" if reads else json.dumps(given).encode()
        return WSGIRequest(
            {name: value for name, value in outer.META.items() if name not in _NOT_PASSED_ON}
            | {
                "REQUEST_METHOD": self.method,
                "QUERY_STRING": urlencode(given, doseq=True, errors="replace") if reads else "",
                "CONTENT_LENGTH": str(len(body)),
                "wsgi.input": BytesIO(body),
            }
        )


@cache
def _description() -> Mapping[str, Any]:
    return api.get_openapi_schema(path_prefix="")


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    """Every word of a schema is read with each question, and some hosts take no `anyOf`."""
    choices = [one for one in schema.get("anyOf", ()) if one != {"type": "null"}]
    merged = schema | choices[0] if len(choices) == 1 else schema
    noise = {"title", "minLength", "maxLength", "maxItems", "exclusiveMaximum"}
    if len(choices) == 1:
        noise.add("anyOf")
    return {
        key: _plain(value) if key == "items" else value
        for key, value in merged.items()
        if key not in noise and value not in (None, "", [])
    }


_AROUND_AN_INCIDENT = ("timeline", "timeline_shortened", "followers", "impact", "cause")
_OF_AN_ASSET = ("description", "followers", "assignees", "mentions", "channels")
TOOLS = {
    "list_incidents": Tool(
        "GET", "/incidents", "What is broken now?", defaults={"state": ["open", "acknowledged"]}
    ),
    "get_incident": Tool(
        "GET",
        "/incidents/{id}",
        "Why did it break, and what does it affect? For more than fits here, use get_timeline, "
        "get_lineage, and list_incidents with caused_by.",
    ),
    "get_timeline": Tool("GET", "/incidents/{id}/timeline", "By the incident's id."),
    "list_alerts": Tool("GET", "/alerts", "Each single failure or finding.", without=("details",)),
    "explain": Tool("GET", "/explain", "Who was told?"),
    "list_workflows": Tool("GET", "/workflows", "Which jobs are there?", without=_OF_AN_ASSET),
    "list_runs": Tool("GET", "/runs", "How has a workflow fared?", without=("token",)),
    "list_assets": Tool("GET", "/assets", "Tables, tests, dashboards and jobs.", without=_OF_AN_ASSET),
    "get_lineage": Tool("GET", "/assets/{id}/lineage", "By an asset's id.", without=_OF_AN_ASSET),
    "list_mutes": Tool("GET", "/mutes", "What is kept from being sent?", defaults={"ended": False}),
    "who_is_on_call": Tool("GET", "/on-call", ""),
    "acknowledge_incident": Tool(
        "POST",
        "/incidents/{id}/acknowledge",
        "Stops an incident's messages and its escalation.",
        without=_AROUND_AN_INCIDENT,
    ),
    "comment_on_incident": Tool("POST", "/incidents/{id}/comments", "", without=_AROUND_AN_INCIDENT),
    "mute": Tool(
        "POST",
        "/mutes",
        "Give assets, owners or tags.",
        hidden=("start", "end", "repeat", "timezone"),
        required=("for",),
    ),
    "unmute": Tool("POST", "/mutes/end", "End a mute by its name.", hidden=("id",)),
}
