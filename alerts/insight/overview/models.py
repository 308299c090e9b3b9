from django.db import models


class Tally(models.Model):
    """The one row holds a large installation's `Figures`, counted ahead of the visit."""

    figures = models.JSONField()
