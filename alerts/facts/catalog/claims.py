"""How a new description from one tool changes an asset, given those of the others. It reads no database."""

from collections.abc import Container
from typing import Any, NamedTuple

Said = dict[str, list[Any]]  # for each field, when it was told and its value


class Teller(NamedTuple):
    name: str  # usually the report's source
    token: str


BY_HAND = Teller("", "")  # holds the values that a person had set before a tool reported the same


def values_of(said: Said | None) -> dict[str, Any]:
    return {field: value for field, (_, value) in (said or {}).items()}


def retell(
    asset: dict[str, Any], claims: dict[Teller, Said], teller: Teller, said: Said, working: Container[str]
) -> None:
    """Changes `asset` and `claims`. `working` are the names of the tokens that can still report."""
    earlier = values_of(claims.pop(teller, None))
    for other, theirs in claims.items():
        if other.name == teller.name and other.token and other.token not in working:
            _take_over(theirs, earlier, values_of(said))
    for field, value in values_of(said).items():
        if value == earlier.get(field):
            continue
        if isinstance(value, list):
            _retell_list(asset, claims, field, earlier.get(field, []), value)
        elif teller.token:
            _retell_own_text(asset, claims, field, earlier.get(field), value, teller.token)
        elif value or asset[field] == earlier.get(field):
            asset[field] = value
    claims[teller] = said


def _take_over(theirs: Said, earlier: dict[str, Any], now: dict[str, Any]) -> None:
    """What a token that is gone has said passes to whoever says the same, or nobody could withdraw it."""
    for field in theirs.keys() & now.keys():
        moment, value = theirs[field]
        if isinstance(value, list):
            same = {*now[field], *earlier.get(field, ())}.intersection(value)
            earlier[field] = list(same.union(earlier.get(field, ())))
            theirs[field] = [moment, [item for item in value if item not in same]]
        elif value in (now[field], earlier.get(field)):
            earlier[field] = value
            del theirs[field]


def _retell_list(
    asset: dict[str, Any], others: dict[Teller, Said], field: str, earlier: list[Any], value: list[Any]
) -> None:
    old, new, present = set(earlier), set(value), set(asset[field])
    by_hand = present.intersection(values_of(others.get(BY_HAND)).get(field, ()))
    of_tools = {
        item for who, said in others.items() if who != BY_HAND for item in values_of(said).get(field, ())
    }
    by_hand |= (new - old - of_tools) & present
    if by_hand or field in others.get(BY_HAND, ()):
        others.setdefault(BY_HAND, {})[field] = [0, sorted(by_hand)]
    withdrawn = old - new - of_tools - by_hand
    kept = [item for item in asset[field] if item not in withdrawn]
    asset[field] = list(dict.fromkeys(kept + [item for item in value if item not in old]))


def _retell_own_text(
    asset: dict[str, Any], others: dict[Teller, Said], field: str, earlier: str | None, value: str, token: str
) -> None:
    """A token fills a field that is empty, and replaces only what tokens of its name alone have said."""
    current = asset[field]
    told = {who: text for who, said in others.items() if (text := values_of(said).get(field))}
    holders = {who.token for who, text in told.items() if text == current}
    if current == earlier:
        holders.add(token)
    if not current or (value and holders == {token}):
        asset[field] = value
    elif current == earlier and holders == {token}:  # withdrawn, so what another said no longer waits
        asset[field] = next((text for who, text in told.items() if who != BY_HAND), "")
    elif current == value and not holders:
        others.setdefault(BY_HAND, {})[field] = [0, value]
