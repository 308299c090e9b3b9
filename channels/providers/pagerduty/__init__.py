"""PagerDuty's Events API v2: an event per alert, so that each can be acknowledged and resolved."""

from datetime import timedelta

from pydantic import Field, field_validator

from channels.message import Message
from channels.network.client import Reply
from channels.posting import Post, PostingProvider, Url, UrlSettings, encode, readable
from channels.provider import Preview, Result, Secret
from channels.providers.pagerduty.payload import event


class PagerDutySettings(UrlSettings):
    routing_key: Secret[str] = Field(title="Integration key")
    url: Url = Field(
        "https://events.pagerduty.com/v2/enqueue",
        title="Events URL",
        description="Accounts in the EU use https://events.eu.pagerduty.com/v2/enqueue.",
    )

    @field_validator("routing_key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if len(key) != 32:
            raise ValueError(
                f"An integration key has 32 characters, and this has {len(key)}. "
                "It is on the service's Integrations tab; a REST API key will not do"
            )
        return key


class PagerDutyProvider(PostingProvider[PagerDutySettings]):
    key = "pagerduty"
    label = "PagerDuty"
    description = "An incident for each alert, acknowledged and resolved along with it."
    setup_steps = (
        "In PagerDuty, open the service that should be paged, and then its Integrations tab.",
        "Add an integration of the type Events API v2.",
        "Copy its Integration Key. A test message opens a real incident, which you resolve in PagerDuty.",
    )
    settings_class = PagerDutySettings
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
