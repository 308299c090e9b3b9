from django.http import HttpRequest, HttpResponse

from alerts.accounts.roles import Permission
from alerts.detection.tables.configure import save_limits
from alerts.detection.tables.tables import limits_of
from alerts.facts.catalog.models import AssetType
from alerts.web.monitors.forms import LimitsForm
from alerts.web.pages.access import requires
from alerts.web.pages.settings_window import settings_window


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def limits_editor(request: HttpRequest, pk: int) -> HttpResponse:
    return settings_window(request, pk, "Limits", LimitsForm, limits_of, save_limits, types=[AssetType.TABLE])
