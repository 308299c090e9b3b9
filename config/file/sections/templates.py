from collections.abc import Iterator
from typing import Any

from channels.message import Wording
from channels.text import one_line
from config.file.entry import Entry
from config.file.problems import Path
from config.file.referents import TEMPLATES
from config.file.section import ModelSection
from config.file.session import Session
from config.file.values import Name
from templates_app.models import SYSTEM_DEFAULT, SavedTemplate, tidy
from templates_app.vocabulary import problems_in


class WordingKeys(Entry):
    subject: str = ""
    """Handlebars. Without it, the subject is Tocsin's own."""
    body: str = ""
    """Handlebars, as text or HTML. Without it, the alerts are listed as usual."""

    @property
    def wording(self) -> Wording:
        return tidy(self.subject, self.body)


class TemplateEntry(WordingKeys):
    name: Name
    description: str = ""


class TemplateChoice(WordingKeys):
    shorthand = "name"

    name: str = ""
    """One from the templates section, in place of a subject and a body."""


class Templates(ModelSection[TemplateEntry, SavedTemplate]):
    """Wording that several rules can share."""

    key = "templates"
    noun = "template"
    entry = TemplateEntry
    model = SavedTemplate

    def apply_entry(self, entry: TemplateEntry, row: SavedTemplate, session: Session) -> None:
        if entry.wording == row.wording or _is_sound(entry, (), entry.wording, session):
            self.save(
                entry, row, entry.wording._asdict() | {"description": one_line(entry.description)}, session
            )

    def delete(self, row: SavedTemplate, session: Session) -> None:
        if users := ", ".join(f'"{rule}"' for rule in row.rules.all()):
            session.refuse_at(
                (self.key,), f'--prune would delete the template "{row}", which is used by {users}.'
            )
        else:
            super().delete(row, session)

    def export(self) -> Iterator[dict[str, Any]]:
        for name, template in self.stored().items():
            yield self.entry.written(
                name=name, description=template.description, **template.wording._asdict()
            )


def chosen_template(
    entry: Entry, choice: TemplateChoice | None, before: Wording, session: Session
) -> SavedTemplate | Wording | None:
    """What a rule's `template` key asks for. A fault fails the run."""
    name = one_line(choice.name) if choice else ""
    if choice and name and any(choice.wording):
        session.refuse(entry, ("template",), "template: Give a name, or a subject and a body, not both.")
    elif name and name.casefold() != SYSTEM_DEFAULT.casefold():
        return session.find(entry, ("template",), name, TEMPLATES)
    elif choice and (choice.wording == before or _is_sound(entry, ("template",), choice.wording, session)):
        return choice.wording
    return None


def _is_sound(entry: Entry, path: Path, wording: Wording, session: Session) -> bool:
    problems = problems_in(wording)
    for part, problem in problems:
        place = f"{part}, line {problem.line}" if problem.line else part
        if problem.severity == "error":
            session.refuse(entry, (*path, part), f"{place}: {problem.message}")
        else:
            session.note(f'In the template of "{getattr(entry, "name", "")}", {place}: {problem.message}')
    return all(problem.severity != "error" for _, problem in problems)
