"""Signed JSON for programs, following Standard Webhooks (https://www.standardwebhooks.com)."""

from datetime import UTC, datetime, timedelta

from standardwebhooks import Webhook

from channels.message import Message
from channels.network.client import Reply, Timeouts
from channels.posting import Post, PostingProvider, encode, readable
from channels.provider import Preview, Result
from channels.providers.webhook.incident import incident
from channels.providers.webhook.payload import batch
from channels.providers.webhook.settings import WebhookSettings

ALERTS_PER_REQUEST = 1000
_FORMATS = {"batch": batch, "incident": incident}


class WebhookProvider(PostingProvider[WebhookSettings]):
    key = "webhook"
    label = "Webhook"
    description = "Signed JSON with every alert, for your own programs."
    setup_steps = (
        "Enter the https URL of a program that accepts a POST with JSON and answers with any 2xx status.",
        "Add the headers it needs, such as Authorization. They go with every request, tests included.",
        "Give it the signing secret, with which any Standard Webhooks library can verify a request.",
    )
    settings_class = WebhookSettings
    takes_every_alert = True

    def items_per_message(self, settings: WebhookSettings) -> int:
        return 1 if settings.format == "incident" else ALERTS_PER_REQUEST

    def needs_background(self, settings: WebhookSettings) -> bool:
        return settings.format == "incident"

    def previews(self, message: Message) -> list[Preview]:
        previews = [Preview(self.label, source=readable(batch(message)))]
        if len(message.items) == 1:
            previews.append(Preview(f"{self.label} (incident)", source=readable(incident(message))))
        return previews

    def prepare(self, settings: WebhookSettings, message: Message) -> Post:
        payload = _FORMATS[settings.format](message)
        body = encode(payload)
        # A dot separates the signed parts, so the id may hold none.
        webhook_id, now = message.id.replace(".", "_"), datetime.now(UTC).replace(microsecond=0)
        signature = {
            "webhook-id": webhook_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(settings.secret).sign(webhook_id, now, body.decode()),
        }
        timeouts = Timeouts(
            timedelta(seconds=settings.connect_timeout), timedelta(seconds=settings.read_timeout)
        )
        return Post(settings.url, body, readable(payload), settings.headers | signature, timeouts)

    def judge(self, reply: Reply) -> Result:
        if reply.ok:
            return Result.SENT
        # A program that is being deployed answers all sorts of things. Only 410 means "never again".
        return Result.DEAD if reply.status == 410 else Result.RETRY


provider = WebhookProvider()
