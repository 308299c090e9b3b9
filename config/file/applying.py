"""Making the installation match a file: all of it, or none."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import timedelta
from functools import partial
from typing import Any

from auditlog.models import LogEntry
from django.db import IntegrityError, OperationalError, connection, transaction
from pydantic import ValidationError

from alerts.facts.catalog.models import Asset
from alerts.incidents.alerts.models import Mute
from channels.models import Channel
from config.file.document import Document
from config.file.draft import Draft
from config.file.entry import Entry, faults_of
from config.file.hiding import HiddenValues
from config.file.meanwhile import Moment, last_id
from config.file.private_copy import private_copy, read_configuration
from config.file.problems import ConfigurationError, FileProblem, Path, unknown
from config.file.rights import Can, anything, ensure_may_change
from config.file.section import Section
from config.file.sections import SECTIONS
from config.file.session import Applied, Session
from deliveries.db.locks import administrators_lock, alerts_lock, catalog_lock, rules_lock, subscriptions_lock
from deliveries.db.snapshot import snapshot
from deliveries.db.sql import lock_rows, writing
from deliveries.models import QuietHours

ANCHORS_PREFIX = "x-"  # a top-level key that starts so is only a place to define anchors
ATTEMPTS = 4
_DEADLOCK = "40P01"  # PostgreSQL's code
_WAIT_FOR_REPORTS = timedelta(milliseconds=500)

Listed = list[tuple[Section, list[Entry]]]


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

    `look` sees what a dry run would leave. Nothing that comes back shows a variable's value.
    """
    document = Document(content, environment)
    hidden = HiddenValues({name: environment.get(name, "") for name in document.variables})
    session = Session(document, prune, can)
    try:
        listed = _read_sections(document.data, session)
        outcome = (
            _rehearse(listed, session, look)
            if dry_run
            else _with_remarks(listed, _apply(listed, session, hidden))
        )
    except ConfigurationError as refusal:
        raise ConfigurationError(map(hidden.in_problem, refusal.problems)) from None
    return hidden.in_outcome(outcome)


class _OutdatedError(Exception):
    pass


def _apply(listed: Listed, session: Session, hidden: HiddenValues) -> Session:
    """Returns the session of the attempt that was written."""
    for _ in range(ATTEMPTS - 1):
        with _every_lock():
            guard = partial(_unless_outdated, Moment.now())
        try:
            return _attempt(listed, session.afresh(), hidden, guard)
        except (_OutdatedError, IntegrityError):  # a report that has made the same row breaks a constraint
            pass
        except OperationalError as error:  # or it has written the same rows in another order
            if getattr(error.__cause__, "sqlstate", None) != _DEADLOCK:
                raise
    with _every_lock():  # others keep changing the same things, so now they wait
        return _attempt(listed, session, hidden, nullcontext)


def _attempt(
    listed: Listed, session: Session, hidden: HiddenValues, guard: Callable[[Draft], Any]
) -> Session:
    with snapshot():
        draft = _draft(listed, session)
    trail = hidden.in_trail(draft.trail())
    with _undoable(), _editors_locks(), guard(draft):
        audited_before = last_id(LogEntry)
        _write(listed, session, draft)
        hidden.in_audit_rows(after=audited_before)
        draft.record(trail)
    return session


@contextmanager
def _unless_outdated(drafted_at: Moment, draft: Draft) -> Iterator[None]:
    """Around the write. On PostgreSQL, reports go on listing and describing assets until its last moment."""
    catalog = draft.catalog
    lock_rows(Asset.objects.filter(id__among=catalog.resting_on_origin()))
    if drafted_at.was_edited(catalog) or drafted_at.was_reported(catalog):
        raise _OutdatedError
    yield
    if not draft.is_empty():
        if connection.vendor == "postgresql":
            connection.check_constraints()  # or the commit would, with the lock held
        # A report that keeps the lock may be waiting for one of our rows.
        if not catalog_lock.take_if_free(_WAIT_FOR_REPORTS) or drafted_at.was_reported(catalog):
            raise _OutdatedError


def _rehearse(listed: Listed, session: Session, look: Callable[[], None] | None) -> Applied:
    """The same steps, with the writes going to a copy."""
    with snapshot():
        draft, tables = _draft(listed, session), read_configuration()
    with private_copy(tables), _editors_locks():  # the copy's own
        _write(listed, session, draft)
        if look:
            look()
        return _with_remarks(listed, session)


def _draft(listed: Listed, session: Session) -> Draft:
    draft = Draft(session)
    for section, entries in listed:
        section.draft(entries, draft)
    if draft.prune and not draft.problems:
        for section, entries in reversed(listed):
            section.draft_pruning(entries, draft)
    return draft


def _write(listed: Listed, session: Session, draft: Draft) -> None:
    """It goes on after a fault, to find the others."""
    first_of_assets = next((section for section, _ in listed if section.of_assets), None)
    for section, entries in listed:
        if section is first_of_assets and not session.problems:
            draft.write(session.stored)
            session.outcome.changes |= draft.outcome.changes
            session.outcome.notes += draft.outcome.notes
        section.apply(entries, session)
    if session.prune and not session.problems:
        for section, entries in reversed(listed):
            section.prune(entries, session)
    for section, entries in listed if not session.problems else ():
        section.verify(entries, session)
    if session.problems:
        raise ConfigurationError(session.problems)


def _with_remarks(listed: Listed, session: Session) -> Applied:
    outcome = session.outcome
    outcome.notes += [note for remarks in session.remarks for note in remarks()]
    for section, _ in listed:
        outcome.notes += section.remarks(
            [change.name for change in outcome.changes if change.noun == section.noun]
        )
    return outcome


def _undoable() -> AbstractContextManager[None]:
    """A fault undoes the write, and no more of a transaction that the caller has."""
    return transaction.atomic() if connection.in_atomic_block else writing()


@contextmanager
def _editors_locks() -> Iterator[None]:
    """Any section may take `outbox_lock`, so take first whatever others hold as they ask for it."""
    with alerts_lock(), administrators_lock(), rules_lock(), subscriptions_lock():
        for model in (Channel, QuietHours, Mute):
            lock_rows(model._base_manager.all())
        yield


@contextmanager
def _every_lock() -> Iterator[None]:
    with alerts_lock(), catalog_lock(), _editors_locks():
        yield


def _read_sections(data: Any, session: Session) -> Listed:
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
