"""Conditions on alerts and incidents, for the filters of the Alerts page and of the API."""

from collections.abc import Collection
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, Subquery
from django.db.models.lookups import IContains

from alerts.facts.catalog.models import CHECK_TYPES, WORKFLOW_TYPES, Asset
from alerts.facts.workflows.models import Run, Step
from alerts.incidents.alerts.models import Alert
from deliveries.models import Notice


def with_their_checks(*asset_ids: int) -> list[int]:
    """A failed test is an alert on the test, and people look for it under the table."""
    links = Asset.upstream.through.objects.filter(to_asset__among=asset_ids, from_asset__type__in=CHECK_TYPES)
    checks = links.exclude(to_asset__type__in=WORKFLOW_TYPES).values_list("from_asset", flat=True)
    return [*asset_ids, *checks]


def alert_mentions(words: str) -> Q:
    """In the title or on any line of the error. A run's own error names only its first few failed steps."""
    # As a value, since PostgreSQL would answer an EXISTS by searching every run.
    in_run = IContains(Subquery(Run.objects.filter(id=OuterRef("run")).values("error")), words)
    steps = Step.objects.filter(run=OuterRef("run"), error__icontains=words)
    return Q(title__icontains=words) | Q(summary__icontains=words) | Q(in_run) | Q(Exists(steps))


def incident_mentions(words: str) -> Q:
    """In its title, or in any of its alerts."""
    told = Exists(Alert.objects.filter(alert_mentions(words), incident=OuterRef("pk")))
    return Q(title__icontains=words) | Q(told)


def carried_by(message_ids: Collection[str]) -> Q:
    """An alert withdrawn from a message was not in it, unless an earlier attempt may have arrived."""
    withdrawn = Q(state__in=(Notice.State.CANCELLED, Notice.State.COVERED), envelope__in_doubt=False)
    notices = Notice.objects.filter(envelope__uid__in=message_ids).exclude(withdrawn)
    return Q(id__in=notices.values("alert_id"))


def during(start: str, end: str, since: datetime | None, until: datetime | None) -> Q:
    """Rows whose time from the field `start` to the field `end` meets that period."""
    return Q(*(bound for bound in ((f"{end}__gte", since), (f"{start}__lte", until)) if bound[1]))
