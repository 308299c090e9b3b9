from collections.abc import Collection, Iterable
from datetime import datetime

from django.db import models
from django.db.models import QuerySet

from channels.models import Channel
from deliveries.db.compiled import compiled
from deliveries.db.sql import upsert_rows


class ChannelHealth(models.Model):
    """How a channel has been answering, and how soon it may be used again."""

    channel = models.OneToOneField(
        Channel, models.CASCADE, primary_key=True, db_constraint=False, related_name="health"
    )
    next_send_at = models.DateTimeField(null=True, db_index=True)
    gather_until = models.DateTimeField(null=True)  # immediate notices wait so long to share a message
    last_sent_at = models.DateTimeField(null=True)
    failing_since = models.DateTimeField(null=True)
    last_error = models.TextField(blank=True)
    dead = models.BooleanField(default=False)  # it needs someone to mend it
    refusals = models.PositiveIntegerField(default=0)  # of single messages or addresses, in a row
    refused_address = models.CharField(max_length=254, blank=True)  # if they were all of one address

    def delivered_since(self, moment: datetime | None) -> bool:
        return bool(moment and self.last_sent_at and self.last_sent_at > moment)

    def forget_faults(self) -> None:
        self.failing_since, self.last_error, self.dead = None, "", False
        self.refusals, self.refused_address = 0, ""

    @classmethod
    def of(cls, channel_ids: Collection[int]) -> dict[int, "ChannelHealth"]:
        stored = {health.pk: health for health in _stored(channel_ids)}
        return {pk: stored.get(pk) or cls(channel_id=pk) for pk in channel_ids}

    @classmethod
    def save_all(cls, healths: Iterable["ChannelHealth"]) -> None:
        names = [field.attname for field in cls._meta.concrete_fields]
        upsert_rows(cls, names, [[getattr(health, name) for name in names] for health in healths])


@compiled
def _stored(channel_ids: Collection[int]) -> QuerySet[ChannelHealth]:
    return ChannelHealth.objects.filter(channel__among=channel_ids)
