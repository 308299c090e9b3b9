"""What a provider is: its settings, its limits, and a `send` that never raises for a failed delivery."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, StrEnum, auto
from typing import Annotated, ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from channels.message import Message


class Result(Enum):
    SENT = auto()
    RETRY = auto()  # may work later
    BAD_PAYLOAD = auto()  # worth one more try as plain text
    REJECTED = auto()  # this message or address is refused for good, though the channel seems to work
    DEAD = auto()  # nothing will work until someone mends the channel
    DROPPED = auto()  # there was nothing to send, or nowhere to send it


class Paging(StrEnum):
    """Whether a channel is a pager, and what that can be told of an incident that it has opened."""

    NONE = ""
    RESOLVES = "resolves"
    ACKNOWLEDGES = "acknowledges"  # and resolves


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Result
    reason: str  # plain words with the provider's answer; never a secret
    content: str = ""  # the message as sent, for the log; never a secret
    pause: timedelta | None = None  # the receiver asked for no request on this channel for so long
    in_doubt: bool = False  # the request left and no answer came, so it may have arrived
    about_address: bool = False  # the answer was to the recipient, so other addresses may fare better
    too_large: bool = False  # fewer alerts at once may get in
    reference: str = ""  # how the provider finds the sent message again
    in_thread: bool = False  # it went where `Message.reply_to` asked


@dataclass(frozen=True, slots=True)
class Preview:
    """A message as its reader gets it."""

    label: str
    html: str = ""  # a fragment, with all outside text escaped
    page: str = ""  # a whole HTML document
    source: str = ""  # plain text or JSON


@dataclass(frozen=True, slots=True)
class Target:
    field: str  # the setting that names it
    host: str
    encrypted: bool


T = TypeVar("T")
# Never shown, logged or exported. Being left out of `repr` is also what marks the field as secret.
Secret = Annotated[T, Field(repr=False)]


class Settings(BaseModel):
    """A provider's settings. The admin form and the configuration file both follow from the fields.

    Validators also run when stored settings are loaded, so they may depend on nothing but the values.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        hide_input_in_errors=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
    )

    generated_fields: ClassVar[frozenset[str]] = frozenset()  # secrets that we make up when none is given

    @classmethod
    def secret_fields(cls) -> list[str]:
        return [name for name, field in cls.model_fields.items() if not field.repr]

    @property
    def target(self) -> Target | None:
        """Where these settings send to, unless that is up to the installation."""
        return None

    def problems(self) -> dict[str, str]:
        """By setting: faults that depend on the installation, and so are looked for only on saving."""
        return {}

    def secret_texts(self) -> Iterator[str]:
        """What to blank out if a receiver quotes it back."""
        for name in self.secret_fields():
            value = getattr(self, name)
            yield from value.values() if isinstance(value, dict) else [value]


S = TypeVar("S", bound=Settings)


class Configurable(ABC, Generic[S]):
    """A type that people pick from a list and give settings to."""

    key: ClassVar[str]
    label: ClassVar[str]
    description: ClassVar[str]  # one line, for whoever picks a type
    setup_steps: ClassVar[tuple[str, ...]]  # how to obtain the settings at the provider
    settings_class: type[S]


class Provider(Configurable[S]):
    needs_address: ClassVar[bool] = False  # a destination is the channel plus one address
    always_pages: ClassVar[bool] = False  # callers ask `Channel.is_pager`, which also covers `may_page`
    may_page: ClassVar[bool] = False  # whether it is a pager depends on its settings; see `paging`
    has_threads: ClassVar[bool] = False  # can reply to and revise what it has sent
    takes_every_alert: ClassVar[bool] = False  # a program reads it, so no repeat is left out
    mention_id: ClassVar[str] = ""  # the field of users and teams that it can mention them by
    answer_path: ClassVar[str] = ""  # where in Tocsin it posts what people answer
    shows_html: ClassVar[bool] = False
    spacing: ClassVar[timedelta] = timedelta()  # the least time between two requests
    parallel: ClassVar[int] = 1  # requests in flight at once, for one channel

    def paging(self, settings: S) -> Paging:
        """Only for one that `may_page`."""
        return Paging.NONE

    def items_per_message(self, settings: S) -> int | None:
        """How many alerts one request may carry. More go in numbered parts. A pager takes one."""
        return None

    def needs_background(self, settings: S) -> bool:
        """Whether `send` reads `Item.background` and `Message.rules`."""
        return False

    @abstractmethod
    def previews(self, message: Message) -> list[Preview]:
        """What `send` would deliver, made by the same code. Contacts nobody."""

    @abstractmethod
    def send(self, settings: S, message: Message) -> Outcome:
        """Runs on many threads at once, ends within a deadline, and does not touch the database."""
