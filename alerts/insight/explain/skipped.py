"""Why a workflow that did not start raised no alert."""

from alerts.detection.expectations.findings import why_not_asked
from alerts.detection.expectations.models import Expectation
from alerts.insight.explain.chain import ExplainedStep
from alerts.insight.explain.question import MAX_RESULTS, Question


def runs_not_asked_for(question: Question) -> list[ExplainedStep]:
    """Since its latest run, if that is what the question is about."""
    if question.run or not question.workflow:
        return []
    stored = Expectation.objects.filter(
        asset__name=question.workflow, asset__environment=question.environment
    )
    if question.source:
        stored = stored.filter(asset__source=question.source)
    reasons = map(why_not_asked, stored.select_related("asset").order_by("asset")[:MAX_RESULTS])
    return [ExplainedStep(None, "Schedule", reason) for own in reasons for reason in own]
