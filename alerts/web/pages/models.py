from django.db import models


class Milestone(models.Model):
    """Something that the installation does once, such as finishing the first-run checklist."""

    name = models.CharField(max_length=64, primary_key=True)
    reached_at = models.DateTimeField(auto_now_add=True)
