from uuid import uuid4

from django.db import models


class Installation(models.Model):
    """The one row that tells this installation from others that send to the same receivers."""

    uid = models.UUIDField(default=uuid4)

    @classmethod
    def current(cls) -> "Installation":
        return cls.objects.get_or_create(pk=1)[0]
