"""What the cards of some workflows show, in two queries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from django.db import connection
from django.db.models import Count

from alerts.accounts.models import User
from alerts.accounts.roles import Permission
from alerts.catalog.models import Asset
from alerts.pages.templatetags.pages import tone
from alerts.workflows.models import Run, Subscription
from channels.models import Channel
from channels.wording import label

RECENT_RUNS = 20


class Card(NamedTuple):
    workflow: Asset
    statuses: list[str]  # of its recent runs, oldest first
    sending: int  # active channels

    @property
    def tones(self) -> list[str]:
        return [tone(status) for status in self.statuses]

    @property
    def summary(self) -> str:
        return ", ".join(f"{n} {label(status).lower()}" for status, n in Counter(self.statuses).most_common())


def bells_work(user: User) -> bool:
    return user.can(Permission.VIEW_NOTIFICATIONS) and Channel.objects.exists()


def cards_of(workflows: Sequence[Asset]) -> list[Card]:
    ids = [workflow.pk for workflow in workflows]
    statuses = _recent_statuses(ids)
    active = Subscription.objects.filter(asset__among=ids, channel__active=True)
    sending = dict(active.values_list("asset").annotate(Count("id")))
    return [Card(workflow, statuses[workflow.pk], sending.get(workflow.pk, 0)) for workflow in workflows]


def _recent_statuses(ids: Sequence[int]) -> defaultdict[int, list[str]]:
    statuses = defaultdict(list)
    if ids:
        # A short walk of the index for each workflow. A window function would read their whole history.
        latest = (
            f"SELECT * FROM (SELECT asset_id, status, at, id FROM {Run._meta.db_table} "
            f"WHERE asset_id = %s ORDER BY at DESC, id DESC LIMIT {RECENT_RUNS}) AS recent"
        )
        runs = " UNION ALL ".join([latest] * len(ids))
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT asset_id, status FROM ({runs}) AS runs ORDER BY at, id", ids)
            for asset_id, status in cursor.fetchall():
                statuses[asset_id].append(status)
    return statuses
