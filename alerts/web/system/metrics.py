from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.gzip import gzip_page
from django.views.decorators.http import require_safe
from ninja.errors import HttpError

from alerts.accounts.roles import Permission
from alerts.web.api.auth import Requires
from alerts.web.pages.access import public

_token_check = Requires(Permission.READ)


@public  # as far as signing in goes: it takes a token instead
@require_safe
@gzip_page
def metrics(request: HttpRequest) -> HttpResponse:
    # Here, because many installations are never scraped.
    from prometheus_client.exposition import choose_encoder

    from alerts.system.collectors import Everything

    try:
        if not _token_check(request):
            raise HttpError(401, "Send a viewer's token as `Authorization: Bearer <token>`")
        encode, content_type = choose_encoder(request.headers.get("Accept", ""))
        return HttpResponse(encode(Everything()), content_type)
    except HttpError as error:
        headers = {"WWW-Authenticate": "Bearer"}
        return HttpResponse(f"{error}\n", "text/plain", status=error.status_code, headers=headers)
    except (OperationalError, InterfaceError):
        return HttpResponse("The database does not answer\n", "text/plain", status=503)
