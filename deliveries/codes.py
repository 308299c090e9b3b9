"""Why a log row was written. Programs match on these, and never on the sentence beside them."""

from enum import StrEnum, auto


class ReasonCode(StrEnum):
    """Stored as plain text, so a new one needs no migration. List it in docs/api.md."""

    # What came of an attempt
    DELIVERED = auto()
    SEND_FAILED = auto()
    EXPIRED = auto()
    UNCONFIRMED = auto()
    TEST_MESSAGE = auto()
    PLAIN_MESSAGE = auto()
    # Why it waits
    MUTED = auto()
    DIGEST = auto()
    QUIET_HOURS = auto()
    REPEAT = auto()
    FOLLOWER = auto()
    REROUTED = auto()
    # Why it is not sent
    ACKNOWLEDGED = auto()
    CAUSE_ACKNOWLEDGED = auto()
    RESOLVED = auto()
    RESOLVED_WHILE_MUTED = auto()
    WITHHELD = auto()
    NO_RECIPIENTS = auto()
    REACHED_NOBODY = auto()
    CROWDED = auto()
    DESTINATION_REMOVED = auto()
    CHANNEL_INACTIVE = auto()
    CHANNEL_DELETED = auto()
    CHANNEL_FAILING = auto()
    ESCALATION_STOPPED = auto()
    # Tocsin's own faults
    JUDGING_BROKE = auto()
    ROUTING_BROKE = auto()
