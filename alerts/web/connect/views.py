from datetime import datetime
from itertools import chain, count
from typing import Any

from django.conf import settings
from django.core import signing
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from alerts.accounts.models import Token
from alerts.accounts.roles import Permission
from alerts.common.absolute_urls import absolute_url
from alerts.common.client_files import ZIPAPP, wheel_name
from alerts.intake.sources.models import Source
from alerts.intake.sources.registry import tools
from alerts.web.connect.arrivals import NewestIds, arrivals_after
from alerts.web.connect.guides import GUIDES
from alerts.web.pages.access import requires
from alerts.web.pages.shell import render_page

_STOP_POLLING = 286  # to htmx
_watches = signing.Signer(salt="connect")


@requires(Permission.ADMINISTER)
def tool_list(request: HttpRequest) -> HttpResponse:
    context = {"title": "Connect", "guides": GUIDES, "tools": tools(), "client": _client()}
    return render_page(request, "connect/list.html", context)


@requires(Permission.ADMINISTER)
def guide_page(request: HttpRequest, key: str) -> HttpResponse:
    """A post makes a token, and answers with the part of the page that shows it."""
    guide, tool = GUIDES.get(key), tools().get(key)
    if not (described := guide or tool):
        raise Http404
    context: dict[str, Any] = {"title": described.label, "key": key, "guide": guide, "tool": tool}
    if guide and not guide.source and request.method == "POST":
        token = Token(name=_unused_name(guide.label), role=guide.role)
        secret = token.generate_secret()
        token.save()
        context |= {"settings": guide.settings(settings.BASE_URL, secret), "watch": _watch(token.pk)}
        return render(request, "connect/steps.html", context | {"has_token": True})
    if guide:
        context["settings"] = guide.settings(settings.BASE_URL, "YOUR_TOKEN")
        context["client"] = _client() if guide.uses_client else None
    if not guide or guide.source:
        context["watch"] = _watch(None)
    return render_page(request, "connect/guide.html", context)


@requires(Permission.ADMINISTER)
def arrivals(request: HttpRequest, key: str) -> HttpResponse:
    try:
        token_id, began, *ids = _watches.unsign_object(request.GET.get("watch", ""))
    except signing.BadSignature:
        raise Http404 from None
    mark, since = NewestIds(*ids), datetime.fromisoformat(began)
    context: dict[str, Any]
    if token_id:
        token = Token.objects.filter(pk=token_id, first_used_at__isnull=False).first()
        context = {"used": bool(token), "arrivals": arrivals_after(mark, since, token.name) if token else []}
    elif key in GUIDES:
        context = {"arrivals": arrivals_after(mark, since, startswith=GUIDES[key].source)}
    else:
        sources = list(Source.objects.filter(type=key, active=True).select_related("state"))
        names = [source.name for source in sources]
        context = {"sources": sources, "arrivals": arrivals_after(mark, since, among=names) if names else []}
    done = context["arrivals"] and not context.get("sources")
    return render(request, "connect/arrivals.html", context, status=_STOP_POLLING if done else 200)


def _client() -> dict[str, str]:
    names = {"wheel": wheel_name(), "zipapp": ZIPAPP}
    addresses = {kind: absolute_url("client_file", name) for kind, name in names.items()}
    return addresses | {f"{kind}_name": name for kind, name in names.items()}


def _unused_name(tool: str) -> str:
    """Tokens of one name count as one reporter."""
    name = f"{tool}, {timezone.localtime():%Y-%m-%d %H:%M}"
    taken = set(Token.objects.filter(name__startswith=name).values_list("name", flat=True))
    candidates = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _watch(token_id: int | None) -> str:
    return _watches.sign_object([token_id, timezone.now().isoformat(), *NewestIds.now()])
