"""What is open for a rotation: the incidents that are sent to it, at once or by an escalation step."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from functools import cached_property

from django.db.models import Max

from alerts.incidents.alerts.models import Activity, Alert, Incident, alert_rows
from alerts.routing.handovers.wording import MOST_LISTED, OpenWork
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case
from alerts.routing.resolver.origins import Origins
from channels.message import Severity

_NOTES_EACH = 2
_WORST_FIRST: list[str] = [Severity.CRITICAL, Severity.WARNING, Severity.INFO]


class OpenIncidents:
    """Asks the resolver once, however many people come on."""

    def __init__(self, now: datetime) -> None:
        self._now = now

    def of(self, rotation_ids: Collection[int]) -> OpenWork:
        ids = [pk for pk, rotations in self._rotations.items() if not rotations.isdisjoint(rotation_ids)]
        rows = Incident.objects.filter(id__among=ids).values_list("id", "severity", "state", named=True)
        ranked = sorted(
            rows, key=lambda row: (_WORST_FIRST.index(row.severity), row.state != "open", -row.id)
        )
        shown = [row.id for row in ranked[:MOST_LISTED]]
        incidents = Incident.objects.select_related("assignee").in_bulk(shown)
        notes = defaultdict(list)
        written = Activity.objects.filter(incident__among=shown).exclude(note="").order_by("id")
        for pk, by, note in written.values_list("incident", "by", "note"):
            notes[pk].append((by or "Tocsin", note))
        return OpenWork(len(ranked), [(incidents[pk], notes[pk][-_NOTES_EACH:]) for pk in shown])

    @cached_property
    def _rotations(self) -> dict[int, frozenset[int]]:
        """By incident. From whom the origins name, as the final answer keeps only one way to each person."""
        unresolved = Alert.objects.filter(incident__in=Incident.objects.filter(resolved_at=None))
        incident_of = dict(
            unresolved.values_list("incident").annotate(last=Max("id")).values_list("last", "incident")
        )
        cases = list(map(Case.of, alert_rows(Alert.objects.filter(id__among=incident_of))))
        origins = Origins(cases, Audience(Configuration(), self._now, {case.asset_id for case in cases}))
        return {
            incident_of[one.case.id]: origins.with_later_steps(one).rotation_ids for one in origins.named()
        }
