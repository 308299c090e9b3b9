"""From owners and assignees to the ids by which a chat knows them."""

from collections.abc import Iterator, Sequence

from alerts.accounts.models import User
from alerts.accounts.people.directory import Directory
from alerts.accounts.people.models import Team
from alerts.facts.catalog.models import Asset
from alerts.facts.catalog.subjects import owners_of
from channels.message import Mention
from channels.text import cut, one_line
from deliveries.source import Call

MOST_MENTIONS = 10  # in one message


def mentions(calls: Sequence[Call]) -> list[list[Mention]]:
    directory = Directory()
    assets = Asset.objects.filter(id__among={pk for call in calls for pk in call.owners_of})
    owners = owners_of(assets.only("owners"))
    found = []
    for call in calls:
        names = dict.fromkeys([*call.names, *(name for pk in call.owners_of for name in owners.get(pk, ()))])
        called = {one.id: one for name in names for one in _called(directory, name, call.id_field)}
        found.append(list(called.values())[:MOST_MENTIONS])
    return found


def _called(directory: Directory, name: str, id_field: str) -> Iterator[Mention]:
    """A team without an id of its own is called by its members."""
    holder = directory.holder(name)
    if isinstance(holder, User):
        if holder.is_active and (own := getattr(holder, id_field)):
            yield Mention(own, cut(one_line(str(holder)), 40))
    elif isinstance(holder, Team):
        if own := getattr(holder, id_field, ""):
            yield Mention(own, holder.name, is_group=True)
        else:
            for address in directory.members_of(holder):
                yield from _called(directory, address, id_field)
