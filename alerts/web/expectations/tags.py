from typing import Any

from django import template

from alerts.common.durations import spell_duration
from alerts.common.edit_conflicts import version_of
from alerts.detection.expectations.findings import holiday_ahead
from alerts.detection.expectations.history import proposal_for
from alerts.detection.expectations.models import Expectation
from alerts.detection.expectations.schedules import read_schedule
from alerts.facts.catalog.models import Asset
from alerts.web.expectations.forms import TermsForm

register = template.Library()
register.filter("spelt", spell_duration)


@register.filter
def in_words(schedule: str) -> str:
    return read_schedule(schedule).in_words()


@register.inclusion_tag("expectations/card.html", takes_context=True)
def expectations_card(context: template.Context, workflow: Asset) -> dict[str, Any]:
    expected = Expectation.objects.filter(asset=workflow).first() or Expectation()
    terms = expected.terms
    proposal = proposal_for(workflow, terms, context["user"].timezone, expected.declared)
    return {
        "workflow": workflow,
        "expected": expected,
        "in_force": terms._replace(**expected.timing._asdict()),
        "due": expected.next_due(),
        "holiday_ahead": holiday_ahead(expected),
        "proposal": proposal,
        "proposed": {"grace": terms.grace} | proposal,
        "accepted": TermsForm(initial=terms._replace(**proposal)._asdict(), auto_id=False),
        "version": version_of(terms),
        "can": context["can"],
    }
