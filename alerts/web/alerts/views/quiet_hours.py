from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.web.alerts.forms import SharedQuietHoursForm
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page
from deliveries.db.sql import writing
from deliveries.models import QuietHours


@requires(Permission.VIEW_NOTIFICATIONS)
def quiet_hours_list(request: HttpRequest) -> HttpResponse:
    now = timezone.now()
    everything = QuietHours.objects.prefetch_related("channels", "people").order_by("-everyone", "name")
    rows = [(hours, hours.is_in_force(now)) for hours in everything]
    return render_page(request, "inbox/quiet_hours.html", {"title": "Quiet hours", "rows": rows})


@requires(Permission.MANAGE_NOTIFICATIONS)
def edit_quiet_hours(request: HttpRequest, pk: int | None = None) -> HttpResponse:
    hours = None if pk is None else get_object_or_404(QuietHours, pk=pk)
    initial = {} if hours else {"start": "22:00", "end": "07:00", "timezone": user_of(request).timezone}
    form = SharedQuietHoursForm(request.POST or None, instance=hours, initial=initial)
    if form.is_bound:
        # One transaction, or a worker could release what is held between the row and its channels.
        with writing():
            if form.is_valid():
                saved = form.save()
                if saved.covers_nothing:
                    messages.warning(request, f"Saved “{saved}”. No active channel or person uses them yet.")
                else:
                    messages.success(request, f"Saved “{saved}”. {saved.outlook}.")
                return redirect("quiet_hours:list")
    context = {"title": "Edit quiet hours" if hours else "New quiet hours", "form": form, "pk": pk}
    return render_page(request, "inbox/quiet_hours_form.html", context)


@requires(Permission.MANAGE_NOTIFICATIONS)
@require_POST
def delete_quiet_hours(request: HttpRequest, pk: int) -> HttpResponse:
    with writing():
        hours = get_object_or_404(QuietHours, pk=pk)
        hours.delete()
    messages.success(request, f"Deleted “{hours}”.")
    return redirect("quiet_hours:list")
