from uuid import uuid4

from django.db import models
from django.db.models import QuerySet

from deliveries.db.compiled import compiled


class Installation(models.Model):
    """The one row that tells this installation from others that send to the same receivers."""

    uid = models.UUIDField(default=uuid4)

    @classmethod
    def current(cls) -> "Installation":
        return next(iter(_stored()), None) or cls.objects.get_or_create(pk=1)[0]


@compiled
def _stored() -> QuerySet[Installation]:
    return Installation.objects.filter(pk=1)
