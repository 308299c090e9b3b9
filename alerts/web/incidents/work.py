"""The body of each action. Its docstring describes the route."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Any

from django.core.exceptions import ValidationError
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.common.durations import read_duration
from alerts.common.fields import OptionalName
from alerts.incidents.alerts.models import Incident
from alerts.incidents.life import ACKNOWLEDGED_FOR
from alerts.routing.incidents import actions
from alerts.routing.incidents.assigning import warning_about
from alerts.routing.raising import MAX_NOTE, withdraw
from alerts.web.api.errors import refusal
from channels.message import Severity
from channels.text import clean

Note = Annotated[
    str,
    Field(max_length=MAX_NOTE),
    BeforeValidator(lambda text: clean(text) if isinstance(text, str) else text or ""),
]


def _length(text: Any) -> timedelta:
    if text is None:
        return ACKNOWLEDGED_FOR
    if not (length := read_duration(str(text))):
        raise ValueError("An acknowledgement must last some time, such as 2h.")
    return length


class Work(BaseModel):
    model_config = ConfigDict(extra="forbid")  # a misspelt `for` would mean 8 hours of silence

    @abstractmethod
    def carry_out(self, ids: Sequence[int], by: str) -> str | None:
        """May return a warning. Raises ValidationError if the incidents' state does not allow it."""

    def check_alone(self, incident: Incident) -> None:
        """Raises ValidationError for an incident that would be passed over among many."""


class Acknowledging(Work):
    """Say "I am on it", for 8 hours unless `for` gives another time. Doing so again starts the time anew."""

    note: Note = ""
    length: Annotated[
        timedelta, BeforeValidator(_length), WithJsonSchema({"type": "string", "examples": ["8h"]})
    ] = Field(default_factory=lambda: ACKNOWLEDGED_FOR, alias="for")

    def carry_out(self, ids: Sequence[int], by: str) -> None:
        actions.acknowledge(ids, by, self.note, self.length)

    def check_alone(self, incident: Incident) -> None:
        if incident.resolved_at:
            raise ValidationError(f"Incident {incident.pk} is resolved, so there is nothing to acknowledge.")


class Resolving(Work):
    """End it and its followers, and close their pages."""

    note: Note = ""

    def carry_out(self, ids: Sequence[int], by: str) -> None:
        actions.resolve(ids, by, self.note)


class Reopening(Work):
    """Undo a resolve or an acknowledgement."""

    note: Note = ""

    def carry_out(self, ids: Sequence[int], by: str) -> None:
        actions.reopen(ids, by, self.note)


class Assigning(Work):
    """Give it to someone, who is told."""

    to: OptionalName = Field(description="A user, by any of their names; null for nobody.")
    note: Note = ""

    def carry_out(self, ids: Sequence[int], by: str) -> str:
        user = Directory().holder(self.to) if self.to else None
        if self.to and not isinstance(user, User):
            raise refusal("to", f'"{self.to}" is a team; name a user' if user else f'No user is "{self.to}"')
        assert user is None or isinstance(user, User)
        try:
            return warning_about(actions.assign(ids, user, by, self.note), user, by)
        except ValidationError as error:
            raise refusal("to", error.messages[0]) from None


class Commenting(Work):
    """Add a note to the timeline."""

    text: Note

    def carry_out(self, ids: Sequence[int], by: str) -> None:
        try:
            actions.comment(ids, by, self.text)
        except ValidationError as error:
            raise refusal("text", error.messages[0]) from None


class ChangingSeverity(Work):
    """Set the severity, also of its further repeats."""

    severity: Severity
    note: Note = ""

    def carry_out(self, ids: Sequence[int], by: str) -> None:
        actions.change_severity(ids, self.severity.value, by, self.note)


class Detaching(Work):
    """Make a follower an incident of its own."""

    note: Note = ""

    def carry_out(self, ids: Sequence[int], by: str) -> None:
        actions.detach(ids, by, self.note)

    def check_alone(self, incident: Incident) -> None:
        if not (incident.detached or hasattr(incident, "following")):
            raise ValidationError(f"Incident {incident.pk} follows no other, so it cannot be detached.")


class Withdrawing(Work):
    """Keep the alerts of a resolved incident that are still unsent from being sent."""

    note: Note = ""

    def carry_out(self, ids: Sequence[int], by: str) -> None:
        withdraw(ids, by, self.note)

    def check_alone(self, incident: Incident) -> None:
        if not incident.resolved_at:
            raise ValidationError(f"Incident {incident.pk} is not resolved. Acknowledge it instead.")


BY_ROUTE: dict[str, type[Work]] = {
    "acknowledge": Acknowledging,
    "resolve": Resolving,
    "reopen": Reopening,
    "assign": Assigning,
    "comments": Commenting,
    "severity": ChangingSeverity,
    "detach": Detaching,
    "withdraw": Withdrawing,
}
