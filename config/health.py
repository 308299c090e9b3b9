from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse

from alerts.pages.access import public
from alerts.routing.models import Check


@public
def healthz(request: HttpRequest) -> JsonResponse:
    """Ready means able to store a report."""
    try:
        last_check = Check.objects.order_by("-at").values_list("at", flat=True).first()
    except DatabaseError:
        return JsonResponse({"status": "unavailable", "detail": "The database does not answer"}, status=503)
    return JsonResponse({"status": "ok", "last_check": last_check})
