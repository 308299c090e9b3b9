"""Which handler answers a request. Importing this starts no thread, so a server may fork afterwards."""

import os
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.core.handlers.exception import convert_exception_to_response
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import is_valid_path, reverse

from alerts.accounts.audit.actor import acting_as

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")


class ApiHandler(WSGIHandler):
    """Token requests use no session, cookie or static file, and the middleware would double their cost."""

    def load_middleware(self, is_async: bool = False) -> None:
        self._view_middleware: list[Any] = []
        self._template_response_middleware: list[Any] = []
        self._exception_middleware: list[Any] = []
        self._middleware_chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]

    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        with acting_as("a visitor"):  # until a token is checked, and the token's name ends with the request
            response = super().get_response(request)
        if isinstance(response, HttpResponse):  # without a length, servers chunk it or close the connection
            response["Content-Length"] = len(response.content)
        return response


pages = get_wsgi_application()
api = ApiHandler()


def _get_ready() -> None:
    from config.storage.startup import await_database  # needs Django set up

    reverse("home")  # loads every page now, so that a fault in one stops the start
    await_database()


if settings.WAKE_WORKERS:
    _get_ready()


def _without_base_path(path: str) -> str:
    """A proxy may pass the base URL's path on, or strip it."""
    base = settings.BASE_PATH
    if not f"{path}/".startswith(f"{base}/"):
        return path
    # Under a base such as /alerts, what a proxy has stripped may still begin with it.
    if _is_page(f"{base}/") and _is_page(path):
        return path
    return path.removeprefix(base) or "/"


@lru_cache(maxsize=32)
def _is_page(path: str) -> bool:
    match = is_valid_path(path)
    return bool(match and match.url_name)  # the admin's catch-all has no name


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    if settings.BASE_PATH:
        environ["PATH_INFO"] = _without_base_path(environ["PATH_INFO"])
    is_api = "HTTP_AUTHORIZATION" in environ and environ["PATH_INFO"].startswith(
        ("/api/", "/metrics", "/mcp")
    )
    is_ping = environ["PATH_INFO"].startswith("/ping/")
    return (api if is_api or is_ping else pages)(environ, start_response)
