"""Failed tests that have no alert, because no rule asks for one, and that explain an alert all the same."""

from collections.abc import Collection
from datetime import datetime
from math import inf
from typing import Any, NamedTuple

from django.db.models import CharField, Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Cast, Concat

from alerts.common.alert_window import ALERT_WINDOW
from alerts.facts.catalog.lineage import links_below, walk
from alerts.facts.events.models import CheckStatus, Event, EventType, events_with
from alerts.facts.workflows.models import Step
from alerts.incidents.alerts.models import Alert
from alerts.incidents.causes.bearing import LOOK_BACK, alerts_bearing_on
from alerts.incidents.causes.grouping import group
from alerts.incidents.causes.reading import symptoms_of
from alerts.incidents.causes.symptoms import SKEW
from deliveries.db.compiled import compiled


class _FailedTest(NamedTuple):
    id: int
    asset: int
    table: int | None
    at: datetime
    data__run_id: Any


@compiled
def _unalerted_tests(key_prefix: str, since: datetime) -> QuerySet[Any, Any]:
    passed = Event.objects.filter(asset=OuterRef("asset"), status=CheckStatus.SUCCESS, at__gt=OuterRef("at"))
    alerted = Alert.objects.filter(
        key=Concat(Cast(key_prefix, CharField()), Cast(OuterRef("id"), CharField()))
    )
    failed = Event.objects.filter(
        events_with("status", CheckStatus.FAILED),
        ~Exists(passed),
        ~Exists(alerted),
        type=EventType.TEST_RESULT,
        at__gte=since,
    )
    return failed.order_by("-at").values_list(*_FailedTest._fields)[:LOOK_BACK]


def explaining_tests(key_prefix: str, new_events: Collection[int], now: datetime) -> set[int]:
    """Their events, as far as these events or the alerts raised now bring them to light. Mostly one query."""
    if not (tests := list(map(_FailedTest._make, _unalerted_tests(key_prefix, now - ALERT_WINDOW)))):
        return set()
    news = Q(raised_at=now, occurred_at__gte=now - ALERT_WINDOW)
    if times := [test.at for test in tests if test.id in new_events]:
        news |= Q(occurred_at__gte=min(times) - SKEW)
    if not Alert.objects.filter(news).exists():
        return set()
    starts = {pk for test in tests for pk in (test.asset, test.table) if pk}
    below = list(walk(links_below(starts), starts, inf))
    within_reach = (
        Q(asset__among=below)
        | Q(asset__upstream__among=below)
        | Exists(Step.objects.filter(run=OuterRef("run"), asset__among=below))
        | Q(run__run_id__among={str(test.data__run_id) for test in tests if test.data__run_id})
    )
    if not (since := Alert.objects.filter(news, within_reach).aggregate(at=Min("occurred_at"))["at"]):
        return set()
    symptoms = symptoms_of(alerts_bearing_on(since), [test.id for test in tests])
    ties = group(symptoms, links_below({pk for symptom in symptoms for pk in symptom.spoils}))
    found: set[int] = set()
    for pk in [symptom.id for symptom in symptoms if symptom.id > 0 and symptom.at >= since]:
        while pk in ties and (pk := ties[pk].via) < 0 and -pk not in found:
            found.add(-pk)
    return found
