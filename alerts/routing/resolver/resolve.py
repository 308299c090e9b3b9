"""Who hears of an alert. Delivery, backtests, Explain, Overview and the bell all ask here."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from django.conf import settings
from django.db.models import Q

from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.configuration import Configuration
from alerts.routing.resolver.followers import with_followers
from alerts.routing.resolver.hearing import Case, Hearing, LaterStep, Obstacle, Recipient
from alerts.routing.resolver.last_resorts import with_last_resorts
from alerts.routing.resolver.methods import Methods
from alerts.routing.resolver.origins import Origins
from channels.message import Topic
from deliveries.models import Notice
from deliveries.outbox import STRANDED

_Ways = dict[tuple[str, str], bool]  # by address and template: whether the installation's mail has it


def who_hears(
    cases: Sequence[Case],
    configuration: Configuration,
    now: datetime,
    *,
    later_steps: bool = False,
    near_misses: bool = False,
    reconsidered: Collection[int] = (),
    is_recorded: bool = False,
) -> list[Hearing]:
    """A hearing for each case, in order. It writes nothing.

    `near_misses` also passes over those who would have heard, had a rule matched, and the like.
    `reconsidered` are waiting notices that the caller cancels if they are no longer wanted.
    Only an answer that `is_recorded` leaves anyone new out of a storm, since summaries go by the record.
    """
    audience = Audience(configuration, now, {case.asset_id for case in cases}, near_misses)
    origins, methods = Origins(cases, audience, is_recorded), Methods(audience, now)
    hearings = with_last_resorts(list(map(methods.applied_to, origins.named())), audience, near_misses)
    hearings = [_without_inactive(_without_noise(hearing)) for hearing in hearings]
    hearings = _one_mail_each(hearings, configuration, reconsidered)
    if later_steps:
        hearings = [
            _with_settled_steps(origins.with_later_steps(one), methods, configuration) for one in hearings
        ]
    if near_misses:
        hearings = [h._replace(passed_over=[*h.passed_over, *origins.near_misses(h)]) for h in hearings]
    return with_followers(hearings, audience, methods)


def _without_noise(hearing: Hearing) -> Hearing:
    """Noise control gave its verdict when the alert was raised."""
    if hearing.case.withheld_for:
        return hearing.without(hearing.recipients, Obstacle.WITHHELD, hearing.case.withheld_for)
    return hearing


def _without_inactive(hearing: Hearing) -> Hearing:
    if inactive := [one for one in hearing.recipients if not one.channel.active]:
        return hearing.without(inactive, Obstacle.CHANNEL_INACTIVE, 'The channel "{channel}" is inactive')
    return hearing


def _with_settled_steps(hearing: Hearing, methods: Methods, configuration: Configuration) -> Hearing:
    """Each later step, as it will be when it is due."""
    later = []
    for origin, step, recipients, passed_over in hearing.later:
        due = _without_inactive(methods.applied_to(Hearing(hearing.case, recipients, passed_over)))
        due = _one_mail(due, configuration, taken={}, failed=())
        later.append(LaterStep(origin, step, due.recipients, due.passed_over))
    return hearing._replace(later=later)


def _one_mail_each(
    hearings: list[Hearing], configuration: Configuration, reconsidered: Collection[int]
) -> list[Hearing]:
    """A person reached both through an Email channel and through the installation's mail hears once."""
    with_mail = [hearing for hearing in hearings for one in hearing.recipients if _is_mail(one)]
    if not with_mail:
        return hearings
    mailed = {h.case.id: h for h in with_mail if h.case.id > 0 and not h.case.step}
    taken, failed = defaultdict[int, _Ways](dict), defaultdict[int, set[tuple[str, str]]](set)
    notices = Notice.objects.filter(alert_id__among=mailed, topic=Topic.RAISED, step=0).exclude(address="")
    notices = notices.filter(only_follows=None)
    notices = notices.exclude(state=Notice.State.CANCELLED).exclude(channel__among=_personal(configuration))
    names = ("id", "alert_id", "channel", "address", "template", "channel__built_in", "has_failed")
    rows = notices.annotate(has_failed=STRANDED | Q(state=Notice.State.FAILED)).values_list(
        *names, named=True
    )
    for row in rows if mailed else ():
        wanted = ((one.channel.pk, one.address) for one in mailed[row.alert_id].recipients)
        if row.id in reconsidered and (row.channel, row.address) not in wanted:
            continue
        if not row.has_failed:
            taken[row.alert_id][row.address, row.template] = row.channel__built_in
        elif row.channel__built_in:
            failed[row.alert_id].add((row.address, row.template))
    return [
        _one_mail(h, configuration, taken.get(h.case.id, {}), failed.get(h.case.id, ())) for h in hearings
    ]


def _one_mail(
    hearing: Hearing, configuration: Configuration, taken: _Ways, failed: Collection[tuple[str, str]]
) -> Hearing:
    """The way that already has the alert keeps it. Otherwise the installation's wins, if it goes at once."""
    mails = [one for one in hearing.recipients if _is_mail(one)]
    if len(mails) < 2 and not taken:
        return hearing
    offered = {(one.address, one.template, one.channel.built_in) for one in mails}
    at_once = {(one.address, one.template) for one in mails if one.channel.built_in and not one.delay}
    spare = []
    for one in mails:
        key, built_in = (one.address, one.template), one.channel.built_in
        if key in taken:
            spare += [one] * (built_in != taken[key])
        elif (*key, not built_in) in offered:
            wins = _installation_mail_works(configuration) and key in at_once and key not in failed
            spare += [one] * (built_in != wins)
    return hearing.without(spare, Obstacle.SAME_PERSON, "The same person is mailed another way")


def _is_mail(one: Recipient) -> bool:
    return bool(one.address) and not one.channel.is_personal


def _personal(configuration: Configuration) -> list[int]:
    return [pk for pk, channel in configuration.channels.items() if channel.is_personal]


def _installation_mail_works(configuration: Configuration) -> bool:
    health = getattr(configuration.mail, "health", None)
    return bool(settings.EMAIL_URL) and not (health and health.failing_since)
