"""What the cards of some workflows show, in a fixed number of queries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone

from alerts.common.tones import tone
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.insight.next_failure import next_failures
from alerts.insight.workflow_status import Trouble, troubles
from alerts.web.workflows.views.bell import Bell
from channels.wording import label
from deliveries.db.sql import newest_of_each

RECENT_RUNS = 20


class Card(NamedTuple):
    workflow: Asset
    statuses: list[str]  # of its recent runs, oldest first
    bell: Bell
    trouble: Trouble

    @property
    def tones(self) -> list[str]:
        return [tone(status) for status in self.statuses]

    @property
    def summary(self) -> str:
        return ", ".join(f"{n} {label(status).lower()}" for status, n in Counter(self.statuses).most_common())


def cards_of(workflows: Sequence[Asset]) -> list[Card]:
    ids = [workflow.pk for workflow in workflows]
    statuses = _recent_statuses(ids)
    hearings = next_failures({workflow.pk: workflow.type for workflow in workflows}, timezone.now())
    found = troubles(ids)
    return [
        Card(one, statuses[one.pk], Bell.of(hearings[one.pk]), found.get(one.pk, Trouble()))
        for one in workflows
    ]


def _recent_statuses(ids: Sequence[int]) -> defaultdict[int, list[str]]:
    statuses = defaultdict(list)
    recent = Run.objects.filter(id__in=newest_of_each(Run, ids, RECENT_RUNS))
    for asset_id, status in recent.order_by("at", "id").values_list("asset", "status"):
        statuses[asset_id].append(status)
    return statuses
