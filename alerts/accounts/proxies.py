"""What a reverse proxy tells us about a request."""

from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from alerts.common.middleware import Handler, middleware


def client_address(request: HttpRequest) -> str | None:
    """Each proxy appends the address it was called from; only what a trusted one appended is believed."""
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR")
    peer: str | None = request.META.get("REMOTE_ADDR") or None
    if not forwarded and ":" not in (peer or ""):
        return peer
    client = peer
    # Without a peer we are on a Unix socket, which only the local proxy can reach.
    for hop in [peer or "127.0.0.1", *reversed((forwarded or "").split(","))]:
        try:
            address = ip_address(_without_port(hop.strip()).partition("%")[0])
        except ValueError:
            break
        address = getattr(address, "ipv4_mapped", None) or address  # as a server listening on `::` sees it
        client = str(address)
        if not any(address in network for network in settings.TRUSTED_PROXIES):
            break
    return client


def _without_port(hop: str) -> str:
    """Azure's Application Gateway and IIS write `192.0.2.9:5123` and `[2001:db8::1]:5123`."""
    if hop.startswith("["):
        return hop[1:].partition("]")[0]
    return hop.partition(":")[0] if hop.count(":") == 1 else hop


@middleware
def assume_https(get_response: Handler, request: HttpRequest) -> HttpResponse:
    """Redirect to https only when a proxy says that the browser used http. Else a silent one would loop."""
    request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
    return get_response(request)
