"""What the search box finds. It makes the same queries for any amount of data, and reads no alert."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import NamedTuple

from django.db.models import Case, Q, QuerySet, When
from django.db.models.functions import Length
from django.urls import reverse

from alerts.common.environments import PRODUCTION
from alerts.common.word_search import every_word
from alerts.facts.catalog.models import WORKFLOW_TYPES, Asset
from alerts.incidents.alerts.models import Incident, State
from alerts.routing.rules.models import Rule

EACH = 6  # hits of one sort
RECENT = 1_000  # of the resolved incidents, only the latest are read for their words


class Rank(IntEnum):
    NUMBER = 0
    WHOLE = 1
    START = 2
    WITHIN = 3
    PAST = 4  # retired or resolved


class Hit(NamedTuple):
    title: str
    detail: str
    link: str
    icon: str  # one of the Material Symbols
    rank: Rank = Rank.PAST
    status: str = ""  # for a badge


def best_first(hits: Iterable[Hit]) -> list[Hit]:
    """Equals keep their order."""
    return sorted(hits, key=lambda hit: hit.rank)


def find_assets(text: str) -> list[Asset]:
    """Of every environment. A table's own name counts as its whole name, without database and schema."""
    rank = Case(
        When(Q(name__iexact=text) | Q(display_name__iexact=text), then=Rank.WHOLE),
        When(retired_at__isnull=False, then=Rank.PAST),
        When(name__iendswith=f".{text}", then=Rank.WHOLE),
        When(Q(name__istartswith=text) | Q(display_name__istartswith=text), then=Rank.START),
        default=Rank.WITHIN,
    )
    found = Asset.objects.search(text, ("name", "display_name")).annotate(rank=rank)
    found = found.only("type", "name", "display_name", "source", "environment", "retired_at")
    production_first = Case(When(environment=PRODUCTION, then=0), default=1)
    return list(found.order_by("rank", production_first, Length("name"), "name", "id")[:EACH])


def asset_hits(assets: Iterable[Asset]) -> Iterator[Hit]:
    for asset in assets:
        detail = " · ".join(filter(None, (asset.get_type_display().capitalize(), asset.display_name)))
        icon = "account_tree" if asset.type in WORKFLOW_TYPES else "database"
        rank = Rank(asset.rank)  # type: ignore[attr-defined]
        yield Hit(
            str(asset), detail, asset.get_absolute_url(), icon, rank, "retired" if asset.retired_at else ""
        )


def rule_hits(text: str) -> Iterator[Hit]:
    rank = Case(
        When(name__iexact=text, then=Rank.WHOLE),
        When(name__istartswith=text, then=Rank.START),
        default=Rank.WITHIN,
    )
    found = Rule.objects.filter(every_word(text.split(), ["name"])).annotate(rank=rank)
    for rule in found.order_by("rank", Length("name"), "name").values("pk", "name", "active", "rank")[:EACH]:
        link = reverse("rules:detail", args=[rule["pk"]])
        yield Hit(
            rule["name"], "Rule", link, "rule", Rank(rule["rank"]), "" if rule["active"] else "inactive"
        )


def incident_hits(text: str, number: int | None, assets: Iterable[Asset]) -> Iterator[Hit]:
    """The one with that number, those of the assets found, and the current ones with those words."""
    worded = Incident.objects.filter(every_word(text.split(), ["title", "summary"]))
    recent = Incident.objects.order_by("-id").values("id")[:RECENT]
    of_assets = Incident.objects.filter(asset__in=[asset.pk for asset in assets])
    # Each has an index to go by, which one condition for all of them would not.
    first, *others = map(
        _latest,
        [
            Incident.objects.filter(pk=number or 0),
            worded.filter(resolved_at=None),
            worded.filter(id__in=recent),
            of_assets.filter(resolved_at=None),
            of_assets,
        ],
    )
    found = first.union(*others).order_by("-last_alert_at", "-id")
    for incident in sorted(found, key=lambda one: _rank_of(one, number))[:EACH]:
        rank = _rank_of(incident, number)
        status = incident.severity if incident.state == State.OPEN else incident.state
        yield Hit(
            incident.title,
            f"Incident {incident.pk}",
            incident.get_absolute_url(),
            "notifications",
            rank,
            status,
        )


def _latest(incidents: QuerySet[Incident]) -> QuerySet[Incident]:
    """Not by id, or PostgreSQL would walk back through all incidents in the hope of an early match."""
    ids = incidents.order_by("-last_alert_at", "-id").values("id")[:EACH]
    return Incident.objects.filter(id__in=ids).only("title", "state", "severity", "last_alert_at")


def _rank_of(incident: Incident, number: int | None) -> Rank:
    if incident.pk == number:
        return Rank.NUMBER
    return Rank.PAST if incident.state == State.RESOLVED else Rank.WITHIN
