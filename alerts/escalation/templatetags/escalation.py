from typing import Any

from django import template

from alerts.catalog.models import Asset
from alerts.escalation.models import Handling, Policy
from alerts.escalation.upcoming import told_by
from alerts.expectations.durations import spell_duration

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
