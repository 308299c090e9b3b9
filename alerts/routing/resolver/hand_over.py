"""What is still unanswered at a hand-over becomes the next person's."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import NamedTuple

from alerts.routing.resolver.hearing import Hearing, Obstacle, Recipient
from alerts.routing.rotations.rota import Rota


class Relief(NamedTuple):
    """Who stands for the rotations that an alert has reached."""

    off_duty: Collection[str] = ()  # they are reminded no more
    on_duty: Sequence[Recipient] = ()  # they are, even if they have not heard before


class Crew(NamedTuple):
    """An alert's hearing at some moment, with its later steps, and everyone in its rotations."""

    hearing: Hearing
    people: frozenset[str]

    @classmethod
    def of(cls, hearing: Hearing, rota: Rota) -> "Crew":
        return cls(hearing, frozenset().union(*map(rota.people_of, hearing.rotation_ids)))

    def relief(self, after: timedelta) -> Relief:
        taken = (one for later in self.hearing.later if later.step.after <= after for one in later.recipients)
        named = [*self.hearing.recipients, *taken]
        on_duty = [one for one in named if one.rotation_id and not one.delay]
        # Whoever is named besides stays, even if the rotation's mail is the one that they had.
        besides = (one.address for one in self.hearing.passed_over if one.code == Obstacle.SAME_PERSON)
        return Relief(self.people.difference((one.address for one in named), besides), on_duty)
