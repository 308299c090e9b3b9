"""Reports with an expired token are refused, and most tools then drop them. So an expiry is an alert."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from alerts.accounts.models import Token
from alerts.accounts.roles import Permission, Role
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.own_faults import OwnFault, alert_on
from alerts.routing.resolver.last_resorts import part_name
from channels.message import Severity

WARNING = timedelta(days=7)
_REMEDY = "Under API tokens, extend it, revoke it, or give its jobs a new token of the same name."


def watch_tokens(now: datetime) -> None:
    alert_on(lambda: list(_faults(now)), Kind.TOKEN_EXPIRY, "expiry", Severity.WARNING, now)


def _faults(now: datetime) -> Iterator[OwnFault]:
    used = Token.objects.filter(revoked_at=None, first_used_at__isnull=False).order_by("id")
    tokens = [token for token in used if token.can(Permission.REPORT) or token.role == Role.PING]
    newest = {token.name: token for token in tokens}  # it has replaced the others of its name
    raised = set(Alert.objects.unresolved().filter(kind=Kind.TOKEN_EXPIRY).values_list("key", flat=True))
    for token in newest.values():
        if not (end := token.expires_at):
            continue
        part, key = part_name(Kind.TOKEN_EXPIRY, token.name), f"token:{token.pk}:{end.timestamp():.0f}"
        warning = OwnFault(
            part,
            f"{key}:soon",
            f'The API token "{token.name}" expires on {end:%d %b %Y at %H:%M} UTC',
            f"Reports that are sent with it after that are refused. {_REMEDY}",
        )
        expiry = OwnFault(
            part,
            f"{key}:over",
            f'The API token "{token.name}" has expired',
            f"Reports that are sent with it are refused, so their failures go unnoticed. {_REMEDY}",
        )
        # The warning stays after the expiry, or it would be announced as recovered.
        if token.created_at < end - WARNING <= now < end or warning.key in raised:
            yield warning
        if end <= now < end + WARNING or expiry.key in raised:
            yield expiry
