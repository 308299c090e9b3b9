"""The Alerts page's filters, which live in its address."""

from collections.abc import Callable
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.db.models import Q, QuerySet
from django.utils import timezone

from alerts.accounts.models import User
from alerts.common.environments import EVERY, PRODUCTION
from alerts.facts.catalog.environments import in_environment
from alerts.facts.catalog.lineage import links_above
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import in_domain, naming, owned_by, with_checks
from alerts.incidents.alerts.models import INFORMATIONAL_KINDS, Alert, Incident, Kind, State
from alerts.incidents.alerts.models.sorts import of_sort
from alerts.incidents.listing import asked_for, concerning
from alerts.incidents.searching import (
    alert_mentions,
    carried_by,
    during,
    incident_mentions,
    with_their_checks,
)
from alerts.routing.rules.vocabulary import OF_ASSETS
from alerts.web.alerts.forms import MomentField
from alerts.web.alerts.sections import needing_attention
from alerts.web.pages.environments import EnvironmentField, environment_choices
from alerts.web.pages.ids import IdField
from channels.message import Severity
from deliveries.periods import PERIODS

_PERIODS = {"1h": PERIODS["hour"], "24h": PERIODS["day"], "7d": PERIODS["week"], "30d": PERIODS["month"]}


class AlertFilters(forms.Form):
    q = forms.CharField(label="Search", max_length=500, widget=forms.SearchInput({"placeholder": "Search"}))
    view = forms.ChoiceField(choices=[("alerts", "Every alert")], widget=forms.HiddenInput)
    mine = forms.BooleanField(widget=forms.CheckboxInput({"value": "1"}))
    state = forms.ChoiceField(choices=State.choices, widget=forms.HiddenInput)
    severity = forms.ChoiceField(choices=[("", "Any severity"), *reversed(Severity.choices)])
    kind = forms.ChoiceField(choices=[("", "Any kind"), *((k.value, k.label.capitalize()) for k in Kind)])
    owner = forms.CharField(widget=forms.Select)
    domain = forms.CharField(widget=forms.Select)
    environment = EnvironmentField()
    time = forms.ChoiceField(
        choices=[("", "Any time"), *((key, p.label) for key, p in _PERIODS.items()), ("range", "From … to …")]
    )
    since = MomentField(label="From")
    until = MomentField(label="To")
    asset = IdField(widget=forms.HiddenInput)
    incident = IdField(widget=forms.HiddenInput)
    cause = IdField(widget=forms.HiddenInput)
    upstream_of = forms.CharField(widget=forms.HiddenInput)
    message = forms.CharField(max_length=100, widget=forms.HiddenInput)

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        self.user = user
        for field in self:
            field.field.required = False
            if not field.is_hidden:
                field.field.widget.attrs["aria-label"] = field.label
        self.full_clean()
        given = self.cleaned_data | {"mine": self.cleaned_data["mine"] or None}
        self.chosen = {key: value for key, value in given.items() if value not in ("", None)}

    @property
    def lists_alerts(self) -> bool:
        """Rather than incidents. Some filters mean nothing for those."""
        asked = self.chosen.keys() & {"view", "message", "incident"}
        return bool(asked) or self.chosen.get("kind") in INFORMATIONAL_KINDS

    @property
    def narrowed(self) -> bool:
        return bool(self.errors or self.chosen.keys() - {"state", "view"})

    @property
    def cleared(self) -> str:
        """The query of the same tabs, without filters."""
        return urlencode({key: value for key, value in self.chosen.items() if key in ("view", "state")})

    @property
    def folded(self) -> list[forms.BoundField]:
        """Those that a phone keeps behind a button."""
        environment = ["environment"] if self.fields["environment"].widget.choices else []
        names = (*environment, "severity", "kind", "owner", "domain", "time", "since", "until")
        return [self[name] for name in names]

    @property
    def has_range(self) -> bool:
        return self.chosen.get("time") == "range" or any(self[name].value() for name in ("since", "until"))

    def offer_catalog(self) -> None:
        """List the owners, domains and environments in use. Only the whole page needs them."""
        if not self._names_rows:
            self.fields["environment"].widget.choices = environment_choices(
                self.chosen.get("environment", "")
            )
        used = list(Asset.objects.exclude(owners=[], domain="").values_list("owners", "domain").distinct())
        owners = {owner for owners, _ in used for owner in owners}
        for name, words in (("owner", owners), ("domain", {domain for _, domain in used})):
            listed = sorted((words | {self.chosen.get(name, "")}) - {""}, key=str.casefold)
            self.fields[name].widget.choices = [("", f"Any {name}"), *zip(listed, listed, strict=True)]

    @cached_property
    def alerts(self) -> QuerySet[Alert]:
        """What matches, in any state. A filter that cannot be read matches nothing, rather than too much."""
        chosen = self.chosen
        if self.errors:
            return Alert.objects.none()
        alerts = Alert.objects.filter(of_sort(chosen.get("severity"), chosen.get("kind")))
        alerts = alerts.filter(self._of_assets(), self._during("occurred_at", "occurred_at"))
        if words := chosen.get("q"):
            alerts = alerts.filter(alert_mentions(words))
        if "mine" in chosen:
            alerts = alerts.filter(concerning(self.user, "incident__assignee"))
        if "incident" in chosen:
            alerts = alerts.filter(incident=chosen["incident"])
        if "cause" in chosen:
            alerts = alerts.filter(incident__following__cause=chosen["cause"])
        if message := chosen.get("message"):
            alerts = alerts.filter(carried_by([message]))
        return alerts

    @cached_property
    def incidents(self) -> QuerySet[Incident]:
        """As `alerts`. A search looks at every alert of an incident."""
        chosen = self.chosen
        if self.errors:
            return Incident.objects.none()
        incidents = Incident.objects.filter(of_sort(chosen.get("severity"), chosen.get("kind")))
        incidents = incidents.filter(self._of_assets(), self._during("opened_at", "last_alert_at"))
        if chosen.keys().isdisjoint(("asset", "cause", "kind")):
            incidents = incidents.filter(asked_for())
        if words := chosen.get("q"):
            incidents = incidents.filter(incident_mentions(words))
        if "mine" in chosen:
            incidents = incidents.filter(concerning(self.user))
        if "cause" in chosen:
            incidents = incidents.filter(following__cause=chosen["cause"])
        return incidents

    def open_incidents(self) -> QuerySet[Incident]:
        """What the page counts, and what "Select all" selects."""
        if not self.lists_alerts:
            return needing_attention(self.incidents)
        of_alerts = self.alerts.filter(state=State.OPEN).values("incident")
        return Incident.objects.filter(id__in=of_alerts, state=State.OPEN)

    @property
    def _names_rows(self) -> bool:
        """A link to the alerts of an asset, an incident or a message works in any environment."""
        return not self.chosen.keys().isdisjoint(("asset", "incident", "cause", "message", "upstream_of"))

    def _of_assets(self) -> Q:
        environment = EVERY if self._names_rows else self.chosen.get("environment", PRODUCTION)
        given = [(find, self.chosen[key]) for key, find in _ASSET_FINDERS.items() if key in self.chosen]
        return Q(in_environment(environment), *(Q(asset__among=find(value)) for find, value in given))

    def _during(self, start: str, end: str) -> Q:
        """Rows whose time from the field `start` to the field `end` meets the chosen period."""
        period = _PERIODS.get(self.chosen.get("time", ""))
        recent = during(start, end, timezone.now() - period.length if period else None, None)
        return during(start, end, self.chosen.get("since"), self.chosen.get("until")) & recent


def _upstream_of(names: str) -> list[int]:
    """The assets that list these names, one to a line, in any role, and all that those depend on."""
    theirs = naming(set(names.splitlines()), OF_ASSETS)
    return with_checks(list(theirs.union(*links_above(theirs).values())))


_ASSET_FINDERS: dict[str, Callable[[Any], list[int]]] = {
    "asset": with_their_checks,
    "domain": in_domain,
    "owner": owned_by,
    "upstream_of": _upstream_of,
}
