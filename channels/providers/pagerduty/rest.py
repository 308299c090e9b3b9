"""Asking PagerDuty's REST API for what its webhooks leave out."""

from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlsplit

from channels.network import client
from channels.network.client import Timeouts
from channels.network.errors import NetworkError
from channels.providers.pagerduty.settings import PagerDutySettings
from channels.text import one_line

_BRIEFLY = Timeouts(connect=timedelta(seconds=1), read=timedelta(seconds=2))  # a webhook waits five
_PAGE, _MOST_ALERTS = 100, 1000  # PagerDuty's limits, for a request and for an incident
_PAGE_BYTES = 10_000_000  # each alert quotes its event
_HOSTS = {"events.pagerduty.com": "api.pagerduty.com", "events.eu.pagerduty.com": "api.eu.pagerduty.com"}


class RestError(Exception):
    """Its words quote no secret."""


def alert_keys(settings: PagerDutySettings, incident_id: str) -> set[str]:
    """The dedup_key of each alert that is grouped in the incident. Raises RestError."""
    keys = set()
    for offset in range(0, _MOST_ALERTS, _PAGE):
        path = f"/incidents/{quote(incident_id, safe='')}/alerts"
        page = _get(settings, path, f"limit={_PAGE}&offset={offset}")
        try:
            keys |= {str(alert.get("alert_key")) for alert in page["alerts"]}
        except (LookupError, TypeError, AttributeError):
            raise RestError("its answer lists no alerts") from None
        if not page.get("more"):
            break
    return keys


def email_of(settings: PagerDutySettings, user_id: str) -> str:
    """Empty if it cannot be had."""
    try:
        return one_line(_get(settings, f"/users/{quote(user_id, safe='')}")["user"]["email"]).lower()
    except (RestError, LookupError, TypeError, AttributeError):
        return ""


def _get(settings: PagerDutySettings, path: str, query: str = "") -> dict[str, Any]:
    events = urlsplit(settings.url)  # a proxy that stands in for one API stands in for both
    url = events._replace(netloc=_HOSTS.get(events.netloc, events.netloc), path=path, query=query).geturl()
    headers = {
        "Authorization": f"Token token={settings.api_key}",
        "Accept": "application/vnd.pagerduty+json;version=2",
    }
    try:
        reply = client.request("GET", url, headers=headers, timeouts=_BRIEFLY, reply_limit=_PAGE_BYTES)
    except NetworkError as error:
        raise RestError(str(error)) from None
    if not reply.ok:
        raise RestError(f"it answered {reply.status}")
    return reply.fields
