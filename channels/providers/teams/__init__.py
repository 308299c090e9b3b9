"""Microsoft Teams, through a Workflows webhook (https://learn.microsoft.com/connectors/teams)."""

from datetime import timedelta
from urllib.parse import urlsplit

from pydantic import field_validator

from channels.chat import ChatProvider, ChatSettings
from channels.network.client import Reply
from channels.provider import Result
from channels.providers.teams import payload as payloads

_NEEDS_MENDING = ("Workflow", "DirectApi", "InvalidApiVersion", "MissingApiVersion")


class TeamsSettings(ChatSettings):
    @field_validator("url")
    @classmethod
    def _refuse_retired_connector(cls, url: str) -> str:
        if (urlsplit(url).hostname or "").endswith(".webhook.office.com"):
            raise ValueError("Microsoft has retired these connector URLs. Create a webhook in Workflows")
        return url


class TeamsProvider(ChatProvider):
    key = "teams"
    label = "Microsoft Teams"
    description = "An Adaptive Card in a Teams channel or chat."
    setup_steps = (
        "In Teams, open the menu beside the channel's name, then Workflows.",
        "Pick the template that sends webhook alerts to a channel, and let anyone trigger it.",
        "Copy the workflow's URL. If a card does not appear, look at its run history in Power Automate.",
    )
    settings_class = TeamsSettings
    mention_id = "teams_id"
    spacing = timedelta(seconds=12)  # past 25 posts in 5 minutes, cards are lost after being accepted
    most_entries = 30
    most_bytes = 20_000  # the limit of 28 KB applies after Microsoft has rewrapped the card
    rich = staticmethod(payloads.card)
    plain = staticmethod(payloads.text)

    def judge(self, reply: Reply) -> Result:
        # A workflow that is off, suspended or deleted answers 400 too.
        error = reply.fields.get("error")
        if (
            reply.status == 400
            and isinstance(error, dict)
            and str(error.get("code")).startswith(_NEEDS_MENDING)
        ):
            return Result.DEAD
        return super().judge(reply)

    def report(self, reply: Reply, settings: ChatSettings) -> str:
        report = super().report(reply, settings)
        if reply.status == 202:
            return f"{report}. Only the workflow's run history shows whether the card was posted"
        return report


provider = TeamsProvider()
