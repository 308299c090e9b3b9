from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from alerts.accounts.roles import Permission
from alerts.facts.catalog.models import Asset
from alerts.insight.health import Surroundings
from alerts.routing.follows import follow, obstacle_to_hearing, unfollow
from alerts.web.lineage.drawing import LOOKS
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import render_page


@requires(Permission.READ)
def followed_assets(request: HttpRequest) -> HttpResponse:
    assets = [one.asset for one in user_of(request).follows.select_related("asset").order_by("asset__name")]
    ids = [asset.pk for asset in assets]
    standings = Surroundings(ids[0], ids, downstream=False).standings if ids else {}
    assets.sort(key=lambda asset: standings[asset.pk].health.rank)
    followed = [(asset, LOOKS[standings[asset.pk].health]) for asset in assets]
    return render_page(request, "assets/followed.html", {"title": "Following", "followed": followed})


@requires(Permission.READ)
@require_POST
def follow_asset(request: HttpRequest, pk: int) -> HttpResponse:
    asset, user, now = get_object_or_404(Asset, pk=pk), user_of(request), timezone.now()
    follow(user, asset, now)
    if obstacle := obstacle_to_hearing(user, now):
        messages.warning(request, f"You follow {asset}, but may not hear of it. {obstacle}.")
    else:
        messages.success(request, f"You will hear when {asset} is affected, and when it is well again.")
    return redirect(asset)


@requires(Permission.READ)
@require_POST
def unfollow_asset(request: HttpRequest, pk: int) -> HttpResponse:
    asset = get_object_or_404(Asset, pk=pk)
    unfollow(user_of(request), asset)
    messages.success(request, f"You no longer follow {asset}.")
    return redirect("assets:followed" if "from_list" in request.POST else asset)
