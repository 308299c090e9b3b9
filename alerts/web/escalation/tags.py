from typing import Any

from django import template

from alerts.common.durations import spell_duration
from alerts.facts.catalog.models import Asset
from alerts.insight.escalation import told_by
from alerts.routing.escalation.models import Handling, Policy

register = template.Library()


@register.filter
def in_sentences(policy: Policy) -> list[str]:
    lines = []
    if policy.remind_every:
        times = "once" if policy.reminders == 1 else f"at most {policy.reminders} times"
        lines.append(f"Remind every {spell_duration(policy.remind_every)}, {times}")
    for step in policy.read_steps():
        lines.append(f"After {spell_duration(step.after)}, tell {told_by(step)}")
    return lines


@register.inclusion_tag("escalation/card.html", takes_context=True)
def escalation_card(context: template.Context, workflow: Asset) -> dict[str, Any]:
    handling = Handling.objects.filter(asset=workflow).select_related("policy").first() or Handling()
    return {"workflow": workflow, "handling": handling, "can": context["can"]}
