"""Google Chat's incoming webhooks (https://developers.google.com/workspace/chat/quickstart/webhooks)."""

from datetime import timedelta
from uuid import NAMESPACE_URL, uuid5

from channels.chat import ChatProvider, ChatSettings
from channels.message import Message
from channels.network.client import Reply
from channels.posting import with_query
from channels.provider import Result
from channels.providers.google_chat import payload as payloads

_NEEDS_MENDING = ("api key", "api_key", "webhook token", "invalid request token")


class GoogleChatProvider(ChatProvider):
    key = "google_chat"
    label = "Google Chat"
    description = "A card in a Google Chat space."
    setup_steps = (
        "In Google Chat on the web, open the menu beside the space's name, then Apps & integrations.",
        "Choose Add webhooks, give it a name and save.",
        "In the new webhook's menu choose Copy link. The URL must keep its key and token.",
    )
    mention_id = "google_chat_id"
    spacing = timedelta(seconds=1)
    most_entries = 40  # two widgets each; past 100, Google drops the rest without a word
    most_bytes = 28_000  # of 32,000
    rich = staticmethod(payloads.card)
    plain = staticmethod(payloads.text)

    def endpoint(self, url: str, message: Message) -> str:
        # Google answers a repeated request id with the first message, and posts no second one.
        request_id = uuid5(NAMESPACE_URL, f"{message.installation_id}/{message.id}/{message.plain}")
        return with_query(url, requestId=str(request_id))

    def judge(self, reply: Reply) -> Result:
        # Bad credentials get the same status as a bad card.
        if reply.status == 400 and any(words in reply.text.lower() for words in _NEEDS_MENDING):
            return Result.DEAD
        return super().judge(reply)

    def report(self, reply: Reply, settings: ChatSettings) -> str:
        if reply.ok and "name" in reply.fields:  # the rest is our own message, repeated
            return f"Google Chat posted it as message {str(reply.fields['name']).rpartition('/')[2][:64]}"
        return super().report(reply, settings)


provider = GoogleChatProvider()
