import re
import secrets
from base64 import b64decode, b64encode
from typing import Literal

from pydantic import Field, field_validator

from channels.network.client import DEFAULT_TIMEOUTS
from channels.posting import Url, UrlSettings
from channels.provider import Secret

_SECRET_PREFIX = "whsec_"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_SET_BY_US = re.compile(r"webhook-.*|host|connection|content-length|transfer-encoding", re.IGNORECASE)
_HEADERS_LIMIT = 32_000  # web servers refuse far less


def _new_secret() -> str:
    return _SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


class WebhookSettings(UrlSettings):
    generated_fields = frozenset({"secret"})

    url: Secret[Url] = Field(title="URL")
    headers: Secret[dict[str, str]] = Field(
        {}, title="Custom headers", description="One on each line, as in “Authorization: Bearer abc”."
    )
    secret: Secret[str] = Field(
        default_factory=_new_secret,
        title="Signing secret",
        description="Without one of yours, Tocsin generates it and shows it once.",
    )
    format: Literal["batch", "incident"] = Field(
        "batch",
        title="Format",
        description="batch: a request for each message. incident: one for each alert, in Decube's shape.",
    )
    connect_timeout: float = Field(
        DEFAULT_TIMEOUTS.connect.seconds, gt=0, le=30, title="Connect timeout", description="In seconds."
    )
    read_timeout: float = Field(
        DEFAULT_TIMEOUTS.read.seconds,
        gt=0,
        le=60,
        title="Read timeout",
        description="In seconds, for the whole answer.",
    )

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str]) -> dict[str, str]:
        for number, (name, value) in enumerate(headers.items(), start=1):
            # What is no valid name may be a misplaced secret, so it is not quoted.
            if not _HEADER_NAME.fullmatch(name):
                raise ValueError(f"The name of header {number} must be one word, such as X-Api-Key")
            if _SET_BY_US.fullmatch(name):
                raise ValueError(f"Tocsin sets the header {name} itself")
            if not (value.isascii() and value.isprintable()):
                raise ValueError(f"The value of {name} must be one line of ASCII characters")
        if len({name.lower() for name in headers}) < len(headers):
            raise ValueError("Two headers have the same name")
        if sum(len(name) + len(value) for name, value in headers.items()) > _HEADERS_LIMIT:
            raise ValueError(f"The headers may have at most {_HEADERS_LIMIT:,} characters together")
        return headers

    @field_validator("secret")
    @classmethod
    def _check_secret(cls, secret: str) -> str:
        try:
            key = b64decode(secret.removeprefix(_SECRET_PREFIX), validate=True)
        except ValueError:
            key = b""
        if not 24 <= len(key) <= 64:
            raise ValueError(
                f"A signing secret is {_SECRET_PREFIX} followed by 24 to 64 random bytes in base64, "
                "such as `openssl rand -base64 32` prints"
            )
        return secret
