"""The list of channels and recipients that the editor, bulk changes and a workflow's page share."""

from typing import Any, NamedTuple

from django.http import QueryDict

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.routing.workflows.subscriptions import Choice, choices_of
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
    return {
        "in_use": [row for row in rows if row.picked],
        "others": [row for row in rows if not row.picked],
        "searchable": len(rows) > SEARCH_ABOVE,
        "users": users,
        "departed": sorted({r.address for row in rows for r in row.recipients if r.departed}),
        "failure": FAILURE,
    }


def bells_work(user: User) -> bool:
    return user.can(Permission.VIEW_NOTIFICATIONS) and Channel.objects.exists()


def audience_context(user: User, asset_id: int) -> dict[str, Any]:
    """For the bell, and for the card that says who hears."""
    bell = bells_work(user)
    in_use = picker_context(choices_of([asset_id])[asset_id])["in_use"] if bell else []
    return {"bells_work": bell, "in_use": in_use, "sending": sum(row.channel.active for row in in_use)}


def posted_choice(data: QueryDict) -> dict[int, list[str]]:
    return {pk: data.getlist(f"recipients-{pk}") for pk in posted_ids(data.getlist("channel"))}
