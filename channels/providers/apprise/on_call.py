"""On-call services as pagers: each request opens, acknowledges or closes the incident under our key.

Left alone, Apprise would make the key from the title, which most of our messages share, and choose the
action by the message's colour.
"""

from typing import Any, NamedTuple

from channels.message import Message, Topic
from channels.network.client import Reply
from channels.provider import Paging
from channels.providers.apprise.services import plugin_name
from channels.providers.apprise.transport import Exchange, GuardedRequests


class OnCall(NamedTuple):
    """In the plugin's words: the option that is its key, and the values of its `action`."""

    key: str
    trigger: str = "trigger"
    resolve: str = "resolve"
    acknowledge: str = ""

    def action(self, topic: str) -> str:
        return {Topic.RESOLVED.value: self.resolve, Topic.ACKNOWLEDGED.value: self.acknowledge}.get(
            topic, self.trigger
        )


# By URL scheme. Each service's `plugin_name` is one of its schemes, so that finds it too.
SERVICES = {
    **dict.fromkeys(("goalert", "goalerts"), OnCall("dedup", resolve="close")),
    "ilert": OnCall("dedup", acknowledge="acknowledge"),
    "incidentio": OnCall("dedup"),
    "opsgenie": OnCall("alias", "new", "close", "acknowledge"),
    "pagertree": OnCall("thirdparty", "create", acknowledge="acknowledge"),
    "signl4": OnCall("external_id", acknowledge="acknowledge"),
    # A warning opens an incident there only if the account is set to.
    **dict.fromkeys(("splunk", "victorops"), OnCall("entity_id", "critical", "recovery", "acknowledgement")),
    "squadcast": OnCall("dedup"),
}
_PAGERTREES_OWN = {"id", "event_type"}
_ILERTS_UNKNOWN_KEY = "NO_OPEN_INCIDENT_WITH_KEY"


def paging_of(scheme: str) -> Paging:
    if not (on_call := SERVICES.get(scheme)):
        return Paging.NONE
    return Paging.ACKNOWLEDGES if on_call.acknowledge else Paging.RESOLVES


def overruled_option(service: Any) -> str:
    """Names an option in the URL that `address` would overwrite, so that a new URL can be refused."""
    if not (on_call := SERVICES.get(plugin_name(service))):
        return ""
    splunks_default = f"{service.app_id}/{getattr(service, 'routing_key', '')}"
    if getattr(service, on_call.key) not in (None, "", splunks_default):
        return f"the fixed key ({on_call.key})"
    if service.action not in ("map", service.template_args["action"]["default"]):
        return "the fixed action"
    return "the fixed status" if getattr(service, "status", None) else ""


def address(service: Any, message: Message) -> None:
    """Make the plugin's next request do what the message says, to its incident alone."""
    name = plugin_name(service)
    setattr(service, SERVICES[name].key, message.page_key)
    service.action = SERVICES[name].action(message.topic)
    if name == "signl4":
        service.status = None
    elif name == "pagertree":
        extras = service.payload_extras.items()
        service.payload_extras = {key: value for key, value in extras if key.lower() not in _PAGERTREES_OWN}
    elif name == "opsgenie":
        # With a request for each responder, all but the first would be merged away under the alias.
        service.batch_size = service.default_batch_size


def follows_up_at_opsgenie(service: Any, message: Message) -> bool:
    return plugin_name(service) == "opsgenie" and message.topic != Topic.RAISED


def follow_up_at_opsgenie(service: Any, note: str) -> bool:
    """Apprise acts only on what the same process has opened, and otherwise sends nothing."""
    from apprise.plugins.opsgenie import OPSGENIE_API_LOOKUP

    alert = f"{OPSGENIE_API_LOOKUP[service.region_name]}/{service.quote(service.alias, safe='')}"
    query = {"identifierType": "alias"}
    done, _ = service._fetch(GuardedRequests().post, f"{alert}/{service.action}", {"note": note}, query)
    return bool(done)


def was_closed_there(exchanges: list[Exchange], message: Message) -> bool:
    """ilert refuses to follow up on what someone has resolved there, which is no fault of the channel."""
    return message.topic != Topic.RAISED and any(
        isinstance(reply, Reply) and _ILERTS_UNKNOWN_KEY in reply.text for reply in exchanges
    )
