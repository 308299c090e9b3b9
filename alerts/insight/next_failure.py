"""Who would hear if an asset failed now. The bell, the checklist and Overview ask the resolver here."""

from collections.abc import Mapping
from datetime import datetime

from alerts.facts.catalog.models import AssetType
from alerts.facts.events.models import CheckStatus, EventType
from alerts.incidents.alerts.models import Kind
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.hearing import Case, Hearing, OriginKind
from alerts.routing.resolver.resolve import who_hears
from alerts.routing.rules.trigger_inputs import of_event

_FAILED_TEST = of_event(EventType.TEST_RESULT, CheckStatus.FAILED)


def next_failures(types: Mapping[int, str], now: datetime) -> dict[int, Hearing]:
    """Takes each asset's type by its id."""
    cases = [_failure_of(pk, type) for pk, type in types.items()]
    return dict(zip(types, who_hears(cases, Configuration(), now, later_steps=True), strict=True))


def _failure_of(asset_id: int, type: str) -> Case:
    if type == AssetType.TEST_CASE:
        return Case.supposed(asset_id, Kind.TEST_FAILED, trigger_input=_FAILED_TEST)
    if type == AssetType.TABLE:
        return Case.supposed(asset_id, Kind.BUILD_FAILED)
    return Case.supposed(asset_id, Kind.SERVICE_ALERT if type == AssetType.SERVICE else Kind.RUN_FAILED)


def has_alerts(hearing: Hearing) -> bool:
    """Whether someone is told other than the fallback, which takes whatever is left."""
    return any(recipient.origin.kind != OriginKind.FALLBACK for recipient in hearing.in_the_end.recipients)
