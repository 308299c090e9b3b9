"""Which workflows the toolbar asks for. The list and bulk changes must agree on that."""

from django import forms
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.models import Asset
from alerts.insight.next_failure import has_alerts, next_failures
from alerts.insight.workflow_status import LABELS, status_conditions
from alerts.routing.workflows.models import Subscription
from alerts.web.pages.environments import EnvironmentField


class WorkflowFilter(forms.Form):
    q = forms.CharField(required=False, max_length=500)
    source = forms.CharField(required=False)
    domain = forms.CharField(required=False)
    environment = EnvironmentField()
    status = forms.ChoiceField(required=False, choices=[(key, key) for key in LABELS])
    alerts_only = forms.BooleanField(required=False)

    def of_any_status(self, user: User) -> QuerySet[Asset]:
        # Ignoring a filter that cannot be read would let a bulk change reach every workflow.
        if not self.is_valid():
            return Asset.objects.none()
        given = self.cleaned_data
        found = (
            Asset.objects.workflows().live().filter(**{k: given[k] for k in ("source", "domain") if given[k]})
        )
        found = found.of_environment(given["environment"] or PRODUCTION).search(given["q"])
        return (
            with_alerts(found) if given["alerts_only"] and user.can(Permission.VIEW_NOTIFICATIONS) else found
        )

    def workflows(self, user: User) -> QuerySet[Asset]:
        return self.by_status(self.of_any_status(user))

    def by_status(self, found: QuerySet[Asset]) -> QuerySet[Asset]:
        status = self.cleaned_data.get("status")
        return found.filter(status_conditions()[status]) if status else found


def with_alerts(workflows: QuerySet[Asset]) -> QuerySet[Asset]:
    # A picked channel counts even while it is inactive, so that such alerts can be found and removed.
    picked = Exists(Subscription.objects.filter(asset=OuterRef("pk")))
    hearings = next_failures(dict(workflows.filter(~picked).values_list("id", "type")), timezone.now())
    return workflows.filter(picked | Q(id__among=[pk for pk, one in hearings.items() if has_alerts(one)]))
