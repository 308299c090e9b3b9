"""Changing what is expected of workflows. Pages and `apply` both come through here."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.dispatch import Signal, receiver
from django.utils import timezone

from alerts.detection.expectations.models import DECLARED_FIELDS, Declared, Expectation, Terms
from alerts.detection.expectations.schedules import read_schedule
from alerts.facts.catalog.identity import namesakes_seen
from alerts.facts.catalog.own_settings import audit_own
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import resolve
from deliveries.db.deleting import delete_rows
from deliveries.db.locks import alerts_lock
from deliveries.db.sql import upsert_rows

# Sent under `alerts_lock` with `asset_ids`: the workflows that were paused, resumed, retired or revived,
# or whose holidays have changed.
pause_changed = Signal()
_NO_TERMS = Terms()
_STORED = ("asset", *Terms._fields)


def terms_of(asset_ids: Collection[int]) -> dict[int, Terms]:
    stored = Expectation.objects.filter(asset__among=asset_ids).values_list("asset", *Terms._fields)
    return dict.fromkeys(asset_ids, _NO_TERMS) | {pk: Terms(*terms) for pk, *terms in stored}


def check_terms(terms: Terms) -> None:
    """Raises ValidationError, by field."""
    problems = {}
    try:
        if terms.schedule:
            read_schedule(terms.schedule)
    except ValueError as error:
        problems["schedule"] = str(error)
    for name in ("longest", "shortest"):
        if (length := getattr(terms, name)) is not None and not length:
            problems[name] = "This must be over zero. Leave it empty for no limit."
    if terms.longest and terms.shortest and terms.shortest >= terms.longest:
        problems["shortest"] = "The shortest duration must be below the longest."
    if problems:
        raise ValidationError(problems)


class TermsChange(NamedTuple):
    terms: dict[int, Terms]
    restarted: set[int]  # nothing is expected of these before now
    dropped: dict[Kind, list[int]]  # of which workflows each kind of alert is no longer raised
    switched: list[int]  # see `pause_changed`


def save_terms(wanted: Mapping[int, Terms]) -> None:
    """Expect exactly this of each workflow. Alerts about what is no longer expected are resolved."""
    with alerts_lock():
        before = terms_of(wanted)
        if changed := {pk: terms for pk, terms in wanted.items() if terms != before[pk]}:
            for terms in changed.values():
                check_terms(terms)
            store_terms(compare_terms(changed))
            audit_own(Expectation, before, changed)


def compare_terms(changed: Mapping[int, Terms]) -> TermsChange:
    """What storing them entails. It only reads."""
    now = timezone.now()
    rows = {expected.pk: expected for expected in Expectation.objects.filter(asset__among=changed)}
    dropped: dict[Kind, list[int]] = {Kind.RUN_MISSED: [], Kind.RUN_OVERLONG: [], Kind.RUN_TOO_SHORT: []}
    switched, resting = [], {}
    for pk, terms in changed.items():
        expected = rows.get(pk) or Expectation(asset_id=pk, since=now)
        before, timing = expected.terms, expected.timing
        vars(expected).update(terms._asdict())
        if expected.timing != timing:
            dropped[Kind.RUN_MISSED].append(pk)
        elif terms.holidays != before.holidays:
            resting[pk] = terms
        for kind, limit in ((Kind.RUN_OVERLONG, terms.longest), (Kind.RUN_TOO_SHORT, terms.shortest)):
            if terms.paused or not limit:
                dropped[kind].append(pk)
        if terms.paused != before.paused or _rests(terms) != _rests(before):
            switched.append(pk)
    for expected in Expectation.objects.filter(asset__among=resting).select_related("asset"):
        due = expected.next_due()
        vars(expected).update(resting[expected.pk]._asdict())
        if _moves_the_past(due, expected.next_due(), now):
            dropped[Kind.RUN_MISSED].append(expected.pk)
    return TermsChange(dict(changed), set(dropped[Kind.RUN_MISSED]), dropped, switched)


def store_terms(change: TermsChange) -> None:
    """The caller has checked them, and tells the audit trail."""
    with alerts_lock():
        now = timezone.now()
        start_terms({pk: change.terms[pk] for pk in change.restarted})
        rows = [(pk, *terms) for pk, terms in change.terms.items() if pk not in change.restarted]
        upsert_rows(Expectation, _STORED, rows, shared={"look_at": now}, if_new={"since": now})
        if bare := [pk for pk, terms in change.terms.items() if terms == _NO_TERMS]:
            undeclared = dict(zip(DECLARED_FIELDS, Declared(), strict=True))
            delete_rows(Expectation.objects.filter(asset__among=bare, **undeclared))
        if conditions := [Q(kind=kind, asset__among=ids) for kind, ids in change.dropped.items() if ids]:
            resolve(Alert.objects.filter(Q(*conditions, _connector=Q.OR)), now)
        if change.switched:
            pause_changed.send(Expectation, asset_ids=change.switched)


def _moves_the_past(due: datetime | None, due_now: datetime | None, now: datetime) -> bool:
    """Whether a run that is overdue has come to fall on a holiday, or has ceased to."""
    return bool(due and due_now and due != due_now and min(due, due_now) <= now)


def _rests(terms: Terms) -> tuple[list[str], str] | None:
    return (terms.holidays, terms.timezone) if terms.holidays else None


def follow_retirement(asset_ids: Collection[int], now: datetime) -> None:
    """They were retired or revived, which is as a pause and its end. Hold `alerts_lock`."""
    Expectation.objects.filter(asset__among=asset_ids).update(since=now, excuse="", look_at=now)
    pause_changed.send(Expectation, asset_ids=asset_ids)


def start_terms(wanted: Mapping[int, Terms]) -> None:
    """For workflows that are first seen. Nothing has been judged of them, so no lock is needed."""
    now = timezone.now()
    rows = [(pk, *terms) for pk, terms in wanted.items()]
    upsert_rows(Expectation, _STORED, rows, shared={"since": now, "look_at": now, "excuse": ""})


@receiver(namesakes_seen)
def _share_with_namesakes(originals: dict[int, int], **_: Any) -> None:
    terms = terms_of(originals.values())
    start_terms({pk: terms[original] for pk, original in originals.items() if terms[original] != Terms()})
