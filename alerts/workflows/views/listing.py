from django.http import HttpRequest, HttpResponse

from alerts.accounts.roles import Permission
from alerts.catalog.models import Asset
from alerts.pages.access import requires
from alerts.pages.paging import keyset_page
from alerts.pages.shell import render_page


@requires(Permission.READ)
def workflow_list(request: HttpRequest) -> HttpResponse:
    page = keyset_page(request, Asset.objects.workflows().select_related("latest"))
    return render_page(request, "workflows/list.html", {"title": "Workflows", "page": page})
