"""What an entry can refer to by name."""

from typing import Any, Generic, NamedTuple, TypeVar

from django.db.models import Model

from alerts.accounts.models import User
from alerts.accounts.people.models import Team
from alerts.routing.escalation.models import Policy
from alerts.routing.rotations.models import Rotation
from channels.models import Channel
from deliveries.models import QuietHours
from templates_app.models import SavedTemplate

M = TypeVar("M", bound=Model)


class Referent(NamedTuple, Generic[M]):
    section: str
    noun: str
    model: type[M]
    named_by: str = "name"


CHANNELS = Referent("channels", "channel", Channel)
POLICIES = Referent("escalation_policies", "escalation policy", Policy)
QUIET_HOURS = Referent("quiet_hours", "quiet hours", QuietHours)
ROTATIONS = Referent("rotations", "rotation", Rotation)
TEAMS = Referent("teams", "team", Team)
TEMPLATES = Referent("templates", "template", SavedTemplate)
USERS = Referent("users", "user", User, named_by="email")


class StoredNames(dict[Referent, dict[str, Any]]):
    """The rows of each kind by name, read when they are first asked for."""

    def __missing__(self, kind: Referent) -> dict[str, Any]:
        self[kind] = {getattr(row, kind.named_by): row for row in kind.model._default_manager.all()}
        return self[kind]
