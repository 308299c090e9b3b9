from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseNotFound
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from alerts.accounts.roles import Permission
from alerts.routing.handovers.feeds import calendar_of, feed_holder, renew_feed
from alerts.routing.handovers.models import Feed
from alerts.web.pages.access import public, requires, user_of


@public
@never_cache
@require_safe
def feed(request: HttpRequest, secret: str) -> HttpResponse:
    if not (user := feed_holder(secret)):
        return HttpResponseNotFound("There is no such calendar.", content_type="text/plain")
    return HttpResponse(calendar_of(user, timezone.now()), content_type="text/calendar; charset=utf-8")


@requires(Permission.READ)
@require_POST
def change_feed(request: HttpRequest) -> HttpResponse:
    if "end" in request.POST:
        Feed.objects.filter(user=user_of(request)).delete()
        messages.success(request, "Your calendar's address no longer works.")
    else:
        renew_feed(user_of(request))
        messages.success(request, "Your calendar has a new address. Any earlier one no longer works.")
    return redirect(f"{reverse('on_call:list')}#feed")
