from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Lower

from alerts.accounts.chat_ids import SNOWFLAKE, chat_id_field
from alerts.accounts.models import User, aliases_field
from channels.models import Channel


class Team(models.Model):
    """Assets name a team among their owners, followers, assignees or mentions, in any letter case."""

    name = models.CharField(max_length=100)
    aliases = aliases_field()
    slack_id = chat_id_field(
        "Slack ID",
        "S[A-Z0-9]{2,20}",
        "a user group's ID, such as S012ABCDEF",
        "The group's menu in Slack copies it.",
    )
    discord_id = chat_id_field(
        "Discord ID", SNOWFLAKE, "a role ID of 17 to 20 digits", "Developer mode in Discord copies it."
    )
    channel = models.ForeignKey(
        Channel,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="teams",
        help_text="Where the team hears. Without an active one, each member gets an email.",
    )
    on_call = models.ForeignKey(
        "rotations.Rotation",
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="teams",
        help_text="Whoever is on call in this rotation hears for the team, beside its channel.",
    )
    members = models.ManyToManyField(User, blank=True, related_name="teams")

    class Meta:
        app_label = "rules"
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                Lower("name"), name="team_name", violation_error_message="A team of this name already exists."
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def names(self) -> list[str]:
        return [self.name, *self.aliases]

    def clean(self) -> None:
        if "@" in self.name:
            raise ValidationError({"name": "With an @ it would be taken for an email address."})
