"""What a provider is: its settings, its limits, and a `send` that never raises for a failed delivery."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from typing import ClassVar, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from channels.message import Message


class Result(Enum):
    SENT = auto()
    RETRY = auto()  # may work later
    BAD_PAYLOAD = auto()  # worth one more try as plain text
    REJECTED = auto()  # this message or address is refused for good; the channel itself works
    DEAD = auto()  # nothing will work until someone mends the channel


@dataclass(frozen=True, slots=True)
class Outcome:
    result: Result
    reason: str  # plain words with the provider's answer; never a secret
    content: str = ""  # the message as sent, for the log; never a secret
    pause: timedelta | None = None  # the receiver asked for no request on this channel for so long
    in_doubt: bool = False  # the request left and no answer came, so it may have arrived


class Settings(BaseModel):
    """A provider's settings. The admin form and the configuration file both follow from the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)


S = TypeVar("S", bound=Settings)


class Provider(ABC, Generic[S]):
    key: ClassVar[str]
    label: ClassVar[str]
    settings_class: type[S]

    needs_address: ClassVar[bool] = False  # a destination is the channel plus one address
    immediate_by_default: ClassVar[bool] = False
    tracks_state: ClassVar[bool] = False  # must always hear of acknowledgement and recovery
    spacing: ClassVar[timedelta] = timedelta()  # the least time between two requests
    parallel: ClassVar[int] = 1  # requests in flight at once, for one channel

    def items_per_message(self, settings: S) -> int | None:
        """How many alerts one request may carry. More go in numbered parts."""
        return None

    @abstractmethod
    def send(self, settings: S, message: Message) -> Outcome:
        """Runs on many threads at once, ends within a deadline, and does not touch the database."""
