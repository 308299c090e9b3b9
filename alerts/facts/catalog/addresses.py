"""Which of an asset's people may be mailed. Any token can name an address, and mail carries errors."""

from collections import defaultdict
from collections.abc import Collection

from alerts.facts.catalog.claims import BY_HAND, values_of
from alerts.facts.catalog.models import Claim


def only_reported(asset_ids: Collection[int], field: str) -> dict[int, set[str]]:
    """By asset, the items of a list that a tool said and no person had set."""
    reported: defaultdict[int, set[str]] = defaultdict(set)
    by_hand: defaultdict[int, set[str]] = defaultdict(set)
    for pk, teller, said in Claim.objects.filter(asset__among=asset_ids).values_list(
        "asset", "teller", "said"
    ):
        (by_hand if teller == BY_HAND.name else reported)[pk].update(values_of(said).get(field, ()))
    return {pk: reported[pk] - by_hand[pk] for pk in asset_ids}
