"""Trouble with Tocsin itself goes to its administrators."""

from collections.abc import Iterator, Sequence

from django.conf import settings

from alerts.accounts.models import User
from alerts.accounts.roles import Role
from alerts.inbox.models import AlertRow, Kind
from channels.models import Channel
from deliveries.queueing import Route

ADMINISTRATOR_KINDS = frozenset({Kind.CHANNEL_FAILING, Kind.SOURCE_UNREACHABLE})


def administrator_routes(alerts: Sequence[AlertRow]) -> Iterator[Route]:
    own = [alert for alert in alerts if alert.kind in ADMINISTRATOR_KINDS]
    if own and (channel := _working_mail()):
        for address in User.objects.filter(role=Role.ADMIN, is_active=True).values_list("email", flat=True):
            for alert in own:
                yield Route(alert.id, alert.asset_id, False, channel, address, "Administrators hear of this")


def _working_mail() -> Channel | None:
    if settings.EMAIL_URL:
        Channel.installation_mail()
    mail = Channel.with_built_in.filter(type="email", active=True).exclude(health__dead=True)
    return mail.order_by("-built_in", "name").first()
