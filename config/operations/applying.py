"""`apply`, with a dry run's backtest."""

from collections.abc import Mapping

from django.utils import timezone

from alerts.insight.backtest.history import History, TooMuchHistoryError
from alerts.insight.backtest.plan import Plan
from alerts.insight.backtest.report import BacktestReport, DestinationFigures, compare
from config.file.applying import apply
from config.file.rights import Can
from config.file.session import Applied
from config.operations.apply_report import ApplyReport


def apply_file(
    content: bytes, variables: Mapping[str, str], can: Can, *, dry_run: bool, prune: bool
) -> ApplyReport:
    """Raises `ConfigurationError` and `PermissionDenied`."""
    if not dry_run:
        return ApplyReport(apply(content, variables, prune=prune, can=can), dry_run)
    # Only the plan is made in the dry run's copy. History is sorted before, and replayed after.
    try:
        history = History(timezone.now())
    except TooMuchHistoryError as refusal:
        outcome = apply(content, variables, dry_run=True, prune=prune, can=can)
        outcome.notes.append(str(refusal))
        return ApplyReport(outcome, dry_run)
    plans: list[Plan] = []
    outcome = apply(
        content, variables, dry_run=True, prune=prune, can=can, look=lambda: plans.append(Plan(history))
    )
    if not (outcome.changes and history.sorts):
        return ApplyReport(outcome, dry_run)
    return ApplyReport(outcome, dry_run, _without_values(compare(history, Plan(history), plans[0]), outcome))


def _without_values(backtest: BacktestReport, outcome: Applied) -> BacktestReport:
    def hidden(rows: list[DestinationFigures]) -> list[DestinationFigures]:
        return [row._replace(destination=outcome.without_values(row.destination)) for row in rows]

    return backtest._replace(changed=hidden(backtest.changed), unchanged=hidden(backtest.unchanged))
