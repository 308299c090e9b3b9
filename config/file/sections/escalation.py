from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Annotated, Any

from django.core.exceptions import ValidationError

from alerts.common.durations import spell_duration
from alerts.routing.escalation.configure import delete_policy, reconsider
from alerts.routing.escalation.models import AUDIENCES, ROLES, Policy, written_steps
from alerts.routing.escalation.schedule import EscalationStep
from alerts.routing.people.warnings import warnings_on_policy
from config.file.audiences import deleted_audience, finds_audience
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.referents import POLICIES, StoredNames
from config.file.section import ModelSection
from config.file.session import Session
from config.file.values import Address, Length, Many, Name, Names, OneOf, length_of


class StepEntry(Entry):
    after: Length
    """How long after the alert was first sent, such as 1h."""
    channels: Names = []
    teams: Names = []
    users: Many[Address] = []
    """Emailed through an Email channel of this step, or else the installation's mail server."""
    roles: Many[Annotated[str, OneOf("role", ROLES.items)]] = []
    on_call: Names = []
    """Rotations: whoever is on call in each."""
    next_on_call: Names = []
    """Rotations: whoever is next in turn."""


class PolicyEntry(Entry):
    name: Name
    remind_every: Length = ""
    """Tell those who have heard again, such as every 30m."""
    reminders: int = 3
    """At most this many."""
    steps: Many[StepEntry] = []
    deleted: Names = []
    """Channels, teams and users in the steps that no longer exist."""


class Policies(ModelSection[PolicyEntry, Policy]):
    """What happens while nobody acknowledges an alert. Workflows and rules name one."""

    key = POLICIES.section
    noun = POLICIES.noun
    entry = PolicyEntry
    model = Policy

    def draft(self, entries: Sequence[PolicyEntry], draft: Draft) -> None:
        for entry in entries:
            draft.foresee(POLICIES, entry.name)

    def apply_entry(self, entry: PolicyEntry, row: Policy, session: Session) -> None:
        finds_audience(entry, ("steps",), map(dict, entry.steps), entry.deleted, session)
        steps = [
            EscalationStep(length_of(step.after) or timedelta(), *(getattr(step, key) for key in AUDIENCES))
            for step in entry.steps
        ]
        values = {"remind_every": length_of(entry.remind_every), "reminders": entry.reminders}
        before = row.timetable()
        if (
            self.save(entry, row, values | {"steps": written_steps(steps)}, session)
            and row.timetable() != before
        ):
            reconsider(row)

    def delete(self, row: Policy, session: Session) -> None:
        """What still uses it is in a section that the file leaves out."""
        try:
            delete_policy(row)
        except ValidationError as refusal:
            session.note(f"Warning: the policy {refusal.message}")
        else:
            session.deleted(self.noun, row.name)

    def remarks(self, changed: Sequence[str]) -> Iterator[str]:
        for policy in Policy.objects.filter(name__among=changed):
            yield from warnings_on_policy(policy)

    def export(self) -> Iterator[dict[str, Any]]:
        stored = StoredNames()
        for policy in self.stored().values():
            every = spell_duration(policy.remind_every) if policy.remind_every else ""
            yield self.written(policy, remind_every=every, deleted=deleted_audience(policy.steps, stored))
