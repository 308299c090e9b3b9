from django import forms
from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict

from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.models import Asset, AssetType
from alerts.incidents.alerts.models import Incident
from alerts.web.pages.access import requires
from alerts.web.pages.environments import EnvironmentField, environment_choices
from alerts.web.pages.paging import page_by_name
from alerts.web.pages.shell import render_page

PAGE_SIZE = 50
STATES = {
    "": Q(retired_at=None),
    "alerting": Q(Exists(Incident.objects.filter(asset=OuterRef("pk"), resolved_at=None)), retired_at=None),
    "unowned": Q(owners=[], retired_at=None),
    "retired": Q(retired_at__isnull=False),
}


class AssetFilters(forms.Form):
    q = forms.CharField(
        label="Search",
        max_length=500,
        required=False,
        widget=forms.SearchInput({"placeholder": "Search names, owners and tags"}),
    )
    environment = EnvironmentField()
    type = forms.ChoiceField(
        required=False,
        choices=[("", "Any type"), *((kind.value, kind.label.capitalize()) for kind in AssetType)],
    )
    domain = forms.CharField(required=False, widget=forms.Select)
    state = forms.ChoiceField(
        required=False,
        choices=[
            ("", "All assets"),
            ("alerting", "With unresolved incidents"),
            ("unowned", "Without an owner"),
            ("retired", "Retired"),
        ],
    )

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        for field in self:
            field.field.widget.attrs["aria-label"] = field.label

    def offer_domains(self) -> None:
        used = set(Asset.objects.exclude(domain="").values_list("domain", flat=True).distinct())
        self.fields["domain"].widget.choices = [("", "Any domain"), *((name, name) for name in sorted(used))]

    def offer_environments(self) -> None:
        self.fields["environment"].widget.choices = environment_choices(self["environment"].value())
        if not self.fields["environment"].widget.choices:
            self.fields["environment"].widget = forms.HiddenInput({"disabled": True})

    def assets(self) -> QuerySet[Asset]:
        if not self.is_valid():
            return Asset.objects.none()
        given = self.cleaned_data
        found = Asset.objects.filter(STATES[given["state"]]).of_environment(
            given["environment"] or PRODUCTION
        )
        return found.search(given["q"]).filter(**{k: given[k] for k in ("type", "domain") if given[k]})


def unresolved_counts(asset_ids: list[int]) -> dict[int, int]:
    unresolved = Incident.objects.filter(resolved_at=None, asset__among=asset_ids)
    return dict(unresolved.values_list("asset").annotate(Count("id")).order_by())


@requires(Permission.READ)
def asset_list(request: HttpRequest) -> HttpResponse:
    filters = AssetFilters(request.GET)
    filters.offer_domains()
    filters.offer_environments()
    page = page_by_name(request, filters.assets(), PAGE_SIZE)
    counts = unresolved_counts([asset.pk for asset in page.rows])
    context = {
        "title": "Assets",
        "filters": filters,
        "narrowed": any(request.GET.get(name) for name in filters.fields),
        "page": page,
        "shows_retired": request.GET.get("state") == "retired",
        "rows": [(asset, counts.get(asset.pk)) for asset in page.rows],
    }
    return render_page(request, "assets/list.html", context)
