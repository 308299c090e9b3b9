"""The Executions page: every result, whether or not a rule made an alert of it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django import forms
from django.db.models import Q, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.detection.events.drift import drift_key
from alerts.detection.rules import event_wording
from alerts.detection.rules.event_findings import key_of
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.models import CHECK_TYPES, Asset, AssetType
from alerts.facts.events.models import BAD, IS_RESULT, CheckStatus, Event, EventType, events_with, own_results
from alerts.incidents.alerts.models import Alert
from alerts.web.pages.access import requires
from alerts.web.pages.environments import EnvironmentField, environment_choices
from alerts.web.pages.ids import IdField
from alerts.web.pages.paging import keyset_page, page_by_name
from alerts.web.pages.shell import render_page
from deliveries.db.sql import newest_of_each

STRIP = 30
_FAILING = "failing"


class Filters(forms.Form):
    q = forms.CharField(required=False)
    status = forms.ChoiceField(
        choices=[("", "Any status"), (_FAILING, "Failed or aborted"), *CheckStatus.choices],
        required=False,
        widget=forms.Select({"aria-label": "Status"}),
    )
    type = forms.ChoiceField(
        choices=[("", "Any type"), *EventType.choices],
        required=False,
        widget=forms.Select({"aria-label": "Type"}),
    )
    environment = EnvironmentField()
    asset = IdField(required=False)

    def chosen(self) -> dict[str, Any]:
        """A value that makes no sense is left out."""
        self.is_valid()
        status = self.cleaned_data.get("status")
        chosen = self.cleaned_data | {"status": status and (BAD if status == _FAILING else [status])}
        return {name: value for name, value in chosen.items() if value}


@dataclass(frozen=True)
class AssetHistory:
    asset: Asset
    results: Sequence[Any]  # oldest first
    latest: Event | None

    @property
    def tally(self) -> str:
        return ", ".join(
            f"{n} {status}" for status, n in Counter(r.status for r in self.results).most_common()
        )

    @property
    def summary(self) -> str:
        return event_wording.summary(self.latest) if self.latest else ""


@requires(Permission.READ)
def check_list(request: HttpRequest) -> HttpResponse:
    filters = Filters(request.GET)
    chosen = filters.chosen()
    checks = Asset.objects.filter(type__in=CHECK_TYPES, name__icontains=chosen.get("q", ""))
    checks = checks.of_environment(chosen.get("environment", PRODUCTION))
    if "status" in chosen:
        latest = own_results().values("status")[:1]
        checks = checks.alias(status=Subquery(latest)).filter(status__in=chosen["status"])
    page = page_by_name(request, checks)
    context = {"title": "Executions", "filters": filters, "chosen": chosen, "page": page}
    context["environments"] = environment_choices(chosen.get("environment", ""))
    return render_page(request, "rules/checks.html", context | {"rows": _histories(page.rows)})


def _histories(assets: Sequence[Asset]) -> list[AssetHistory]:
    results = defaultdict(list)
    recent = Event.objects.filter(
        IS_RESULT, id__in=newest_of_each(Event, [asset.pk for asset in assets], STRIP)
    )
    for row in recent.order_by("at", "id").values_list("id", "asset", "status", "at", named=True):
        results[row.asset].append(row)
    latest = {
        e.asset_id: e for e in Event.objects.filter(id__among=[rows[-1].id for rows in results.values()])
    }
    return [AssetHistory(asset, results[asset.pk], latest.get(asset.pk)) for asset in assets]


@requires(Permission.READ)
def result_list(request: HttpRequest) -> HttpResponse:
    filters = Filters(request.GET)
    chosen = filters.chosen()
    events = Event.objects.select_related("asset")
    asset = get_object_or_404(Asset, pk=chosen["asset"]) if "asset" in chosen else None
    if asset:
        events = events.filter(
            Q(asset=asset) | Q(table=asset) if asset.type == AssetType.TABLE else Q(asset=asset)
        )
    else:
        events = events.filter(in_environment(chosen.get("environment", PRODUCTION)))
    if "q" in chosen:  # found first, or the database would read every result's name
        named = Asset.objects.filter(name__icontains=chosen["q"])
        events = events.filter(asset__among=list(named.values_list("id", flat=True)))
    if "status" in chosen:
        events = events.filter(Q(*(events_with("status", one) for one in chosen["status"]), _connector=Q.OR))
    if "type" in chosen:
        events = events.filter(events_with("type", chosen["type"]))
    page = keyset_page(request, events, by_time="at")
    keys = {drift_key(e.pk) if e.type == EventType.SCHEMA else key_of(e.pk): e for e in page.rows}
    alerts = dict(Alert.objects.filter(key__among=keys).values_list("key", "id"))
    context = {
        "title": "Executions",
        "filters": filters,
        "chosen": chosen,
        "asset": asset,
        "environments": [] if asset else environment_choices(chosen.get("environment", "")),
        "history": _histories([asset])[0] if asset and asset.type in CHECK_TYPES else None,
        "page": page,
        "rows": [(event, event_wording.summary(event), alerts.get(key)) for key, event in keys.items()],
    }
    return render_page(request, "rules/results.html", context)
