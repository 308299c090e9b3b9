"""Making the installation match a file: all of it, or none."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from pydantic import ValidationError

from alerts.incidents.alerts.models import Mute
from channels.models import Channel
from config.file.document import Document
from config.file.entry import Entry, faults_of
from config.file.hiding import HiddenValues, last_audit_row
from config.file.problems import ConfigurationError, FileProblem, Path, unknown
from config.file.rights import Can, anything, ensure_may_change
from config.file.section import Section
from config.file.sections import SECTIONS
from config.file.session import Applied, Session
from deliveries.db.locks import administrators_lock, alerts_lock, catalog_lock, rules_lock, subscriptions_lock
from deliveries.db.sql import lock_rows
from deliveries.models import QuietHours

ANCHORS_PREFIX = "x-"  # a top-level key that starts so is only a place to define anchors


def apply(
    content: bytes,
    environment: Mapping[str, str],
    *,
    dry_run: bool = False,
    prune: bool = False,
    look: Callable[[], None] | None = None,
    can: Can = anything,
) -> Applied:
    """Raises `ConfigurationError` with every fault found, or `PermissionDenied`.

    `look` sees what a dry run then undoes. Nothing that comes back shows a variable's value.
    """
    document = Document(content, environment)
    hidden = HiddenValues({name: environment.get(name, "") for name in document.variables})
    session = Session(document, prune, can)
    try:
        _apply(_read_sections(document.data, session), session, hidden, dry_run, look)
    except ConfigurationError as refusal:
        raise ConfigurationError(map(hidden.in_problem, refusal.problems)) from None
    return hidden.in_outcome(session.outcome)


def _apply(
    listed: list[tuple[Section, list[Entry]]],
    session: Session,
    hidden: HiddenValues,
    dry_run: bool,
    look: Callable[[], None] | None,
) -> None:
    with _alone(), transaction.atomic():
        audited_before = last_audit_row()
        for section, entries in listed:
            section.apply(entries, session)
        if session.prune and not session.problems:
            for section, entries in reversed(listed):
                section.prune(entries, session)
        for section, entries in listed if not session.problems else ():
            section.verify(entries, session)
            changed = [change.name for change in session.outcome.changes if change.noun == section.noun]
            session.outcome.notes.extend(section.remarks(changed))
        session.audit_assets()
        if not (dry_run or session.problems):
            hidden.in_audit_rows(after=audited_before)
        if look and not session.problems:
            look()
        transaction.set_rollback(dry_run or bool(session.problems))
    if session.problems:
        raise ConfigurationError(session.problems)


@contextmanager
def _alone() -> Iterator[None]:
    """Any section may take `outbox_lock`, so take first whatever others hold as they ask for it."""
    with alerts_lock(), catalog_lock(), administrators_lock(), rules_lock(), subscriptions_lock():
        for model in (Channel, QuietHours, Mute):
            lock_rows(model._base_manager.all())
        yield


def _read_sections(data: Any, session: Session) -> list[tuple[Section, list[Entry]]]:
    keys = [section.key for section in SECTIONS]
    if data is None:
        return []
    if not isinstance(data, dict):
        raise ConfigurationError(
            [FileProblem(1, f"Expected sections, each with a colon: {', '.join(keys)}.")]
        )
    for key in data:
        if key not in keys and not key.startswith(ANCHORS_PREFIX):
            session.refuse_at((key,), unknown("section", key, keys))
    # A bare `channels:` is a section left out. Pruning all channels takes an explicit `[]`.
    present = [section for section in SECTIONS if data.get(section.key) is not None]
    ensure_may_change([section.key for section in present], session.can)
    return [(section, _read_entries(section, data[section.key], session)) for section in present]


def _read_entries(section: Section, given: Any, session: Session) -> list[Entry]:
    declared = session.declared[section.key]
    items: dict[Path, Any] = {}
    if section.single:
        items = {(section.key,): given}
    elif isinstance(given, list):
        items = {(section.key, position): item for position, item in enumerate(given)}
    else:
        session.refuse_at((section.key,), f'{section.key}: Expected a list, with "- " before each entry.')

    entries: dict[Hashable, Entry] = {}
    for path, item in items.items():
        if isinstance(name := item.get(section.named_by) if isinstance(item, dict) else item, str):
            declared.add(section.name_in(name))
        try:
            entry = section.entry.model_validate(item)
        except ValidationError as invalid:
            for inside, message in faults_of(invalid):
                session.refuse_at((*path, *inside), message)
            continue
        first = entries.setdefault(section.identity(entry), entry)
        if first is entry:
            session.place(entry, path)
        else:
            session.refuse_at(
                path, f"This {section.noun} is already listed on line {session.line_of(first)}."
            )
    return list(entries.values())
