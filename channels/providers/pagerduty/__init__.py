"""PagerDuty's Events API v2: an event per alert, so that each can be acknowledged and resolved."""

from datetime import timedelta

from channels.message import Message
from channels.network.client import Reply
from channels.posting import Post, PostingProvider, encode, readable
from channels.provider import Preview, Result
from channels.providers.pagerduty.payload import event
from channels.providers.pagerduty.settings import PagerDutySettings


class PagerDutyProvider(PostingProvider[PagerDutySettings]):
    key = "pagerduty"
    label = "PagerDuty"
    description = "An incident for each alert, acknowledged and resolved along with it."
    setup_steps = (
        "In PagerDuty, open the service that should be paged, and then its Integrations tab.",
        "Add an integration of the type Events API v2.",
        "Copy its Integration Key. A test message opens a real incident, which you resolve in PagerDuty.",
        "To answer from PagerDuty: under Integrations, Generic Webhooks (v3), add a webhook for that "
        "service with the address below and all incident events, and copy its secret.",
        "Under Integrations, API Access Keys, create a read-only key. Without it, an answer comes back "
        "only if its webhook names the alert's key.",
    )
    settings_class = PagerDutySettings
    answer_path = "pagerduty/events"
    always_pages = True
    spacing = timedelta(milliseconds=500)  # a key takes about 120 events a minute

    def prepare(self, settings: PagerDutySettings, message: Message) -> Post:
        payload = event(message)
        return Post(settings.url, encode({"routing_key": settings.routing_key, **payload}), readable(payload))

    def previews(self, message: Message) -> list[Preview]:
        return [Preview(self.label, source=readable(event(message)))]

    def judge(self, reply: Reply) -> Result:
        result = super().judge(reply)
        if result is not Result.BAD_PAYLOAD:
            return result
        # An event has no plainer form to fall back on.
        return Result.DEAD if "routing key" in reply.text.lower().replace("_", " ") else Result.REJECTED


provider = PagerDutyProvider()
