from urllib.parse import parse_qsl, urlencode, urlsplit

from django.conf import settings
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.utils import timezone

from alerts.common.middleware import Handler, middleware

MAX_FORM_BYTES = 3 * 2**20


@middleware
def limit_form_size(get_response: Handler, request: HttpRequest) -> HttpResponse:
    """Decoding a form's escapes takes some 60 times its size in memory, and anyone can post one."""
    length = request.META.get("CONTENT_LENGTH", "")
    is_form = request.content_type == "application/x-www-form-urlencoded"
    if is_form and str(length).isdecimal() and int(length) > MAX_FORM_BYTES:
        raise RequestDataTooBig("The form is over the size limit")
    return get_response(request)


@middleware
def query_without_nul(get_response: Handler, request: HttpRequest) -> HttpResponse:
    """PostgreSQL cannot compare with a NUL, and the admin's filters pass on whatever they are given."""
    query = request.META.get("QUERY_STRING", "")
    if "%00" in query:
        pairs = parse_qsl(query, keep_blank_values=True)
        request.META["QUERY_STRING"] = urlencode([(key, text.replace("\0", "")) for key, text in pairs])
    return get_response(request)


@middleware
def local_time(get_response: Handler, request: HttpRequest) -> HttpResponse:
    """Pages and the admin show and read times in the user's zone."""
    if settings.SESSION_COOKIE_NAME not in request.COOKIES:
        return get_response(request)
    with timezone.override(getattr(request.user, "timezone", None)):
        return get_response(request)


@middleware
def htmx_sign_in(get_response: Handler, request: HttpRequest) -> HttpResponse:
    """htmx would put the sign-in page inside the current one. Send the whole window there, and back after."""
    response = get_response(request)
    if response.status_code != 302 or "HX-Request" not in request.headers:
        return response
    if urlsplit(response["Location"]).path != resolve_url(settings.LOGIN_URL):
        return response
    page = urlsplit(request.headers.get("HX-Current-URL", "/"))._replace(scheme="", netloc="")
    return HttpResponse(status=204, headers={"HX-Redirect": redirect_to_login(page.geturl())["Location"]})
