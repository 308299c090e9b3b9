from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse
from django.utils import timezone

from alerts.system.models import ProcessRole
from alerts.system.status import read_status
from alerts.web.pages.access import public


@public
def healthz(request: HttpRequest) -> JsonResponse:
    """200 means able to store a report. A load balancer must not turn reports away for a stopped worker."""
    try:
        status = read_status(timezone.now())
    except DatabaseError:
        return JsonResponse({"status": "unavailable", "detail": "The database does not answer"}, status=503)
    problems = [problem.name for problem in status.problems]
    if not status.database.takes_reports:
        detail = "The database takes no writes"
        return JsonResponse({"status": "unavailable", "detail": detail, "problems": problems}, status=503)
    return JsonResponse(
        {
            "status": "degraded" if problems else "ok",
            "problems": problems,
            "last_check": status.last_check,
            "oldest_due_notice": status.notice_due_since,
            "oldest_due_message": status.message_due_since,
            "unjudged_reports": status.unjudged,
            "workers": status.running(ProcessRole.WORKER),
            "schedulers": status.running(ProcessRole.SCHEDULER),
            "failing_channels": len(status.failing_channels),
        }
    )
