from pydantic import Field, field_validator

from channels.posting import Url, UrlSettings
from channels.provider import Secret


class SlackBotSettings(UrlSettings):
    token: Secret[str] = Field(title="Bot token", description="It starts with xoxb-.")
    channel: str = Field(
        min_length=1,
        max_length=100,
        title="Slack channel",
        description="Its ID, such as C0123ABCD, or its name.",
    )
    signing_secret: Secret[str] = Field(
        "",
        title="Signing secret",
        description="Adds buttons that acknowledge, resolve and take an incident.",
    )
    anyone_may_answer: bool = Field(
        False,
        title="Anyone in the channel may answer",
        description="Lets people acknowledge and resolve without a Tocsin account that may.",
    )
    url: Url = Field(
        "https://slack.com/api", title="API URL", description="GovSlack uses https://slack-gov.com/api."
    )

    @field_validator("token")
    @classmethod
    def _check_token(cls, token: str) -> str:
        if not (token.startswith("xoxb-") and token.isascii() and token.isprintable()):
            raise ValueError("A bot token starts with xoxb-. It is on the app's OAuth & Permissions page")
        return token
