"""Requests that nobody meant as a ping: a chat's link preview, a crawler, or a browser's prefetch."""

import re

from django.http import HttpRequest

# By name, since a real job may well call itself a bot.
_AGENTS = re.compile(
    "slackbot|slack-imgproxy|discordbot|telegrambot|whatsapp|viber|mattermost-bot|rocket\\.chat|zulipurlpreview"
    "|synapse \\(bot|line-poker|kakaotalk-scrap|micromessenger|snap url preview"
    "|skypeuripreview|microsoftpreview|bingpreview|microsoft office|ms-office"  # Teams and Outlook
    "|facebookexternalhit|facebot|meta-external|twitterbot"  # iMessage sends these too
    "|googlemessages|google-pagerenderer|google\\.com/\\+/web/snippet|googleimageproxy|google web preview"
    "|linkedinbot|redditbot|pinterestbot|mastodon|bluesky|embedly|iframely|linkpreview|urlpreview|unfurl"
    "|googlebot|bingbot|applebot|duckduckbot|yandexbot|baiduspider",
    re.IGNORECASE,
)
_PURPOSES = ("HTTP_SEC_PURPOSE", "HTTP_PURPOSE", "HTTP_X_PURPOSE", "HTTP_X_MOZ")
_AHEAD_OF_A_CLICK = re.compile("prefetch|prerender|preview", re.IGNORECASE)


def is_preview(request: HttpRequest) -> bool:
    if request.method == "POST":
        return False
    purposes = " ".join(request.META.get(header, "") for header in _PURPOSES)
    return bool(_AHEAD_OF_A_CLICK.search(purposes) or _AGENTS.search(request.META.get("HTTP_USER_AGENT", "")))
