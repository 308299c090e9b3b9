"""Which of an asset's people may be mailed. Any token can name an address, and mail carries errors."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from email.utils import parseaddr
from fnmatch import fnmatchcase

from django.conf import settings

from alerts.facts.catalog.claims import BY_HAND, values_of
from alerts.facts.catalog.models import Claim


def address_in(name: str) -> str:
    return parseaddr(name)[1].lower()  # tools also write Ana <ana@example.com>


def outsiders(names: Iterable[str], users: Iterable[str]) -> set[str]:
    """The names that are addresses in none of the installation's domains."""
    ours = {email.rpartition("@")[2] for email in users}
    domains = {name: address_in(name).rpartition("@")[2] for name in set(names) if "@" in name}
    return {
        name
        for name, domain in domains.items()
        if domain not in ours and not any(fnmatchcase(domain, added) for added in settings.RECIPIENT_DOMAINS)
    }


def only_reported(asset_ids: Collection[int], field: str) -> dict[int, set[str]]:
    """By asset, the items of a list that a tool said and no person had set."""
    reported: defaultdict[int, set[str]] = defaultdict(set)
    by_hand: defaultdict[int, set[str]] = defaultdict(set)
    for pk, teller, said in Claim.objects.filter(asset__among=asset_ids).values_list(
        "asset", "teller", "said"
    ):
        (by_hand if teller == BY_HAND.name else reported)[pk].update(values_of(said).get(field, ()))
    return {pk: reported[pk] - by_hand[pk] for pk in asset_ids}
