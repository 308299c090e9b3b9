import re
from collections.abc import Iterator
from urllib.parse import unquote

from pydantic import Field, field_validator

from channels.network.addresses import check_host, literal_address
from channels.network.errors import RefusedAddressError
from channels.provider import Secret, Settings
from channels.providers.apprise.on_call import overruled_option
from channels.providers.apprise.services import SCHEMES, UnusableError, service_at

_OUR_OWN = {
    "slack": "Slack",
    "discord": "Discord",
    "gchat": "Google Chat",
    "workflow": "Microsoft Teams",
    "workflows": "Microsoft Teams",
    "pagerduty": "PagerDuty",
    "mailto": "Email",
    "mailtos": "Email",
}


def _scheme_of(url: str) -> str:
    return url.partition("://")[0].lower()


class AppriseSettings(Settings):
    url: Secret[str] = Field(
        max_length=2000, title="Apprise URL", description="One URL, such as tgram://bot-token/chat-id."
    )

    @field_validator("url")
    @classmethod
    def _check_scheme(cls, url: str) -> str:
        scheme = _scheme_of(url)
        if scheme in _OUR_OWN:
            raise ValueError(f"Add a channel of the type {_OUR_OWN[scheme]} instead")
        if scheme not in SCHEMES:
            raise ValueError(f"The URL must start with one of these and ://: {', '.join(sorted(SCHEMES))}")
        if " " in url or not url.isprintable():
            raise ValueError("Enter one URL, without spaces or line breaks")
        return url

    @property
    def scheme(self) -> str:
        return _scheme_of(self.url)

    def problems(self) -> dict[str, str]:
        try:
            service = service_at(self.url)
            # In other URLs the host's place may hold a token. Every connection is checked anyway.
            if literal_address(host := service.host.strip("[]")):
                check_host(host, encrypted=service.secure)
        except (UnusableError, RefusedAddressError) as error:
            return {"url": f"{error}."}
        if option := overruled_option(service):
            return {"url": f"Remove {option} from the URL: Tocsin sets it for each incident."}
        return {}

    def secret_texts(self) -> Iterator[str]:
        """Each service keeps its token in another part of the URL, so every part counts."""
        for piece in re.split(r"[/?&=:@]", self.url.partition("://")[2]):
            yield from (piece, unquote(piece))
