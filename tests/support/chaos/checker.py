"""Compares what Tocsin accepted with what arrived. It trusts only the receiver and the reporter."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

# The longest that a request can be on its way after its claim.
TRANSIT_SECONDS = 10
MOST_COPIES = 5


class Arrival(NamedTuple):
    at: float
    channel: str
    message_id: str
    created_at: float  # the message's own timestamp
    run_ids: tuple
    answer: str  # "ok", "refused", or "silent" when the receiver took it and never said so


@dataclass
class Evidence:
    accepted: dict = field(default_factory=dict)  # run id: the channels that should hear
    acknowledging: set = field(default_factory=set)  # run ids for which that was tried
    acknowledged: dict = field(default_factory=dict)  # run id: when the answer came
    arrivals: list = field(default_factory=list)
    marked: Counter = field(default_factory=Counter)  # message id: log rows that say "possibly sent twice"


class Verdict(NamedTuple):
    lost: list
    unexplained_repeats: list
    sent_after_acknowledgement: list
    marked_repeats: int

    @property
    def holds(self):
        return not (self.lost or self.unexplained_repeats or self.sent_after_acknowledgement)


def judge(evidence):
    taken = defaultdict(list)
    for arrival in evidence.arrivals:
        if arrival.answer != "refused":
            for run_id in arrival.run_ids:
                taken[run_id, arrival.channel].append(arrival)
    repeats = {pair: arrivals for pair, arrivals in taken.items() if len(arrivals) > 1}
    unexplained = [
        pair
        for pair, arrivals in repeats.items()
        if len({arrival.message_id for arrival in arrivals}) > 1
        or len(arrivals) > MOST_COPIES
        or evidence.marked[arrivals[0].message_id] < len(arrivals) - 1
    ]
    repeated_messages = {arrivals[0].message_id for arrivals in repeats.values()}
    return Verdict(
        missing(evidence), unexplained, _sent_after_acknowledgement(evidence), len(repeated_messages)
    )


def missing(evidence):
    confirmed = {
        (run_id, a.channel) for a in list(evidence.arrivals) if a.answer == "ok" for run_id in a.run_ids
    }
    # A receiver that took a message this often without a word has it, and is not sent it again.
    silent = Counter(
        (run_id, a.channel) for a in list(evidence.arrivals) if a.answer == "silent" for run_id in a.run_ids
    )
    confirmed |= {pair for pair, copies in silent.items() if copies >= MOST_COPIES}
    return [
        (run_id, channel)
        for run_id, channels in list(evidence.accepted.items())
        if run_id not in evidence.acknowledging
        for channel in channels
        if (run_id, channel) not in confirmed
    ]


def _sent_after_acknowledgement(evidence):
    late, previous_attempt = [], {}
    for arrival in sorted(evidence.arrivals):
        # A claim comes after its message was made, after the attempt before it, and just before it arrives.
        claimed_after = max(
            arrival.created_at, previous_attempt.get(arrival.message_id, 0), arrival.at - TRANSIT_SECONDS
        )
        previous_attempt[arrival.message_id] = arrival.at
        late += [
            (run_id, arrival.channel)
            for run_id in arrival.run_ids
            if evidence.acknowledged.get(run_id, claimed_after) < claimed_after
        ]
    return late
