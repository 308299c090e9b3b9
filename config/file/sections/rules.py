from collections.abc import Iterator, Sequence
from typing import Any

import pydantic
from django.db.models import QuerySet

from alerts.routing.escalation.models import Policy
from alerts.routing.rules import wording
from alerts.routing.rules.editing import RuleError, RuleFault, faults_in, save_rule
from alerts.routing.rules.models import Rule
from alerts.routing.rules.spec import PLAIN_KEYS, Parts, RuleSpec
from config.file.audiences import Audiences
from config.file.escalation_keys import chosen_policy
from config.file.section import ModelSection
from config.file.sections.rule_parts import RuleEntry
from config.file.sections.templates import chosen_template
from config.file.session import Session, difference, differences
from config.file.variables import VariableNames


class Rules(ModelSection[RuleEntry, Rule]):
    """Which runs and events matter, and who hears of them."""

    key = "rules"
    noun = "rule"
    entry = RuleEntry
    model = Rule

    def rows(self) -> QuerySet[Rule]:
        return Rule.objects.select_related("saved_template", "escalation")

    def apply(self, entries: Sequence[RuleEntry], session: Session) -> None:
        self._audiences = Audiences()
        self._policies = Policy.objects.in_bulk(field_name="name")
        super().apply(entries, session)

    def apply_entry(self, entry: RuleEntry, row: Rule, session: Session) -> None:
        try:
            parts = Parts.model_validate(
                entry.model_dump(include=set(Parts.model_fields), exclude_unset=True, warnings=False)
            )
        except pydantic.ValidationError as invalid:
            return _refuse(entry, faults_in(invalid), session)
        if not self._finds_names(entry, parts, session):
            return None
        values = {key: getattr(entry, key) for key in PLAIN_KEYS} | {
            "description": entry.description.strip(),
            "escalation": chosen_policy(entry, entry.escalation, self._policies, session),
        }
        changes = differences({key: getattr(row, key) for key in values}, values)
        template = row.template_as_written
        row.use_template(chosen_template(entry, entry.template, row.wording, session))
        if row.template_as_written != template:
            changes.append(difference("template", template, row.template_as_written))
        is_new = row.pk is None
        if not is_new:
            changes += _changed_parts(Parts.of(row), parts)
        if not (is_new or changes):
            return None
        for key, value in (values | parts.stored()).items():
            setattr(row, key, value)
        try:
            save_rule(row, entry.deleted)
        except RuleError as refusal:
            return _refuse(entry, refusal.faults, session)
        if is_new:
            session.created(self.noun, row.name)
        return session.changed(self.noun, row.name, changes)

    def _finds_names(self, entry: RuleEntry, parts: Parts, session: Session) -> bool:
        """`save_rule` would refuse these too, but it knows nothing of `--prune` or of the nearest name."""
        found = [
            self._audiences.finds(entry, ("destinations", position), part, entry.deleted, session)
            for position, part in enumerate(parts.stored()["destinations"])
        ]
        return all(found)

    def export(self, variables: VariableNames) -> Iterator[dict[str, Any]]:
        audiences = Audiences()
        for rule in self.stored().values():
            values = {key: getattr(rule, key) for key in (*PLAIN_KEYS, *Parts.model_fields)}
            values |= {"template": rule.template_as_written, "escalation": str(rule.escalation or "")}
            in_order = {key: values[key] for key in RuleSpec.model_fields}
            yield self.entry.written(**in_order, deleted=audiences.deleted(rule.destinations))


def _changed_parts(before: Parts, after: Parts) -> Iterator[str]:
    old, new = wording.parts(before), wording.parts(after)
    return (difference(key, old[key], new[key]) for key in new if getattr(before, key) != getattr(after, key))


def _refuse(entry: RuleEntry, faults: list[RuleFault], session: Session) -> None:
    for path, message in faults:
        session.refuse(entry, path, f"{path[0]}: {message.rstrip('.')}.")
