"""On-call services merge what has one key, and Apprise makes the key from the title.

Most of our titles are alike, so a second job's failure would join the first one's incident and page nobody.
"""

from typing import Any

from channels.message import Message, Topic
from channels.providers.apprise.services import plugin_name
from channels.providers.apprise.transport import GuardedRequests
from channels.wording import Tone

_TYPES = {Tone.CRITICAL: "failure", Tone.WARNING: "warning", Tone.INFO: "info", Tone.GOOD: "success"}
_KEY_ATTRIBUTES = {
    **dict.fromkeys(("goalert", "ilert", "incidentio", "squadcast"), "dedup"),
    "opsgenie": "alias",
    "pagertree": "thirdparty",
    "signl4": "external_id",
    "splunk": "entity_id",
}


def set_incident_key(service: Any, message: Message) -> None:
    """A key in the channel's URL stays."""
    if attribute := _KEY_ATTRIBUTES.get(plugin_name(service)):
        splunks_default = f"{service.app_id}/{getattr(service, 'routing_key', '')}"
        if getattr(service, attribute) in (None, "", splunks_default):
            is_one_alert = len(message.items) == 1 and not message.is_test
            subject = message.items[0].id if is_one_alert else f"message-{message.id}"
            setattr(service, attribute, f"tocsin-{message.installation_id}-{subject}")
            if plugin_name(service) in ("pagertree", "signl4") and service.action in ("create", "trigger"):
                service.action = "map"  # by their default, a recovery would page someone


def notify_type(service: Any, message: Message, tone: Tone) -> str:
    """To an on-call service a success ends an incident, and Opsgenie drops an `info` unsent."""
    name = plugin_name(service)
    opens_nothing = tone is Tone.GOOD or (tone is Tone.INFO and name == "opsgenie")
    if name in _KEY_ATTRIBUTES and message.topic == Topic.RAISED and opens_nothing:
        return _TYPES[Tone.WARNING]
    return _TYPES[tone]


def closes_at_opsgenie(service: Any, message: Message) -> bool:
    if plugin_name(service) != "opsgenie" or message.topic != Topic.RESOLVED:
        return False
    return bool((service.mapping["success"] if service.action == "map" else service.action) == "close")


def close_at_opsgenie(service: Any, note: str) -> bool:
    """Apprise closes only what the same process has opened, and otherwise sends nothing."""
    from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

    url = f"{OPSGENIE_API_LOOKUP[service.region_name]}/{service.quote(service.alias, safe='')}/close"
    closed, _ = service._fetch(GuardedRequests().post, url, {"note": note}, {"identifierType": "alias"})
    return bool(closed)
