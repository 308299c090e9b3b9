"""The Alerts page's filters, which live in its address."""

from typing import Any

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from alerts.facts.catalog.models import CHECK_TYPES, WORKFLOW_TYPES, Asset
from alerts.facts.catalog.subjects import in_domain, owned_by
from alerts.facts.workflows.models import Run, Step
from alerts.incidents.alerts.models import Alert, Kind, State
from alerts.incidents.causes.models import Link
from alerts.web.alerts.forms import MomentField
from alerts.web.pages.ids import IdField
from channels.message import Severity
from deliveries.models import Notice
from deliveries.periods import PERIODS

_PERIODS = {"1h": PERIODS["hour"], "24h": PERIODS["day"], "7d": PERIODS["week"], "30d": PERIODS["month"]}


class AlertFilters(forms.Form):
    q = forms.CharField(
        label="Search", max_length=500, widget=forms.SearchInput({"placeholder": "Search alerts"})
    )
    state = forms.ChoiceField(choices=State.choices, widget=forms.HiddenInput)
    severity = forms.ChoiceField(choices=[("", "Any severity"), *reversed(Severity.choices)])
    kind = forms.ChoiceField(choices=[("", "Any kind"), *((k.value, k.label.capitalize()) for k in Kind)])
    owner = forms.CharField(widget=forms.Select)
    domain = forms.CharField(widget=forms.Select)
    time = forms.ChoiceField(
        choices=[("", "Any time"), *((key, p.label) for key, p in _PERIODS.items()), ("range", "From … to …")]
    )
    since = MomentField(label="From")
    until = MomentField(label="To")
    asset = IdField(widget=forms.HiddenInput)
    incident = IdField(widget=forms.HiddenInput)
    message = forms.CharField(max_length=100, widget=forms.HiddenInput)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        for field in self:
            field.field.required = False
            if not field.is_hidden:
                field.field.widget.attrs["aria-label"] = field.label
        self.full_clean()
        self.chosen = {key: value for key, value in self.cleaned_data.items() if value not in ("", None)}

    @property
    def folded(self) -> list[forms.BoundField]:
        """Those that a phone keeps behind a button."""
        return [self[name] for name in ("severity", "kind", "owner", "domain", "time", "since", "until")]

    @property
    def has_range(self) -> bool:
        return self.chosen.get("time") == "range" or any(self[name].value() for name in ("since", "until"))

    def offer_catalog(self) -> None:
        """List the owners and domains in use. Only the whole page needs them."""
        used = list(Asset.objects.exclude(owners=[], domain="").values_list("owners", "domain").distinct())
        owners = {owner for owners, _ in used for owner in owners}
        for name, words in (("owner", owners), ("domain", {domain for _, domain in used})):
            listed = sorted((words | {self.chosen.get(name, "")}) - {""}, key=str.casefold)
            self.fields[name].widget.choices = [("", f"Any {name}"), *zip(listed, listed, strict=True)]

    def alerts(self) -> QuerySet[Alert]:
        """What matches, in any state. A filter that cannot be read matches nothing, rather than too much."""
        chosen = self.chosen
        if self.errors:
            return Alert.objects.none()
        lookups = {"since": "occurred_at__gte", "until": "occurred_at__lte"}
        alerts = Alert.objects.of_sort(chosen.get("severity"), chosen.get("kind"))
        alerts = alerts.filter(**{lookups[key]: chosen[key] for key in lookups if key in chosen})
        if "asset" in chosen:
            alerts = alerts.filter(asset__among=with_its_checks(chosen["asset"]))
        if words := chosen.get("q"):
            alerts = alerts.filter(_mentions(words))
        if (period := chosen.get("time")) in _PERIODS:
            alerts = alerts.filter(occurred_at__gte=timezone.now() - _PERIODS[period].length)
        if domain := chosen.get("domain"):
            alerts = alerts.filter(asset__among=in_domain(domain))
        if owner := chosen.get("owner"):
            alerts = alerts.filter(asset__among=owned_by(owner))
        if (cause := chosen.get("incident")) is not None:
            alerts = alerts.filter(Q(id=cause) | Q(id__in=Link.objects.filter(cause=cause).values("alert")))
        if message := chosen.get("message"):
            alerts = alerts.filter(id__in=_carried_by(message).values("alert_id"))
        return alerts


def with_its_checks(asset_id: int) -> list[int]:
    """A failed test is an alert on the test, and people look for it under the table."""
    links = Asset.upstream.through.objects.filter(to_asset=asset_id, from_asset__type__in=CHECK_TYPES)
    return [asset_id, *links.exclude(to_asset__type__in=WORKFLOW_TYPES).values_list("from_asset", flat=True)]


def _mentions(words: str) -> Q:
    """In the title or on any line of the error. A run's own error names only its first few failed steps."""
    runs = Run.objects.filter(id=OuterRef("run"), error__icontains=words)
    steps = Step.objects.filter(run=OuterRef("run"), error__icontains=words)
    return Q(title__icontains=words) | Q(summary__icontains=words) | Exists(runs) | Exists(steps)


def _carried_by(message_id: str) -> QuerySet[Notice]:
    """An alert withdrawn from a message was not in it, unless an earlier attempt may have arrived."""
    withdrawn = Q(state=Notice.State.CANCELLED, envelope__in_doubt=False)
    return Notice.objects.filter(envelope__uid=message_id).exclude(withdrawn)
