from django.db import models


class Backlog(models.Model):
    """Facts that are stored and not yet judged: a row for each report, deleted with the verdict.

    A flag on each fact would double its writes, and an id cannot serve as a cursor, because on
    PostgreSQL ids commit out of order.
    """

    kind = models.CharField(max_length=16)
    ids = models.JSONField()
    size = models.PositiveIntegerField()
    retry_at = models.DateTimeField(null=True)  # set on a single fact that its judge broke on
