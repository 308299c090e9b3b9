from importlib.util import find_spec

from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from ninja.errors import AuthenticationError, HttpError

from alerts.accounts.roles import Permission
from alerts.web.api.auth import Requires
from alerts.web.api.body import read_bytes
from alerts.web.api.errors import InvalidInputError
from alerts.web.pages.access import public
from config.api import api

_token_check = Requires(Permission.READ)
_NOT_INSTALLED = "This server lacks the MCP library. Install Tocsin with its extra: pip install 'tocsin[mcp]'"


@public  # as far as signing in goes: it takes a token instead, so no other site can make a browser call it
@csrf_exempt
def mcp(request: HttpRequest) -> HttpResponse:
    try:
        if not (token := _token_check(request)):
            raise AuthenticationError
        if find_spec("mcp") is None:
            raise HttpError(501, _NOT_INSTALLED)
        body = read_bytes(request)
    except (HttpError, InvalidInputError, OperationalError) as error:
        return api.on_exception(request, error)
    from config.assistants.server import answer  # here, because the SDK is large and optional

    return answer(request, body, token)
