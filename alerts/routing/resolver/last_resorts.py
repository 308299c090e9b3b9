"""Those who hear because nobody else would: the fallback, and the administrators for Tocsin's own faults."""

from collections.abc import Iterable, Iterator, Sequence

from django.conf import settings
from django.db.models import OuterRef, QuerySet

from alerts.facts.catalog.environments import outside_production
from alerts.facts.catalog.models import Asset
from alerts.facts.workflows.models import Run
from alerts.incidents.alerts.models import Kind
from alerts.routing.resolver.audience import Audience
from alerts.routing.resolver.hearing import (
    OWN_KINDS,
    Case,
    Hearing,
    Obstacle,
    Origin,
    OriginKind,
    Place,
    Recipient,
)
from alerts.routing.workflows.models import Subscription
from channels.message import Topic
from channels.models import Channel, Pace
from deliveries.models import Notice

FALLBACK_KINDS = frozenset({Kind.RUN_FAILED, Kind.RUN_MISSED})
_PREFIXES: dict[str, str] = {
    Kind.CHANNEL_FAILING: "Channel ",
    Kind.SOURCE_UNREACHABLE: "Source ",
    Kind.TOKEN_EXPIRY: "Token ",
}
_FALLBACK, _OWN_FAULT = Origin(OriginKind.FALLBACK), Origin(OriginKind.OWN_FAULT)


def part_name(kind: Kind, name: str) -> str:
    """The name of the service that stands for a channel, a source or a token."""
    return _PREFIXES[kind] + name


def with_last_resorts(hearings: list[Hearing], audience: Audience, near_misses: bool) -> list[Hearing]:
    def applies(case: Case) -> bool:
        wanted = case.kind in OWN_KINDS or (case.kind in FALLBACK_KINDS and audience.configuration.fallback)
        return bool(wanted) and not case.step

    if not (cases := [hearing.case for hearing in hearings if applies(hearing.case)]):
        return hearings
    resorts = _LastResorts(cases, audience, near_misses)
    return [resorts.added_to(hearing) if applies(hearing.case) else hearing for hearing in hearings]


class _LastResorts:
    def __init__(self, cases: Sequence[Case], audience: Audience, near_misses: bool) -> None:
        self._audience, self._configuration, self._near_misses = audience, audience.configuration, near_misses
        self._fallback = [
            audience.at(_FALLBACK, *place, "The fallback, as the alert has no working destination")
            for place in self._configuration.fallback
        ]
        self._elsewhere = outside_production({case.asset_id for case in cases})
        earlier = Notice.objects.filter(alert_id__among={case.id for case in cases}, topic=Topic.RAISED)
        failed = earlier.filter(state=Notice.State.FAILED, envelope__isnull=False)
        self._refused = set(failed.values_list("alert_id", "channel", "address"))
        sent = earlier.filter(state__in=(Notice.State.SENT, Notice.State.COVERED), step=0, only_follows=None)
        # Not by a fallback, or the first of them to deliver would take the alert from the others.
        sent = sent.exclude(channel__among={one.channel.pk for one in self._fallback})
        self._heard = {
            alert_id
            for alert_id, address, rule_id in sent.values_list("alert_id", "address", "rule_id")
            if not address or rule_id or self._is_user(address)
        }

    def added_to(self, hearing: Hearing) -> Hearing:
        case = hearing.case
        if self._refused:
            hearing = hearing._replace(recipients=self._with_refusals(case, hearing.recipients))
        if case.kind in OWN_KINDS:
            for recipients in self._for_own_fault(case):
                added = self._with_refusals(case, recipients)
                if (hearing := hearing._replace(recipients=[*hearing.recipients, *added])).is_heard:
                    break
        elif hearing.is_heard or case.id in self._heard:
            why = "The fallback hears only if no destination works"
            return self._without_fallback(hearing, Obstacle.FALLBACK_NOT_NEEDED, why)
        elif environment := self._elsewhere.get(case.asset_id):
            why = f'It hears only of production, and this is in "{environment}"'
            return self._without_fallback(hearing, Obstacle.NOT_PRODUCTION, why)
        else:
            return hearing._replace(recipients=[*hearing.recipients, *self._fallback])
        return hearing

    def _without_fallback(self, hearing: Hearing, code: Obstacle, why: str) -> Hearing:
        spare = [one.passed(code, why) for one in self._fallback] if self._near_misses else []
        return hearing._replace(passed_over=[*hearing.passed_over, *spare]) if spare else hearing

    def _with_refusals(self, case: Case, recipients: Iterable[Recipient]) -> list[Recipient]:
        """A channel may work, and still have refused this alert."""
        return [
            one._replace(doubt=one.doubt or Obstacle.REFUSED)
            if (case.id, one.channel.pk, one.address) in self._refused
            else one
            for one in recipients
        ]

    def _for_own_fault(self, case: Case) -> Iterator[list[Recipient]]:
        """Those who always hear, and then those who might hear in their place, best first."""
        configuration = self._configuration
        channels = [
            *configuration.channels_by_name.values(),
            *([configuration.mail] if settings.EMAIL_URL else []),
        ]
        working = {channel.pk: channel for channel in channels if not self._audience.doubt_about(channel)}

        def told(places: Iterable[Place], why: str) -> list[Recipient]:
            return [
                Recipient(_OWN_FAULT, channel, to, why) for channel, to in places if channel.pk in working
            ]

        mail = [channel for channel in working.values() if channel.provider.needs_address]
        mail.sort(key=lambda channel: (not channel.built_in, channel.pace == Pace.DIGEST))
        admins = [(channel, address) for channel in mail[:1] for address in configuration.directory.admins]
        yield [
            *told(admins, "Administrators hear of this"),
            *told(configuration.fallback, "The fallback hears of Tocsin's own faults"),
        ]
        why = "No administrator can be reached, and"
        concerned = self._places_in(
            Subscription.objects.filter(asset__in=_workflows_concerned(case)), working
        )
        yield told(concerned, f"{why} it concerns a workflow that alerts here")
        # A pager would wake someone whom it does not concern, and a webhook has no reader.
        read = [c for c in working.values() if not c.is_pager and c.type != "webhook"]
        for channel in sorted(read, key=lambda c: (c.pace == Pace.DIGEST, c.provider.needs_address)):
            picked = Subscription.objects.filter(channel=channel)
            places = self._places_in(picked, working) if channel.provider.needs_address else [(channel, "")]
            yield told(places, f"{why} this channel works")

    def _places_in(self, picked: QuerySet[Subscription], working: dict[int, Channel]) -> list[Place]:
        places = {
            (channel_id, address)
            for channel_id, addresses in picked.filter(channel__among=working).values_list(
                "channel", "recipients"
            )
            for address in (filter(self._is_user, addresses) if addresses else [""])
        }
        return [(working[channel_id], address) for channel_id, address in sorted(places)]

    def _is_user(self, address: str) -> bool:
        return not self._configuration.directory.find_user(address).miss


def _workflows_concerned(case: Case) -> QuerySet[Asset]:
    part = Asset.objects.filter(pk=case.asset_id).values_list("name", flat=True).first() or ""
    name = part.removeprefix(_PREFIXES[case.kind])
    if case.kind == Kind.SOURCE_UNREACHABLE:
        return Asset.objects.filter(source=name)
    if case.kind == Kind.TOKEN_EXPIRY:
        runs = Run.objects.filter(asset=OuterRef("pk")).order_by("-at")
        return Asset.objects.alias(last_token=runs.values("token")[:1]).filter(last_token=name)
    return Asset.objects.filter(subscriptions__channel__name=name)
