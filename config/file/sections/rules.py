from collections.abc import Iterator
from functools import partial
from typing import Any

import pydantic
from django.db.models import QuerySet

from alerts.routing.rules import wording
from alerts.routing.rules.editing import RuleError, RuleFault, faults_in, save_rule
from alerts.routing.rules.models import Rule
from alerts.routing.rules.spec import PLAIN_KEYS, Parts
from config.file.audiences import deleted_audience, finds_audience
from config.file.referents import POLICIES, StoredNames
from config.file.section import ModelSection
from config.file.sections.rule_parts import RuleEntry
from config.file.sections.templates import chosen_template
from config.file.session import Session, assign, difference


class Rules(ModelSection[RuleEntry, Rule]):
    """Which runs and events matter, and who hears of them."""

    key = "rules"
    noun = "rule"
    entry = RuleEntry
    model = Rule

    def rows(self) -> QuerySet[Rule]:
        return Rule.objects.select_related("saved_template", "escalation")

    def apply_entry(self, entry: RuleEntry, row: Rule, session: Session) -> None:
        try:
            parts = Parts.model_validate(
                entry.model_dump(include=set(Parts.model_fields), exclude_unset=True, warnings=False)
            )
        except pydantic.ValidationError as invalid:
            _refuse(entry, faults_in(invalid), session)
            return
        # `save_rule` would refuse these too, but it knows nothing of `--prune` or of the nearest name.
        destinations = parts.stored()["destinations"]
        if not finds_audience(entry, ("destinations",), destinations, entry.deleted, session):
            return
        policy = entry.escalation and session.find(entry, ("escalation",), entry.escalation, POLICIES)
        values = {key: getattr(entry, key) for key in PLAIN_KEYS}
        values |= {"description": entry.description.strip(), "escalation": policy or None}
        changes = assign(row, values, self.keys)
        template = row.template_as_written
        row.use_template(chosen_template(entry, entry.template, row.wording, session))
        if row.template_as_written != template:
            changes.append(difference("template", template, row.template_as_written))
        if row.pk:
            changes += _changed_parts(Parts.of(row), parts)
        assign(row, parts.stored(), self.keys)
        try:
            store = partial(save_rule, deleted=entry.deleted, directory=session.directory)
            self.save(entry, row, {}, session, changes, store)
        except RuleError as refusal:
            _refuse(entry, refusal.faults, session)

    def export(self) -> Iterator[dict[str, Any]]:
        stored = StoredNames()
        for rule in self.stored().values():
            yield self.written(
                rule,
                template=rule.template_as_written,
                escalation=str(rule.escalation or ""),
                deleted=deleted_audience(rule.destinations, stored),
            )


def _changed_parts(before: Parts, after: Parts) -> Iterator[str]:
    old, new = wording.parts(before), wording.parts(after)
    return (difference(key, old[key], new[key]) for key in new if getattr(before, key) != getattr(after, key))


def _refuse(entry: RuleEntry, faults: list[RuleFault], session: Session) -> None:
    for path, message in faults:
        session.refuse(entry, path, f"{path[0]}: {message.rstrip('.')}.")
