"""Slack by bot token. Unlike a webhook it learns each message's id, so it can reply and revise."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from channels.chat import Json
from channels.message import Message, Topic
from channels.network.client import Timeouts
from channels.posting import timeouts_for
from channels.provider import Outcome, Preview, Provider, Result
from channels.providers.slack_bot.api import call
from channels.providers.slack_bot.payload import content
from channels.providers.slack_bot.settings import SlackBotSettings


class Reference(NamedTuple):
    channel_id: str
    ts: str
    posted_to: str  # the channel as the settings named it

    @classmethod
    def parse(cls, reference: str) -> "Reference":
        return cls(*reference.split(" ", 2))


class SlackBotProvider(Provider[SlackBotSettings]):
    key = "slack_bot"
    label = "Slack bot"
    description = "Slack with a thread for each incident, and buttons to answer it."
    setup_steps = (
        "At api.slack.com/apps, create an app. Under OAuth & Permissions, give its bot the scope chat:write.",
        "Install it to your workspace, and copy the Bot User OAuth Token.",
        "In Slack, /invite the app to the channel.",
        "For the buttons: under Interactivity & Shortcuts, set the Request URL to the address below, and "
        "copy the Signing Secret from Basic Information.",
        "A press acts as the user with that Slack ID. To find people by their email too, add the scopes "
        "users:read and users:read.email.",
    )
    settings_class = SlackBotSettings
    answer_path = "slack/actions"
    has_threads = True
    mention_id = "slack_id"
    spacing = timedelta(seconds=1)

    def previews(self, message: Message) -> list[Preview]:
        return []  # it reads as the webhook's does

    def send(self, settings: SlackBotSettings, message: Message) -> Outcome:
        # Revising twice does no harm and posting twice does, so the post comes last.
        revised = []
        for earlier in message.revisions:
            revised.append(revise(settings, earlier, timeouts_for(earlier)))
            if revised[-1].result is Result.RETRY:
                return replace(revised[-1], in_doubt=False)
        failures = [outcome.reason for outcome in revised if outcome.result is not Result.SENT]
        if message.topic == Topic.ACKNOWLEDGED and revised and not failures:
            return revised[0]
        outcome = _post(settings, message)
        if failures:
            return replace(
                outcome, reason=f"{outcome.reason}. An earlier message was not updated: {failures[0]}"
            )
        return outcome


def revise(settings: SlackBotSettings, earlier: Message, timeouts: Timeouts) -> Outcome:
    place = Reference.parse(earlier.reference)
    payload, text = content(earlier, button=bool(settings.signing_secret))
    shown = {name: payload[name] for name in ("text", "blocks") if name in payload}
    # Updates are parsed as if a person had typed them, unless told otherwise.
    arguments = shown | {"channel": place.channel_id, "ts": place.ts, "parse": "none"}
    return call(settings, "chat.update", arguments, text, timeouts).outcome


def _post(settings: SlackBotSettings, message: Message) -> Outcome:
    payload, text = content(message, button=bool(settings.signing_secret))
    first = Reference.parse(message.reply_to) if message.reply_to else None
    place: Json = {"channel": settings.channel}
    if first and first.posted_to == settings.channel:
        place = {"channel": first.channel_id, "thread_ts": first.ts}
        if message.topic == Topic.RAISED and message.is_news:
            place["reply_broadcast"] = True
    outcome, fields = call(settings, "chat.postMessage", payload | place, text, timeouts_for(message))
    if outcome.result is Result.REJECTED and "thread_ts" in place:  # its thread is gone or locked
        return _post(settings, replace(message, reply_to=""))
    if outcome.result is Result.SENT and fields.get("channel") and fields.get("ts"):
        reference = f"{fields['channel']} {fields['ts']} {settings.channel}"
        return replace(outcome, reference=reference, in_thread="thread_ts" in place)
    return outcome


provider = SlackBotProvider()
