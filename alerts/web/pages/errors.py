"""The error pages. `500.html` stands alone, since the database may be what failed."""

import sys

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from alerts.web.pages.middleware import MAX_FORM_BYTES
from alerts.web.pages.shell import is_htmx, render_page

DATABASE_IS_DOWN = (
    "The database is down, busy or read-only. Try again in a moment; the System page says more."
)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """In plain text, since drawing a page would read the same request again."""
    status, cause = 400, "The request could not be read."
    if isinstance(exception, RequestDataTooBig | TooManyFieldsSent):
        fields, size = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS, MAX_FORM_BYTES
        status, cause = 413, f"A form can have {fields:,} fields and {size // 2**20} MB at most."
    return HttpResponse(f"Nothing was changed. {cause}", content_type="text/plain", status=status)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    cause = str(exception) or "Your role does not allow this."
    return _error(request, 403, "lock", "Not allowed", f"{cause} An administrator can change your access.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path_info.startswith("/ping/"):
        return HttpResponse("not found: the address is /ping/TOKEN/WORKFLOW", "text/plain", status=404)
    # A request with a token skips the middleware, without which no page can be drawn.
    if request.path_info.startswith("/api/") or not hasattr(request, "user"):
        return JsonResponse({"detail": "The API has no such route. /api/v1/docs lists them."}, status=404)
    advice = "There is nothing at this address. It may have been deleted, or the link may be incomplete."
    return _error(request, 404, "search_off", "Page not found", advice)


def server_error(request: HttpRequest) -> HttpResponse:
    if not isinstance(sys.exception(), OperationalError):
        return HttpResponse(render_to_string("500.html"), status=500)
    later = {"Retry-After": "5"}
    if is_htmx(request):
        return HttpResponse(DATABASE_IS_DOWN, content_type="text/plain", status=503, headers=later)
    return HttpResponse(render_to_string("500.html", {"cause": DATABASE_IS_DOWN}), status=503, headers=later)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = f"Nothing was changed. Go back, reload the page and try again. ({reason})"
    return _error(request, 403, "history", "This form has expired", advice)


def _error(request: HttpRequest, status: int, icon: str, title: str, text: str) -> HttpResponse:
    if is_htmx(request):
        return HttpResponse(text, content_type="text/plain", status=status)  # shown as a toast
    return render_page(request, "pages/error.html", {"title": title, "icon": icon, "text": text}, status)
