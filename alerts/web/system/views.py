from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.system.models import OutsideHeartbeat
from alerts.system.status import read_status
from alerts.web.pages.access import requires
from alerts.web.pages.shell import render_page


@requires(Permission.READ)
def system(request: HttpRequest) -> HttpResponse:
    context = {
        "title": "System",
        "status": read_status(timezone.now()),
        "hide_system_banner": True,
        "has_heartbeat": bool(settings.HEARTBEAT_URL),
        "heartbeat": OutsideHeartbeat.objects.first(),
        "kept": {"Finished history": settings.KEEP_HISTORY, "Audit trail": settings.KEEP_AUDIT},
    }
    return render_page(request, "system/system.html", context)
