"""Slack's incoming webhooks (https://docs.slack.dev/messaging/sending-messages-using-incoming-webhooks)."""

from datetime import timedelta
from urllib.parse import urlsplit

from pydantic import field_validator

from channels.chat import ChatProvider, ChatSettings, Json, size
from channels.digest import Digest
from channels.network.client import Reply
from channels.provider import Result
from channels.providers.slack import payload as payloads
from channels.providers.slack.picture import slack_html

_NEEDS_MENDING = {
    "action_prohibited",
    "channel_is_archived",
    "channel_not_found",
    "invalid_token",
    "no_active_hooks",
    "no_service",
    "no_service_id",
    "no_team",
    "posting_to_general_channel_denied",
    "team_disabled",
    "user_not_found",
}


class SlackSettings(ChatSettings):
    @field_validator("url")
    @classmethod
    def _refuse_workflow_builder(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.hostname == "hooks.slack.com" and parts.path.startswith(("/triggers/", "/workflows/")):
            raise ValueError("This URL is Workflow Builder's. Use an incoming webhook, with /services/ in it")
        return url


class SlackProvider(ChatProvider):
    key = "slack"
    label = "Slack"
    description = "A message in a Slack channel. Mattermost takes the same format."
    setup_steps = (
        "At api.slack.com/apps, create an app for your workspace, or open one that you have.",
        "Under Incoming Webhooks, switch them on, choose Add New Webhook and pick the channel.",
        "Copy the URL, which starts with https://hooks.slack.com/services/.",
    )
    settings_class = SlackSettings
    mention_id = "slack_id"
    spacing = timedelta(seconds=1)
    most_entries = 44  # a block each, of 50; a bot adds two
    most_bytes = 10_000  # Slack refuses blocks past an undocumented total, seen from about 11,000
    rich = staticmethod(payloads.blocks)
    plain = staticmethod(payloads.text)

    def within_limits(self, payload: Json) -> bool:
        return size(payload["blocks"]) <= self.most_bytes

    def picture(self, digest: Digest, payload: Json) -> str:
        return slack_html(payload)

    def judge(self, reply: Reply) -> Result:
        answer = reply.text.strip()
        if answer in _NEEDS_MENDING:
            return Result.DEAD
        if reply.ok:
            # Any web page answers 200. Look-alikes of Slack confirm in JSON, or say nothing.
            confirmed = answer.lower() in ("ok", "") or reply.fields.get("ok") or reply.fields.get("success")
            return Result.SENT if confirmed else Result.DEAD
        return super().judge(reply)


provider = SlackProvider()
