"""A connection that goes only to a permitted address, changes nothing and waits for nothing long."""

import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import certifi
from pydantic import Field, field_validator

from alerts.intake.sources.tool import SourceError
from channels.network.addresses import literal_address
from channels.network.errors import NetworkError
from channels.network.sockets import CONNECT_TIMEOUT, permitted_addresses
from channels.provider import Secret, Settings, Target
from channels.replies import quote

if TYPE_CHECKING:
    import psycopg
    from psycopg import sql

# A count that waits behind a migration's lock would make every later query on that table wait too.
_LIMITS = (
    "SET LOCAL statement_timeout = '60s'; SET LOCAL lock_timeout = '2s'; SET LOCAL search_path = pg_catalog"
)


class PostgresSettings(Settings):
    host: str = Field(title="Host", max_length=253)
    port: int = Field(5432, title="Port", gt=0, lt=65536)
    database: str = Field(title="Database", min_length=1)
    username: str = Field(title="User name", min_length=1)
    password: Secret[str] = Field("", title="Password")
    sslmode: Literal["verify-full", "require", "disable"] = Field(
        "verify-full", title="TLS", description="“require” encrypts without checking the certificate."
    )
    schemas: str = Field("", title="Schemas", description="With commas between them. Leave empty for all.")
    row_counts: Literal["estimated", "exact", "none"] = Field(
        "estimated", title="Row counts", description="Estimates cost nothing. Exact counts read every table."
    )

    @field_validator("host")
    @classmethod
    def _check_host(cls, host: str) -> str:
        # To the driver, a slash names a socket of our own machine, and a comma a list of hosts.
        if not re.fullmatch(r"[\w.-]+", host) and not literal_address(host):
            raise ValueError("Enter one host name or address, without a port")
        return host

    @property
    def target(self) -> Target:
        return Target("host", self.host, encrypted=self.sslmode != "disable")


class Database:
    def __init__(self, connection: "psycopg.Connection[Any]") -> None:
        self._connection = connection
        connection.read_only = True

    def rows(self, query: "str | sql.Composed", values: Mapping[str, Any] | None = None) -> list[Any]:
        """In a transaction of its own, so that no lock is kept and a pooler in between does no harm."""
        with self._connection.transaction():
            self._connection.execute(_LIMITS)
            return self._connection.execute(query, values).fetchall()


@contextmanager
def opened(settings: PostgresSettings) -> Iterator[Database]:
    import psycopg  # here, so that listing the tools does not load 9 MB

    try:
        addresses = permitted_addresses(settings.host, encrypted=settings.target.encrypted)
        authorities = ssl.get_default_verify_paths().cafile or certifi.where()
        with psycopg.connect(
            host=",".join([settings.host] * len(addresses)),  # for the certificate
            hostaddr=",".join(map(str, addresses)),
            port=settings.port,
            dbname=settings.database,
            user=settings.username,
            password=settings.password,
            sslmode=settings.sslmode,
            sslrootcert=authorities if settings.sslmode == "verify-full" else "/nonexistent",
            # Tocsin's own password file, certificate and Kerberos ticket are not the source's to use.
            passfile="/nonexistent",
            sslcertmode="disable",
            gssencmode="disable",
            require_auth="!gss,!sspi",
            connect_timeout=int(CONNECT_TIMEOUT.total_seconds()),
            keepalives_idle=30,
            application_name="Tocsin",
            client_encoding="utf8",
            prepare_threshold=None,
        ) as connection:
            yield Database(connection)
    except NetworkError as error:
        raise SourceError(str(error)) from None
    except psycopg.Error as error:
        raise SourceError(f"PostgreSQL: {quote(str(error), settings)}") from None
