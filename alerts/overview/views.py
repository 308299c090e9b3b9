from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.catalog.models import Asset
from alerts.overview import figures
from alerts.overview.unheard import unheard_workflows
from alerts.pages.access import requires, user_of
from alerts.pages.shell import render_page

_UNHEARD_ON_A_PAGE = 15


@requires(Permission.VIEW_NOTIFICATIONS)
def overview(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    alerts = figures.recent_alerts(now)
    context = {
        "title": "Overview",
        "workflows": Asset.objects.workflows().count(),
        "unheard": Paginator(unheard_workflows(now), _UNHEARD_ON_A_PAGE).get_page(request.GET.get("page")),
        "noisiest": figures.noisiest(alerts),
        "times": figures.response_times(alerts),
    }
    if user_of(request).can(Permission.VIEW_NOTIFICATION_LOGS):
        context["deliveries"] = figures.delivery_health(now)
    return render_page(request, "overview/overview.html", context)
