from typing import Any

from django import template

from alerts.common.durations import spell_duration
from alerts.detection.tables.tables import limits_of
from alerts.facts.catalog.models import Asset
from alerts.insight.monitors import standings_of

register = template.Library()


@register.inclusion_tag("monitors/card.html", takes_context=True)
def monitors_card(context: template.Context, table: Asset) -> dict[str, Any]:
    limits = limits_of([table.pk])[table.pk]
    return {
        "table": table,
        "standings": standings_of(table.pk),
        "limits": limits,
        "freshness": limits.freshness and spell_duration(limits.freshness),
        "can": context["can"],
    }
