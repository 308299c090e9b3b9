import re
from base64 import b64encode
from collections.abc import Iterator
from email.utils import getaddresses
from typing import Self

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db.models import TextChoices
from pydantic import Field, field_validator, model_validator

from channels.network.addresses import literal_address
from channels.provider import Secret, Settings, Target


class Security(TextChoices):
    STARTTLS = "starttls", "STARTTLS"
    TLS = "tls", "Implicit TLS"
    NONE = "none", "None"


_USUAL_PORTS = {Security.STARTTLS: 587, Security.TLS: 465, Security.NONE: 25}


class EmailSettings(Settings):
    host: str = Field(
        "",
        max_length=253,
        title="SMTP host",
        description="Leave empty to use the installation's mail server.",
    )
    security: Security = Field(Security.STARTTLS, title="Encryption")
    port: int | None = Field(
        None,
        ge=1,
        le=65535,
        title="Port",
        description="By default 587 for STARTTLS, 465 for implicit TLS, else 25.",
    )
    username: str = Field("", max_length=320, title="Username")
    password: Secret[str] = Field("", max_length=2000, title="Password")
    tenant_id: str = Field(
        "",
        max_length=253,
        title="Microsoft 365 tenant ID",
        description="To sign in with OAuth. The password is then the application's client secret.",
    )
    client_id: str = Field("", max_length=100, title="Microsoft 365 client ID")
    from_address: str = Field(
        "",
        max_length=320,
        title="From address",
        description="Such as “Data alerts <alerts@example.com>”. By default, the installation's.",
    )

    @property
    def target(self) -> Target | None:
        return Target("host", self.host, encrypted=self.security != Security.NONE) if self.host else None

    @property
    def port_or_default(self) -> int:
        return self.port or _USUAL_PORTS[self.security]

    def encoded_login(self) -> tuple[str, str, str]:
        """As SMTP sends them: the username and the password for LOGIN, and both for PLAIN."""
        return _base64(self.username), _base64(self.password), _base64(f"\0{self.username}\0{self.password}")

    def encoded_bearer(self, token: str) -> str:
        """The same for XOAUTH2."""
        return _base64(f"user={self.username}\1auth=Bearer {token}\1\1")

    def secret_texts(self) -> Iterator[str]:
        yield from (self.password, *self.encoded_login()[1:])

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        if not re.fullmatch(r"[\w.-]*", host) and not literal_address(host):
            raise ValueError("Enter the host's name alone, such as smtp.example.com")
        return host.lower()

    @field_validator("security", mode="before")
    @classmethod
    def _ignore_case(cls, security: object) -> object:
        return security.lower() if isinstance(security, str) else security

    @field_validator("from_address")
    @classmethod
    def _check_sender(cls, sender: str) -> str:
        try:
            if sender:
                [(_, address)] = getaddresses([sender])
                validate_email(address if sender.isprintable() else "")
        except (ValueError, ValidationError):
            raise ValueError("Enter one address, such as alerts@example.com") from None
        return sender

    @model_validator(mode="after")
    def _check_server(self) -> Self:
        if not self.host and (self.port or self.username or self.password):
            raise ValueError("A port or a login needs an SMTP host to go with it")
        if self.password and not self.username:
            raise ValueError("A password needs a username to go with it")
        oauth = (self.tenant_id, self.client_id)
        if any(oauth) and not all((*oauth, self.username, self.password)):
            raise ValueError("Microsoft 365 needs a tenant ID, a client ID, a username and a password")
        return self


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()
