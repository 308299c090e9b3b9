from django.db import models


class Backlog(models.Model):
    """Facts that are stored and not yet judged: a row for each report, deleted with the verdict.

    A flag on each fact would double its writes, and an id cannot serve as a cursor, because on
    PostgreSQL ids commit out of order.
    """

    kind = models.CharField(max_length=16)
    ids = models.JSONField()
    size = models.PositiveIntegerField()  # how many are left, at the end of `ids`
    # Set on reports that take several transactions. Their notices wait, at most until then, for the last.
    gathered_until = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True)  # set on a single fact that its judge broke on

    @property
    def unjudged(self) -> list[int]:
        return list(self.ids[len(self.ids) - self.size :])
