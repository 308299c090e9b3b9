"""The ids by which chats know people. They enter messages unescaped, so each has a strict form."""

from django.core.validators import RegexValidator
from django.db import models

TEAM_IDS = ("slack_id", "discord_id")
USER_IDS = (*TEAM_IDS, "teams_id", "google_chat_id")

SNOWFLAKE = "[0-9]{17,20}"
OBJECT_ID = "[0-9A-Fa-f]{8}(-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}"


def chat_id_field(label: str, form: str, what: str, where: str) -> "models.CharField[str, str]":
    return models.CharField(
        label,
        max_length=100,
        blank=True,
        validators=[RegexValidator(rf"\A(?:{form})\Z", f"Expected {what}. {where}")],
        help_text=f"For mentions: {what}. {where}",
    )
