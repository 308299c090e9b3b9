"""From a user who is addressed as a person to the methods that they chose."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache

from alerts.routing.channel_state import fault_of
from alerts.routing.contacts.choosing import Way, ways_to
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.hearing import Hearing, Obstacle, Recipient
from channels.models import Channel


class Methods:
    """A storm repeats its people and severities, so each answer is kept."""

    def __init__(self, audience: Audience, now: datetime) -> None:
        self._audience, self._configuration, self._now = audience, audience.configuration, now
        self._ways = cache(self._find_ways)

    def applied_to(self, hearing: Hearing) -> Hearing:
        people = [
            one for one in hearing.recipients if one.user_id and one.user_id in self._configuration.methods
        ]
        if not people:
            return hearing
        recipients = [way for one in hearing.recipients for way in self.of(one, hearing.case.severity)]
        # The others stay named, or what has been queued by one of them would be taken back after a wait.
        used = {(one.channel.pk, one.address) for one in recipients}
        unused = [
            one._replace(channel=channel).passed(
                Obstacle.OTHER_METHOD, "They chose to be reached another way"
            )
            for one in people
            for channel in self._channels_of(one.user_id)
            if (channel.pk, one.address) not in used
        ]
        return hearing._replace(recipients=recipients, passed_over=[*hearing.passed_over, *unused])

    def _channels_of(self, user_id: int) -> list[Channel]:
        """With the installation's mail, which stands in for any that fails."""
        channels, methods = self._configuration.channels, self._configuration.methods[user_id]
        own = (channels.get(method.channel_id or 0) for method in methods)
        return [self._configuration.mail, *filter(None, own)]

    def of(self, one: Recipient, severity: str) -> Iterator[Recipient]:
        """The first goes at once."""
        if not one.user_id or one.user_id not in self._configuration.methods:
            yield one
            return
        for channel, delay, why in self._ways(one.user_id, severity, one.channel):
            why = ". ".join(filter(None, [one.why, why]))
            yield one._replace(
                channel=channel, delay=delay, why=why, doubt=self._audience.doubt_about(channel)
            )

    def _find_ways(self, user_id: int, severity: str, mail: Channel) -> list[Way]:
        channels = self._configuration.channels
        return ways_to(
            self._configuration.methods[user_id],
            severity,
            mail,
            channels,
            lambda one: fault_of(one, self._now),
        )
