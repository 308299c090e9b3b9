"""Pattern status: a card for each entity, the gravest first."""

import re

from django.db.models import Case, Count, Q, QuerySet, When
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from alerts.accounts.roles import Permission
from alerts.common.word_search import every_word
from alerts.detection.smart.detectors import PatternStatus
from alerts.detection.smart.models import Pattern
from alerts.facts.catalog.models import Asset
from alerts.insight.pattern_reasons import reasons_of
from alerts.web.pages.access import requires
from alerts.web.pages.ids import is_id
from alerts.web.pages.paging import KeysetPage
from alerts.web.pages.shell import render_page
from channels.text import one_line

CARDS = 48
UNMONITORED = "unmonitored"
_GRAVEST_FIRST = [status.value for status in reversed(PatternStatus)]


@requires(Permission.READ)
def pattern_status(request: HttpRequest) -> HttpResponse:
    patterns = Pattern.objects.with_shown_status()
    pipeline = None
    if is_id(asked := request.GET.get("pipeline", "")):
        pipeline = Asset.objects.filter(pk=int(asked)).first()
        patterns = patterns.filter(entity__asset=int(asked))
    else:
        patterns = patterns.filter(entity__asset__retired_at=None)
    words = one_line(request.GET.get("q", "")).split()[:10]
    patterns = patterns.filter(every_word(words, ["entity__key", "entity__name", "entity__asset__name"]))

    conditions = {status: Q(monitored=True, shown_status=status) for status in _GRAVEST_FIRST}
    conditions[UNMONITORED] = Q(monitored=False)
    counts = patterns.aggregate(**{name: Count("pk", filter=chosen) for name, chosen in conditions.items()})
    status = request.GET.get("status", "")
    page = _page(patterns.filter(conditions.get(status, Q(monitored=True))), request.GET.get("cursor", ""))
    reasons = reasons_of(page.rows, timezone.now())
    context = {
        "title": "Pattern status",
        "page": page,
        "cards": [(pattern, reasons.get(pattern.pk, [])) for pattern in page.rows],
        "counts": counts,
        "monitored": sum(counts.values()) - counts[UNMONITORED],
        "status": status if status in conditions else "",
        "pipeline": pipeline,
        "any_entity": any(counts.values()) or Pattern.objects.exists(),
    }
    return render_page(request, "smart/status.html", context)


def _page(patterns: QuerySet[Pattern], cursor: str) -> KeysetPage:
    rank = Case(*(When(shown_status=status, then=rank) for rank, status in enumerate(_GRAVEST_FIRST)))
    ranked = (
        patterns.annotate(rank=rank).select_related("entity__asset").defer("state").order_by("rank", "pk")
    )
    if after := re.fullmatch(r"([0-9])-([0-9]{1,18})", cursor):
        ranked = ranked.filter(Q(rank__gt=int(after[1])) | Q(rank=int(after[1]), pk__gt=int(after[2])))
    rows = list(ranked[: CARDS + 1])
    return KeysetPage(rows[:CARDS], f"{rows[-2].rank}-{rows[-2].pk}" if len(rows) > CARDS else None)
