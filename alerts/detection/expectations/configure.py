"""Changing what is expected of workflows. Pages and `apply` both come through here."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.dispatch import Signal, receiver
from django.utils import timezone

from alerts.detection.expectations.models import Declared, Expectation, Terms
from alerts.detection.expectations.schedules import read_schedule
from alerts.facts.catalog.identity import namesakes_seen
from alerts.incidents.alerts.models import Alert, Kind
from alerts.routing.raising import resolve
from deliveries.db.locks import alerts_lock

# Sent under `alerts_lock` with `asset_ids`: the workflows that were paused, resumed, retired or revived,
# or whose holidays have changed.
pause_changed = Signal()


def terms_of(asset_ids: Collection[int]) -> dict[int, Terms]:
    stored = Expectation.objects.filter(asset__among=asset_ids)
    return dict.fromkeys(asset_ids, Terms()) | {expected.pk: expected.terms for expected in stored}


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


def save_terms(wanted: Mapping[int, Terms]) -> None:
    """Expect exactly this of each workflow. Alerts about what is no longer expected are resolved."""
    with alerts_lock():
        now = timezone.now()
        stored = Expectation.objects.filter(asset__among=wanted).select_related("asset")
        rows = {expected.pk: expected for expected in stored}
        dropped: dict[Kind, list[int]] = {Kind.RUN_MISSED: [], Kind.RUN_OVERLONG: [], Kind.RUN_TOO_SHORT: []}
        switched = []
        for pk, terms in wanted.items():
            expected = rows.get(pk) or Expectation(asset_id=pk, since=now)
            before = expected.terms
            if terms == before:
                continue
            check_terms(terms)
            timing, due = expected.timing, expected.next_due()
            vars(expected).update(terms._asdict(), look_at=now)
            if expected.timing != timing or _moves_the_past(due, expected.next_due(), now):
                expected.since, expected.excuse = now, ""
                dropped[Kind.RUN_MISSED].append(pk)
            for kind, limit in ((Kind.RUN_OVERLONG, terms.longest), (Kind.RUN_TOO_SHORT, terms.shortest)):
                if terms.paused or not limit:
                    dropped[kind].append(pk)
            if terms.paused != before.paused or _rests(terms) != _rests(before):
                switched.append(pk)
            if terms == Terms() and expected.declared == Declared():
                expected.delete()
            else:
                expected.save(force_insert=pk not in rows)
        if conditions := [Q(kind=kind, asset__among=ids) for kind, ids in dropped.items() if ids]:
            resolve(Alert.objects.filter(Q(*conditions, _connector=Q.OR)), now)
        if switched:
            pause_changed.send(Expectation, asset_ids=switched)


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
    Expectation.objects.bulk_create(
        (Expectation(asset_id=pk, since=now, look_at=now, **terms._asdict()) for pk, terms in wanted.items()),
        update_conflicts=True,
        unique_fields=["asset"],
        update_fields=[*Terms._fields, "since", "look_at"],
    )


@receiver(namesakes_seen)
def _share_with_namesakes(originals: dict[int, int], **_: Any) -> None:
    terms = terms_of(originals.values())
    start_terms({pk: terms[original] for pk, original in originals.items() if terms[original] != Terms()})
