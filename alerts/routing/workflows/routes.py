"""A workflow's alerts go to the channels picked for it."""

from collections.abc import Iterator, Mapping, Sequence

from alerts.incidents.alerts.models import WORKFLOW_KINDS, AlertRow, Kind
from alerts.routing.workflows.subscriptions import Choice, choices_of
from channels.message import Severity
from channels.models import Channel
from deliveries.queueing import Route

_OF_SERVICES = (Kind.SERVICE_ALERT, Kind.SOURCE_UNREACHABLE)


def workflow_routes(
    alerts: Sequence[AlertRow], unsaved: Mapping[int, Choice] | None = None
) -> Iterator[Route]:
    own = [alert for alert in alerts if alert.kind in WORKFLOW_KINDS]
    choices = choices_of({alert.asset_id for alert in own})
    for asset_id, choice in (unsaved or {}).items():
        choices[asset_id] = {pk: list(recipients) for pk, recipients in choice.items()}
    if not choices:
        return
    used = Channel.objects.filter(id__among={pk for choice in choices.values() for pk in choice})
    channels = {channel.pk: channel for channel in used.defer("sealed_settings")}
    critical = Severity.CRITICAL.value
    for pk, asset_id, kind, severity, *_ in own:
        reason = "The service's own alert" if kind in _OF_SERVICES else "The workflow's own alert"
        for channel_id, recipients in choices[asset_id].items():
            if channel := channels.get(channel_id):
                for address in recipients or [""]:
                    yield Route(pk, asset_id, severity == critical, channel, address, reason)
