"""The official SDK behind a WSGI view. Nothing outlives a request, so any process can answer the next."""

import json
import logging
from importlib.metadata import version
from typing import Any

import anyio
from asgiref.sync import async_to_sync, sync_to_async
from django.http import HttpRequest, HttpResponse
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.exceptions import MCPError
from starlette.types import Message

from alerts.accounts.models import Token
from config.assistants.answers import NOTICE
from config.assistants.tools import TOOLS, Tool

logging.getLogger("mcp").setLevel(logging.WARNING)  # or it logs three lines for each request

_VERSION = version("tocsin")
_INSTRUCTIONS = (
    "Tocsin watches data pipelines and tables, and tells people when they break. Start with list_incidents. "
    "An incident is one lasting problem, and its followers are the problems that it caused. "
    f"For more of a list, pass its `next` as `cursor`. Empty fields are left out. {NOTICE}"
)


def answer(request: HttpRequest, body: bytes, token: Token) -> HttpResponse:
    # What the tools ask of Django comes back to this thread, and so uses its database connection.
    return async_to_sync(_exchange)(_server(request, token), request, body)


def _server(request: HttpRequest, token: Token) -> Server[Any]:
    async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
        offered = [_described(name, tool) for name, tool in TOOLS.items() if token.can(tool.permission)]
        return types.ListToolsResult(tools=offered)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        if not (tool := TOOLS.get(params.name)):
            raise MCPError(types.INVALID_PARAMS, f"There is no tool {params.name[:100]!r}")
        succeeded, content = await sync_to_async(tool.call)(request, params.arguments or {})
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=content, is_error=not succeeded
        )

    return Server(
        "tocsin",
        version=_VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _described(name: str, tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.method == "GET", open_world_hint=False)
    return types.Tool(name=name, description=tool.description, input_schema=tool.schema, annotations=hints)


async def _exchange(server: Server[Any], request: HttpRequest, body: bytes) -> HttpResponse:
    """Hand one request to the SDK as an ASGI server would."""
    response, unread = HttpResponse(), [body]
    headers = [(k.lower().encode("latin-1"), v.encode("latin-1")) for k, v in request.headers.items()]
    scope = {"type": "http", "method": request.method, "path": request.path, "query_string": b""}

    async def receive() -> Message:
        if not unread:  # the SDK listens for a disconnect, which WSGI does not tell of
            await anyio.sleep_forever()
        return {"type": "http.request", "body": unread.pop()}

    async def send(message: Message) -> None:
        if message["type"] == "http.response.start":
            response.status_code = message["status"]
            for name, value in message.get("headers", ()):
                response[name.decode("latin-1")] = value.decode("latin-1")
        else:
            response.write(message.get("body", b""))

    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope | {"headers": headers}, receive, send)
    return response
