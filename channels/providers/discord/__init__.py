"""Discord's webhooks (https://discord.com/developers/docs/resources/webhook)."""

import re
from datetime import timedelta

from channels.chat import ChatProvider, ChatSettings
from channels.message import Message
from channels.network.client import Reply
from channels.posting import with_query
from channels.provider import Result
from channels.providers.discord import payload as payloads
from channels.replies import parse_pause

_UNVERSIONED = re.compile(r"^(https://(?:\w+\.)?discord(?:app)?\.com/api)(?=/webhooks/)")
# Unknown channel or webhook, bad token, locked thread, and a forum with no thread or the reverse.
_NEEDS_MENDING = (10003, 10015, 50027, 160005, 220001, 220003)


class DiscordProvider(ChatProvider):
    key = "discord"
    label = "Discord"
    description = "An embed in a Discord channel or thread."
    setup_steps = (
        "In Discord, open the channel's settings, then Integrations, then Webhooks.",
        "Choose New Webhook, and then Copy Webhook URL.",
        "To post in a thread, or in a forum channel, add ?thread_id= and the thread's id to the URL.",
    )
    mention_id = "discord_id"
    spacing = timedelta(seconds=2)  # a channel takes about 30 a minute
    most_entries = 24  # a field each, of 25
    headers = {"User-Agent": "DiscordBot (Tocsin, 1)"}  # Cloudflare may block other agents
    rich = staticmethod(payloads.embed)
    plain = staticmethod(payloads.text)
    within_limits = staticmethod(payloads.within_limits)

    def endpoint(self, url: str, message: Message) -> str:
        # Without a version, delays come in milliseconds; without `wait`, a lost message counts as sent.
        return with_query(_UNVERSIONED.sub(r"\1/v10", url), wait="true")

    def judge(self, reply: Reply) -> Result:
        return Result.DEAD if reply.fields.get("code") in _NEEDS_MENDING else super().judge(reply)

    def pause(self, reply: Reply) -> timedelta | None:
        asked = [parse_pause(reply.fields.get("retry_after")), super().pause(reply)]
        if not any(asked) and reply.headers.get("X-RateLimit-Remaining") == "0":
            return parse_pause(reply.headers.get("X-RateLimit-Reset-After"))
        return max(filter(None, asked), default=None)

    def report(self, reply: Reply, settings: ChatSettings) -> str:
        if reply.ok and "id" in reply.fields:  # the rest is our own message, repeated
            return f"Discord posted it as message {str(reply.fields['id'])[:32]}"
        return super().report(reply, settings)


provider = DiscordProvider()
