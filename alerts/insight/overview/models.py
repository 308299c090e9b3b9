from django.db import models


class Tally(models.Model):
    """Figures of a large installation, counted ahead of the visit."""

    key = models.CharField(max_length=200, primary_key=True)
    figures = models.JSONField()
