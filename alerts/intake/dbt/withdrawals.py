"""What a project no longer says of its tests."""

from collections.abc import Sequence

from alerts.facts.catalog.claims import values_of
from alerts.facts.catalog.models import AssetType, Claim
from alerts.facts.events.reports import EventReportBase, TestResult
from alerts.intake.dbt.invocation import SOURCE

_FROM_META = ("owners", "followers", "channels", "tags", "description", "runbook")


def withdraw_omitted(events: Sequence[EventReportBase]) -> None:
    """Set to empty each detail that a test had and no longer has.

    The client leaves empty details out, since most tests have none and a report would grow by a fifth.
    """
    claims = Claim.objects.filter(teller=SOURCE, asset__type=AssetType.TEST_CASE)
    known: dict[tuple[str, str], dict[str, object]] = {}
    for claim in claims.values_list("asset__name", "asset__environment", "said", named=True):
        said = values_of(claim.said)
        emptied = {field: type(said[field])() for field in _FROM_META if said.get(field)}
        known.setdefault((claim.asset__name, claim.asset__environment), {}).update(emptied)
    for test in events if known else ():
        if isinstance(test, TestResult) and test.source == SOURCE:
            for field, empty in known.get((test.asset_key().name, test.environment), {}).items():
                if getattr(test, field) is None:
                    setattr(test, field, empty)
