from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.routing.rotations.rota import Rota
from alerts.web.pages.access import requires
from alerts.web.pages.shell import render_page


@requires(Permission.READ)
def rotation_list(request: HttpRequest) -> HttpResponse:
    rota, now = Rota(), timezone.now()
    rows = [(one, rota.duty(pk, now), rota.next_change(pk, now)) for pk, one in rota.rotations.items()]
    return render_page(request, "on_call/list.html", {"title": "On-call", "rows": rows})
