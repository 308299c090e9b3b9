"""The client's files. They need no sign-in, since pip and curl fetch them, and hold only published source."""

from django.http import Http404, HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from alerts.common.client_files import ZIPAPP, wheel_name
from alerts.web.pages.access import public


@public
@require_safe
def client_file(request: HttpRequest, name: str) -> HttpResponse:
    from config.packing import wheel, zipapp

    if not (pack := {ZIPAPP: zipapp, wheel_name(): wheel}.get(name)):
        raise Http404
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(pack(), content_type="application/zip", headers=headers)
