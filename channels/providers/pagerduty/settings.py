from pydantic import Field, field_validator

from channels.posting import Url, UrlSettings
from channels.provider import Secret


class PagerDutySettings(UrlSettings):
    routing_key: Secret[str] = Field(title="Integration key")
    signing_secret: Secret[str] = Field(
        "",
        title="Webhook secret",
        description="With it, what people acknowledge or resolve in PagerDuty comes back.",
    )
    api_key: Secret[str] = Field(
        "",
        title="Read-only API key",
        description="Finds the alerts of an incident whose webhooks name none, and the user who answered.",
    )
    url: Url = Field(
        "https://events.pagerduty.com/v2/enqueue",
        title="Events URL",
        description="Accounts in the EU use https://events.eu.pagerduty.com/v2/enqueue.",
    )

    @field_validator("routing_key")
    @classmethod
    def _check_key(cls, key: str) -> str:
        if len(key) != 32:
            raise ValueError(
                f"An integration key has 32 characters, and this has {len(key)}. "
                "It is on the service's Integrations tab; a REST API key will not do"
            )
        return key

    @field_validator("api_key")
    @classmethod
    def _check_api_key(cls, key: str) -> str:
        if not (key.isascii() and key.isprintable()):
            raise ValueError(
                "An API key is one line of ASCII. It is made under Integrations, API Access Keys"
            )
        return key
