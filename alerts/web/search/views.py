import re
from collections.abc import Iterator
from urllib.parse import urlencode

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from alerts.accounts.roles import Permission
from alerts.common.environments import EVERY
from alerts.common.lengths import MAX_NAME
from alerts.insight.search import (
    EACH,
    Hit,
    Rank,
    asset_hits,
    best_first,
    find_assets,
    incident_hits,
    rule_hits,
)
from alerts.web.pages.access import requires, user_of
from alerts.web.pages.shell import is_htmx, render_page
from channels.text import clean

MAX_WORDS = 12
_NUMBER = re.compile(r"(?:incident ?)?#?([0-9]{1,18})", re.IGNORECASE)


@requires(Permission.READ)
def search(request: HttpRequest) -> HttpResponse:
    text = " ".join(clean(request.GET.get("q", ""))[:MAX_NAME].split()[:MAX_WORDS])
    hits, further = list(_pages(request, text)), []
    if text:
        assets = find_assets(text)
        rules = list(rule_hits(text)) if user_of(request).can(Permission.VIEW_NOTIFICATIONS) else []
        number = int(given[1]) if (given := _NUMBER.fullmatch(text)) else None
        hits = best_first(
            [*best_first(hits)[:EACH], *asset_hits(assets), *rules, *incident_hits(text, number, assets)]
        )
        further = list(_further(text, more_rules=len(rules) == EACH))
    context = {"title": "Search", "text": text, "hits": hits, "further": further}
    if is_htmx(request):
        return render(request, "search/options.html", context)
    return render_page(request, "search/page.html", context)


def _pages(request: HttpRequest, text: str) -> Iterator[Hit]:
    """The menu's tabs that the user may open, by their own name or their entry's."""
    wanted = text.casefold()
    for entry in admin.site.get_sidebar_list(request)[0]["items"]:  # type: ignore[attr-defined]
        for tab in entry["tabs"]:
            own = tab["title"].casefold()
            words = f"{entry['title']} {own}".casefold().replace("-", " ").split()
            if all(any(word.startswith(part) for word in words) for part in wanted.replace("-", " ").split()):
                rank = Rank.WHOLE if own == wanted else Rank.START if own.startswith(wanted) else Rank.WITHIN
                yield Hit(tab["title"], f"Page in {entry['title']}", tab["link"], entry["icon"], rank)


def _further(text: str, more_rules: bool) -> Iterator[Hit]:
    """The lists, whose own searches read more and leave nothing out."""
    everywhere = urlencode({"q": text, "environment": EVERY})
    yield Hit("Search all assets", "Owners and tags too", f"{reverse('assets:list')}?{everywhere}", "search")
    yield Hit("Search all alerts", "Errors too", f"{reverse('alerts:list')}?{everywhere}", "search")
    if more_rules:
        yield Hit("Search all rules", "", f"{reverse('rules:list')}?{urlencode({'q': text})}", "search")
