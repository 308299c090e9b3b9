"""Stand-ins for Apprise's on-call services. Their hosts are fixed, so they replace our client."""

import json
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from channels.network.client import Reply

KEY = "a" * 32
URLS = {
    "goalert": "goalert://127.0.0.1/01234567-89ab-cdef-0123-456789abcdef",
    "ilert": f"ilert://{KEY}",
    "incidentio": f"incidentio://{KEY}/{'A' * 26}",
    "opsgenie": f"opsgenie://{KEY}",
    "pagertree": "pagertree://int_abcdefghijk",
    "signl4": f"signl4://{KEY}",
    "splunk": f"splunk://route@{KEY}",
    "squadcast": f"squadcast://{KEY}",
    "victorops": f"victorops://route@{KEY}",
}


class Dialect(NamedTuple):
    """The fields of a request, and the verbs that the service knows. `None` is the lack of one."""

    key: str
    title: str
    verb: str
    opens: str | None
    closes: str
    acknowledges: str = ""


_SPLUNK = Dialect(
    "entity_id", "entity_display_name", "message_type", "CRITICAL", "RECOVERY", "ACKNOWLEDGEMENT"
)
DIALECTS = {
    "goalert": Dialect("dedup", "summary", "action", None, "close"),
    "ilert": Dialect("alertKey", "summary", "eventType", "ALERT", "RESOLVE", "ACCEPT"),
    "incidentio": Dialect("deduplication_key", "title", "status", "firing", "resolved"),
    "opsgenie": Dialect("alias", "message", "verb", None, "close", "acknowledge"),
    "pagertree": Dialect("id", "title", "event_type", "create", "resolve", "acknowledge"),
    "signl4": Dialect("X-S4-ExternalID", "title", "X-S4-Status", None, "resolved", "acknowledged"),
    "splunk": _SPLUNK,
    "squadcast": Dialect("event_id", "message", "status", "trigger", "resolve"),
    "victorops": _SPLUNK,
}


class OnCallService:
    """Only an opening under a key that is not open pages. A verb that it does not know is refused."""

    def __init__(self, name):
        self.name, self.url, self.dialect = name, URLS[name], DIALECTS[name]
        self.requests, self.pages, self.incidents = [], [], {}

    def request(self, method, url, body, **_):
        fields, dialect, address = json.loads(body), self.dialect, urlsplit(url)
        if self.name == "opsgenie" and address.query == "identifierType=alias":
            *_, alias, verb = address.path.split("/")
            fields |= {"alias": unquote(alias), "verb": verb}
        self.requests.append(fields)
        key, verb = fields[dialect.key], fields.get(dialect.verb)
        if verb not in (dialect.opens, dialect.closes, dialect.acknowledges):
            return Reply(400, {}, b"{}")
        if key not in self.incidents:
            if verb == dialect.opens:
                self.pages.append(fields)
                self.incidents[key] = [fields[dialect.title], "open"]
            elif self.name == "ilert":
                return Reply(400, {}, b'{"code": "NO_OPEN_INCIDENT_WITH_KEY"}')
        elif verb == dialect.closes:
            del self.incidents[key]
        elif verb == dialect.acknowledges:
            self.incidents[key][1] = "acknowledged"
        return Reply(200 if dialect is _SPLUNK else 202, {}, b'{"requestId": "1"}')

    @property
    def unresolved(self):
        """The title and the state of each."""
        return sorted(map(tuple, self.incidents.values()))
