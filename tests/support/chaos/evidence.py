"""What a run leaves for the checker. Times are the machine's, and *readings* are of the stack's clock."""

import pickle
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple


class Arrival(NamedTuple):
    at: float
    destination: str
    answer: str  # "ok", "refused", or "silent" when the receiver took it and never said so
    topic: str  # "raised", "acknowledged", "resolved", "updated", "hand-over" or "other"
    message_id: str = ""  # at a pager, the key
    run_ids: tuple = ()
    open_run_ids: tuple = ()  # those that it shows as not over
    total: int = 0  # in chat: how many alerts it says that it has, named or not
    created: float = -inf  # the message's own reading, if it gives one
    thread: str = ""  # the id of the message that it replies to


class Failure(NamedTuple):
    reported: float  # when the first try to report it began
    accepted: float


@dataclass
class Deed:
    """Something that a person or a job did. It took effect between `began` and `done`."""

    # Of a workflow: "acknowledge", "resolve", "recover", "mute" or "unmute". Of a run: "withdraw".
    # Of a person: "leave", "return" or "override".
    kind: str
    subject: str
    began: float
    done: float = inf
    seconds: float = 0  # how long an acknowledgement lasts
    readings: tuple = ()  # when a mute or an override starts and ends
    means: str = "the API"


class LogRow(NamedTuple):
    destination: str
    status: str
    code: str
    run_ids: tuple
    message_id: str = ""
    marked: bool = False  # as possibly sent twice
    total: int = 0


@dataclass
class Evidence:
    epoch: float
    moves: list = field(default_factory=list)  # of the clock: when, and by how many seconds
    outages: list = field(default_factory=list)  # when each fault of the stack began and ended
    failures: dict = field(default_factory=dict)  # by run id, once accepted
    deeds: list = field(default_factory=list)
    arrivals: list = field(default_factory=list)
    health: list = field(default_factory=list)  # when it was asked, when it answered, and its status
    log: list = field(default_factory=list)  # Tocsin's own word, which is believed only where it is borne out
    settled: float = inf  # when every failure had had its time, and all were made to recover

    def save(self, folder):
        (folder / "evidence.pickle").write_bytes(pickle.dumps(self))

    def readings(self, start, end):
        """The clock's first and last reading in each stretch between two moves."""
        ahead = sum(seconds for at, seconds in self.moves if at <= start)
        for at, seconds in self.moves:
            if start < at <= end:
                yield start + ahead, at + ahead
                start, ahead = at, ahead + seconds
        yield start + ahead, end + ahead

    def lowest(self, start, end=inf):
        return min(first for first, _ in self.readings(start, end))

    def highest(self, start, end):
        return max(last for _, last in self.readings(start, end))

    def elapsed(self, start, end):
        """The most that may seem to have passed."""
        return end - start + sum(max(seconds, 0) for at, seconds in self.moves if start <= at <= end)

    def first_read(self, reading):
        """When the clock first got that far."""
        start, ahead = -inf, 0
        for at, seconds in self.moves:
            if at + ahead >= reading:
                break
            start, ahead = at, ahead + seconds
        return max(start, reading - ahead)

    def before(self, at, seconds):
        """So long before, not counting the time in which a process may have been held up."""
        for began, ended in reversed(self.outages):
            if began < at and ended > at - seconds:
                seconds -= max(at - ended, 0)
                at = began
        return at - seconds
