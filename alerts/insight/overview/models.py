from django.db import models


class Tally(models.Model):
    """A row holds a large installation's `Figures`, or its `Shortlist`, counted ahead of the visit."""

    figures = models.JSONField()
