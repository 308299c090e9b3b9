from django.db import models


class Version(models.Model):
    """A rule, or a workflow's channels, as it stood from one save until the next."""

    class Of(models.TextChoices):
        RULE = "rule"
        CHOICE = "choice"

    of = models.CharField(max_length=16, choices=Of)
    object_id = models.BigIntegerField()  # the rule or the workflow
    since = models.DateTimeField()
    value = models.JSONField()  # empty for a deleted rule, and for a workflow without channels

    class Meta:
        indexes = [models.Index(fields=["of", "object_id", "since"], name="version_history")]
