from django.db import models

from alerts.accounts.models import User
from alerts.facts.catalog.models import Asset


class Follow(models.Model):
    """A person's own wish to hear of an asset.

    Apart from the asset's `followers`, which tools and the file set, and which only rules reach.
    """

    user = models.ForeignKey(User, models.CASCADE, related_name="follows")
    asset = models.ForeignKey(Asset, models.CASCADE, related_name="follows")
    since = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "asset"], name="follow_once")]

    def __str__(self) -> str:
        return f"{self.user.email} follows {self.asset}"
