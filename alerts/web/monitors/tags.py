from typing import Any

from django import template

from alerts.common.durations import spell_duration
from alerts.detection.tables.tables import limits_of
from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Alert
from alerts.insight.monitors import Status, standings_of
from alerts.insight.series import lines_of_monitors

MOST_CHARTS = 12

register = template.Library()


@register.inclusion_tag("monitors/card.html", takes_context=True)
def monitors_card(context: template.Context, table: Asset) -> dict[str, Any]:
    limits = limits_of([table.pk])[table.pk]
    standings = standings_of(table.pk)
    alerts = Alert.objects.filter(id__among=[one.alert_id for one in standings if one.alert_id])
    # A table may have hundreds of metrics, so those with something to show come first.
    charted = sorted(standings, key=lambda one: one.status in (Status.HEALTHY, Status.LEARNING))[:MOST_CHARTS]
    lines = lines_of_monitors([one.id for one in charted], list(alerts))
    return {
        "table": table,
        "standings": [(one, lines.get(one.id)) for one in standings],
        "limits": limits,
        "freshness": limits.freshness and spell_duration(limits.freshness),
        "can": context["can"],
    }
