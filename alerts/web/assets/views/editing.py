from collections.abc import Iterable
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render

from alerts.accounts.roles import Permission
from alerts.common.edit_conflicts import version_of
from alerts.facts.catalog.models import Asset
from alerts.routing.people.warnings import warnings_on_people
from alerts.web.pages.access import requires
from alerts.web.pages.ids import posted_ids
from alerts.web.pages.shell import render_page
from alerts.web.workflows.asset_form import AssetForm
from deliveries.db.locks import catalog_lock

MATCHES_SHOWN = 10
_CONFLICT = (
    "Someone else, or a tool, changed this asset while you were editing. Save again to overwrite that."
)


class DetailsForm(AssetForm):
    class Meta:
        model = Asset
        fields = [
            "display_name",
            "description",
            "url",
            "runbook",
            "severity",
            "domain",
            "tags",
            "owners",
            "followers",
            "assignees",
            "mentions",
            "channels",
            "upstream",
        ]
        widgets = {"description": forms.Textarea({"rows": 3}), "runbook": forms.Textarea({"rows": 2})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in self.declared_fields:
            self.fields[name].widget = forms.TextInput()  # in place of the admin's
        others = Asset.objects.filter(environment=self.instance.environment).exclude(pk=self.instance.pk)
        self.fields["upstream"].queryset = others  # type: ignore[attr-defined]

    @property
    def version(self) -> str:
        return version_of(
            {**self.initial, "upstream": sorted(asset.pk for asset in self.initial["upstream"])}
        )


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def edit_asset(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method != "POST":
        form = DetailsForm(instance=get_object_or_404(Asset, pk=pk))
        return _page(request, form, form.initial["upstream"])
    with catalog_lock():
        form = DetailsForm(request.POST, instance=get_object_or_404(Asset, pk=pk))
        if request.POST.get("version") != form.version:
            form.add_error(None, _CONFLICT)
        if form.is_valid():
            form.save()
            messages.success(request, "Saved.")
            for warning in warnings_on_people([form.instance]):
                messages.warning(request, warning)
            return redirect(form.instance)
    return _page(request, form, _ticked(request.POST))


@requires(Permission.MANAGE_WORKFLOW_ALERTS)
def find_upstream(request: HttpRequest, pk: int) -> HttpResponse:
    """What is ticked now, then what the search finds. Posted, because there may be many ticks."""
    ticked, words = _ticked(request.POST), request.POST.get("find", "").replace("\0", "").strip()
    environment = get_object_or_404(Asset, pk=pk).environment
    found = _best_matches(words, environment, [pk, *(asset.pk for asset in ticked)]) if words else []
    return render(request, "assets/upstream.html", {"ticked": ticked, "found": found, "words": words})


def _best_matches(words: str, environment: str, left_out: list[int]) -> list[Asset]:
    """Those found by name come first. If they fill the list, no other column is searched."""
    others = Asset.objects.of_environment(environment).exclude(id__among=left_out).order_by("name")
    found = list(others.search(words, ["name"])[:MATCHES_SHOWN])
    rest = others.search(words).exclude(id__among=[asset.pk for asset in found])
    return found + list(rest[: MATCHES_SHOWN - len(found)])


def _ticked(posted: QueryDict) -> list[Asset]:
    return list(Asset.objects.filter(id__among=posted_ids(posted.getlist("upstream"))))


def _page(request: HttpRequest, form: DetailsForm, ticked: Iterable[Asset]) -> HttpResponse:
    context = {"title": "Edit", "asset": form.instance, "form": form, "ticked": ticked}
    return render_page(request, "assets/edit.html", context)
