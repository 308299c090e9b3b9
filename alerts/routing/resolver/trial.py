"""The test button of one destination."""

from typing import NamedTuple

from django.utils import timezone

from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.methods import Methods
from alerts.routing.rules.editing import destination_faults
from alerts.routing.rules.spec import Destination
from alerts.routing.rules.vocabulary import OF_ASSETS
from channels.message import RuleInfo, Severity
from channels.provider import Result
from deliveries.trial import send_test

MOST_TESTED = 10  # someone is waiting for the answer


class TrialAnswer(NamedTuple):
    tone: str
    text: str


def try_destination(
    destination: Destination, tester: str, timeouts: tuple[float, float], rule: RuleInfo
) -> list[TrialAnswer]:
    """Send a test by the real path. Owners and the like differ by asset, so theirs goes to `tester`."""
    answers = []
    if faults := list(destination_faults([destination], kept=destination.users)):
        return [TrialAnswer("bad", fault.message) for fault in faults]
    if destination.internal in OF_ASSETS:
        answers.append(
            TrialAnswer("plain", f"Each asset has its own {destination.internal}, so the test goes to you.")
        )
        destination = Destination(emails=[tester])
    audience = Audience(Configuration(sending=True))
    (named, passed_over), methods = audience.reach(destination), Methods(audience, timezone.now())
    recipients = [next(methods.of(one, Severity.CRITICAL)) for one in named]  # a person's first
    distinct = list(dict.fromkeys((recipient.channel, recipient.address) for recipient in recipients))
    for channel, address in distinct[:MOST_TESTED]:
        outcome = send_test(channel, address, timeouts, rule)
        sent = outcome.result is Result.SENT
        verb = "Sent" if sent else "Failed to send"
        answers.append(
            TrialAnswer("good" if sent else "bad", f"{verb} to {address or channel}. {outcome.reason}")
        )
    if untried := distinct[MOST_TESTED:]:
        answers.append(TrialAnswer("plain", f"The other {len(untried):,} were not tested."))
    return [*answers, *(TrialAnswer("bad", one.sentence) for one in passed_over)]
