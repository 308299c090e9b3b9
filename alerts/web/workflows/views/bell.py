"""Who hears of a workflow's failures: on its bell, on its page and in its editor."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from django.utils import timezone

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.common.durations import spell_duration
from alerts.facts.catalog.models import Asset, AssetType
from alerts.incidents.alerts.models import MONITOR_KINDS, Kind
from alerts.insight.faults import Fix, fixes_for, in_words, name_of, setbacks_in
from alerts.insight.next_failure import next_failures, next_table_alerts
from alerts.routing.resolver.hearing import Hearing, OriginKind, Recipient
from alerts.routing.rotations.models import Rotation
from alerts.routing.rules.wording import listed
from alerts.routing.workflows.subscriptions import choices_of
from alerts.web.workflows.views.picker import picker_context
from channels.models import Channel

_TABLE_ALERTS: dict[str, str] = {
    Kind.BUILD_FAILED: "failed builds",
    Kind.TABLE_STALE: "late loads",
    Kind.TABLE_VOLUME: "unusual volume",
    Kind.TABLE_METRIC: "unusual metrics",
    Kind.TEST_FAILED: "failed tests",
}


class Bell(NamedTuple):
    sending: int = 0  # active channels
    who: str = ""

    @classmethod
    def of(cls, hearing: Hearing) -> "Bell":
        return cls(len({one.channel.pk for one in hearing.recipients}), _names(hearing.recipients))


class AlsoTold(NamedTuple):
    who: str
    why: str
    fixes: tuple[Fix, ...]


def bells_work(user: User, bells: Iterable[Bell]) -> bool:
    """A rule or a rotation can email people with no channel set up."""
    return user.can(Permission.VIEW_NOTIFICATIONS) and (
        Channel.objects.exists() or any(bell.sending for bell in bells) or Rotation.objects.exists()
    )


def audience_context(user: User, asset: Asset) -> dict[str, Any]:
    if not user.can(Permission.VIEW_NOTIFICATIONS):
        return {}
    now, choice = timezone.now(), choices_of([asset.pk])[asset.pk]
    if asset.type == AssetType.TABLE:
        tests = asset.downstream.live().filter(type=AssetType.TEST_CASE).values_list("id", flat=True)
        hearings = next_table_alerts(asset.pk, list(tests), now)
        also_told = _told_of_what(hearings)
        if not asset.monitors.exists():  # then a rule for them that reaches nobody is no fault yet
            hearings = [each for each in hearings if each.case.kind not in MONITOR_KINDS]
    else:
        hearings = [next_failures({asset.pk: asset.type}, now)[asset.pk]]
        also_told = _also_told(hearings[0])
    hearing = hearings[0]
    bell = Bell.of(hearing)
    # What is amiss with the picked channels is marked on their own rows.
    setbacks = (
        one for each in hearings for one in setbacks_in(each) if one.origin.kind != OriginKind.WORKFLOW
    )
    return {
        **picker_context(choice),
        "choice": choice,
        "bells_work": bells_work(user, [bell]),
        "bell": bell,
        "also_told": list(also_told),
        "following": _following(hearing),
        "setbacks": list(dict.fromkeys(in_words(one, asset.pk, now) for one in setbacks)),
    }


def _also_told(hearing: Hearing) -> Iterator[AlsoTold]:
    by_origin = defaultdict(list)
    for recipient in hearing.recipients:
        by_origin[recipient.origin].append(recipient)
    for origin, recipients in by_origin.items():
        if origin.kind != OriginKind.WORKFLOW:
            yield AlsoTold(_names(recipients), name_of(origin), fixes_for(origin))
    for later in hearing.later:
        if later.recipients:
            why = f"{name_of(later.origin)}, after {spell_duration(later.step.after)} without an answer"
            yield AlsoTold(_names(later.recipients), why, fixes_for(later.origin))


def _told_of_what(hearings: list[Hearing]) -> Iterator[AlsoTold]:
    """Each group once, with the table's alerts that reach it."""
    kinds = defaultdict[AlsoTold, Counter[str]](Counter)
    for hearing in hearings:
        for group in _also_told(hearing):
            kinds[group][hearing.case.kind] += 1
    tests = sum(hearing.case.kind == Kind.TEST_FAILED for hearing in hearings)
    for group, counts in kinds.items():
        words = _TABLE_ALERTS
        if counts[Kind.TEST_FAILED] < tests:
            words = words | {Kind.TEST_FAILED: f"{counts[Kind.TEST_FAILED]} of its {tests} tests"}
        yield group._replace(why=f"{group.why}, for {listed([words[kind] for kind in counts], 'and')}")


def _following(hearing: Hearing) -> list[tuple[str, str]]:
    by_origin = defaultdict(list)
    for one in hearing.followers:
        by_origin[one.origin].append(one)
    return [(_names(people), name_of(origin)) for origin, people in by_origin.items()]


def _names(recipients: Iterable[Recipient]) -> str:
    return listed(sorted({one.address or one.channel.name for one in recipients}), "and")
