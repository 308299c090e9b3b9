"""The channels, recipients and rotations that the editor, bulk changes and a workflow's page share."""

from typing import Any, NamedTuple

from django.http import QueryDict

from alerts.accounts.models import User
from alerts.routing.rotations.models import Rotation
from alerts.routing.workflows.subscriptions import ON_CALL, Choice
from alerts.web.pages.ids import posted_ids
from channels.models import Channel

SEARCH_ABOVE = 6  # channels
FAILURE = "Failed to save alerts"


class PickablePerson(NamedTuple):
    address: str
    departed: bool  # no longer an active user's


class ChannelRow(NamedTuple):
    channel: Channel
    picked: bool
    recipients: list[PickablePerson]


def picker_context(choice: Choice) -> dict[str, Any]:
    users = dict(User.objects.filter(is_active=True).values_list("email", "name"))
    rows = [
        ChannelRow(
            channel,
            channel.pk in choice,
            [PickablePerson(address, address not in users) for address in choice.get(channel.pk, ())],
        )
        for channel in Channel.objects.defer("sealed_settings")
    ]
    picked = choice.get(ON_CALL, ())
    return {
        "rotations": list(dict.fromkeys([*picked, *Rotation.objects.values_list("name", flat=True)])),
        "picked_rotations": picked,
        "in_use": [row for row in rows if row.picked],
        "others": [row for row in rows if not row.picked],
        "searchable": len(rows) > SEARCH_ABOVE,
        "users": users,
        "departed": sorted({r.address for row in rows for r in row.recipients if r.departed}),
        "failure": FAILURE,
    }


def posted_choice(data: QueryDict) -> dict[int, list[str]]:
    choice = {pk: data.getlist(f"recipients-{pk}") for pk in posted_ids(data.getlist("channel"))}
    return with_rotations(choice, data.getlist("rotation"))


def with_rotations(choice: dict[int, list[str]], rotations: list[str]) -> dict[int, list[str]]:
    return choice | {ON_CALL: rotations} if rotations else choice
