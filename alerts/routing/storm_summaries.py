"""What a storm kept from those downstream (see `resolver/crowding.py`) reaches each of them in one message.

The incidents of a summary are the bits of one number, so the work grows with the alerts plus the people.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from alerts.common.absolute_urls import absolute_url
from alerts.incidents.alerts.models import Alert
from alerts.incidents.alerts.mutes import mute_holds
from alerts.incidents.news import REMEMBERED_FOR
from alerts.routing.contacts.errands import send_due
from alerts.routing.contacts.messages import post, tell
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.crowding import PERIOD
from alerts.routing.resolver.hearing import Recipient
from alerts.routing.rules.matching import Matcher
from alerts.routing.rules.models import Match, Rule, StormSummary
from channels.masking import mask
from channels.message import Severity, Topic
from channels.models import Channel, Pace
from channels.provider import Outcome
from channels.text import cut
from deliveries.db.locks import alerts_lock
from deliveries.holds import digest_hold
from deliveries.models import Notice

MOST_NAMED = 10  # incidents in a summary
_MOST_JOINED = 3  # summaries in a message, when several have waited
_STALE_AFTER = timedelta(days=7)

Listener = str | int  # an address, whichever way it is reached, or else a channel's id


@dataclass
class _Missed:
    recipient: Recipient
    bits: int = 0
    names: set[str] = field(default_factory=set)  # by which assets list them


def sum_up_storms() -> None:
    now = timezone.now()
    if Match.objects.filter(sum_up_at__lte=now).exists():
        _sum_up(now)
    due = StormSummary.objects.filter(due_at__lte=timezone.now())
    for channel_id, address in sorted(set(due.values_list("channel", "address"))):
        send_due(StormSummary.objects.filter(channel=channel_id, address=address), _send)


def summary_time(channel: Channel, now: datetime) -> datetime:
    is_daily = channel.pace == Pace.DIGEST
    hold = digest_hold(channel.digest_time, channel.digest_timezone, now, now) if is_daily else None
    return hold.until if hold and hold.until else now


def _sum_up(now: datetime) -> None:
    """Everything that is owed goes with the first that is due. What is muted waits for a later summary."""
    owed = Match.objects.filter(sum_up_at__isnull=False)
    rows: Any = owed.annotate(is_known=_is_known()).values_list("id", "rule", "alert", "is_known", named=True)
    matches = list(rows)
    holds = mute_holds({match.alert for match in matches if not match.is_known}, now)
    muted = {pk for pk, hold in holds.items() if hold.until}
    summaries = list(_summaries([m for m in matches if not m.is_known and m.alert not in holds], now))
    with alerts_lock():
        ours = owed.filter(id__among=[match.id for match in matches])
        if ours.count() == len(matches) and ours.filter(sum_up_at__lte=now).exists():  # or another worker has
            ours.exclude(alert__among=muted).update(sum_up_at=None)
            ours.update(sum_up_at=now + PERIOD)
            StormSummary.objects.bulk_create(summaries)


def _is_known() -> Exists:
    """Of matches: it repeats an alert that still stood, which everyone has had in full or in a summary."""
    earlier = Alert.objects.filter(
        Q(resolved_at=None) | Q(resolved_at__gt=OuterRef("alert__raised_at")),
        incident=OuterRef("alert__incident"),
        id__lt=OuterRef("alert"),
        severity=OuterRef("alert__severity"),
        raised_at__gt=OuterRef("alert__raised_at") - REMEMBERED_FOR,
        withheld_for="",
        matches__rule=OuterRef("rule"),
    )
    return Exists(earlier)


def _summaries(matches: Sequence[Any], now: datetime) -> Iterator[StormSummary]:
    names = ("id", "asset", "title", "severity", "incident", "incident__resolved_at")
    alerts = Alert.objects.filter(id__among={match.alert for match in matches})
    by_id = {alert.id: alert for alert in alerts.order_by("id").values_list(*names, named=True)}
    latest = {alert.incident or -alert.id: alert for alert in by_id.values()}
    # The worst and then the latest come first, so a failure at the end of a storm is named.
    listed = sorted(latest.values(), key=lambda one: (-Severity.values.index(one.severity), -one.id))
    places = {alert.incident or -alert.id: place for place, alert in enumerate(listed)}
    still_open = sum(1 << n for n, one in enumerate(listed) if one.incident and not one.incident__resolved_at)

    by_rule = defaultdict[int, dict[int, int]](lambda: defaultdict(int))
    for match in matches:
        if alert := by_id.get(match.alert):
            by_rule[match.rule][alert.asset] |= 1 << places[alert.incident or -alert.id]
    told = _told({alert.id: place for place, alert in enumerate(listed)})
    for listener, missed in _below(by_rule, now).items():
        if bits := missed.bits & ~told[listener]:
            one, open_bits = missed.recipient, bits & still_open
            subject, text = _words(open_bits, (bits ^ open_bits).bit_count(), listed, now)
            yield StormSummary(
                channel=one.channel,
                address=one.address,
                user_id=one.user_id or None,
                names=sorted(missed.names),
                subject=subject,
                text=text,
                made_at=now,
                due_at=summary_time(one.channel, now),
            )


def _below(by_rule: Mapping[int, Mapping[int, int]], now: datetime) -> dict[Listener, _Missed]:
    """Whom each rule names downstream of its assets, with the bits of those assets."""
    asset_ids = {pk for assets in by_rule.values() for pk in assets}
    audience, found = Audience(Configuration(sending=True), now, asset_ids), dict[Listener, _Missed]()
    for rule in Rule.objects.filter(id__among=by_rule):
        for destination in (one for one in Matcher(rule).parts.destinations if one.depth):
            for one, bits in audience.below(destination, by_rule[rule.pk]):
                if one.channel.active:
                    missed = found.setdefault(one.address or one.channel.pk, _Missed(one))
                    missed.bits |= bits
                    missed.names |= one.below
    return found


def _told(places: Mapping[int, int]) -> defaultdict[Listener, int]:
    """The bits of the alerts that each has had, or will get with the check, for any reason."""
    told = defaultdict[Listener, int](int)
    notices = Notice.objects.filter(alert_id__among=places, topic=Topic.RAISED)
    ways = set(notices.values_list("alert_id", "channel", "address"))
    for pk, reached in Match.objects.filter(alert__among=places).values_list("alert", "reached"):
        ways.update((pk, channel_id, address) for channel_id, address in reached)
    for pk, channel_id, address in ways:
        told[address or channel_id] |= 1 << places[pk]
    return told


def _words(open_bits: int, others: int, listed: Sequence[Any], now: datetime) -> tuple[str, str]:
    count, lines = open_bits.bit_count(), list[str]()
    while open_bits and len(lines) < MOST_NAMED:
        alert = listed[(open_bits & -open_bits).bit_length() - 1]
        lines.append(f"- {cut(mask(alert.title), 120)}: {absolute_url('incidents:detail', alert.incident)}")
        open_bits &= open_bits - 1
    if open_bits:
        lines.append(f"- and {open_bits.bit_count():,} more")
    opening = (
        "So much happened upstream of you that you were not told of it all. "
        f"Of the rest, {_problems(count)} still open on {now:%a %d %b at %H:%M} UTC"
    )
    paragraphs = ["\n".join([opening + (":" if lines else "."), *lines])]
    if others:
        paragraphs.append(f"Left out too, but over by then or only for information: {others:,}.")
    return f"Storm upstream: {_problems(count)} still open", "\n\n".join(paragraphs)


def _problems(count: int) -> str:
    return f"{count:,} more problems were" if count > 1 else "1 more problem was" if count else "nothing was"


def _send(summaries: Collection[StormSummary]) -> Outcome | None:
    """None if nobody is left to tell."""
    *earlier, last = summaries
    user = last.user
    if last.made_at < timezone.now() - _STALE_AFTER or not (user.is_active if user else last.channel.active):
        return None
    paragraphs = [one.text for one in [last, *reversed(earlier)][:_MOST_JOINED]]
    if len(summaries) > _MOST_JOINED:
        paragraphs.append(f"Earlier summaries that are not shown: {len(summaries) - _MOST_JOINED:,}.")
    names = sorted({name for one in summaries for name in one.names})
    url = absolute_url("alerts:list") + "?" + urlencode({"upstream_of": "\n".join(names)})
    subject = f"Storm upstream: {len(summaries):,} summaries" if earlier else last.subject
    text = "\n\n".join([*paragraphs, "The link lists everything that is open upstream of you now."])
    return tell(user, subject, text, url) if user else post(last.channel, last.address, subject, text, url)
