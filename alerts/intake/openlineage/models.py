from django.db import models
from django.db.models import Q

from alerts.common.environments import PRODUCTION
from alerts.facts.catalog.models import token_field


class LineageRun(models.Model):
    """What the events of one run add up to. A run that only its children have named is not `heard`."""

    run_id = models.TextField(primary_key=True)
    namespace = models.TextField()
    job = models.TextField()
    environment = models.TextField(default=PRODUCTION)
    heard = models.BooleanField(default=False)
    token = token_field()
    parent = models.TextField(blank=True)  # while unheard, the root that its child named
    root = models.TextField()  # the top of its parents, as far as they are known
    integration = models.TextField(blank=True)
    is_dag = models.BooleanField(default=False)
    status = models.TextField(blank=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    changed_at = models.DateTimeField()  # by our clock; for a root, the last change anywhere in its tree
    error = models.TextField(blank=True)
    url = models.TextField(blank=True)
    metadata_id = models.TextField(blank=True)
    partition = models.TextField(blank=True)
    map_index = models.IntegerField(default=-1)
    has_tries_left = models.BooleanField(default=False)
    task_states = models.JSONField(default=dict)  # a DAG's last word on its tasks that did not succeed
    inputs = models.JSONField(default=list)  # each a type and a name
    outputs = models.JSONField(default=list)
    unlinked = models.BooleanField(default=False)  # its datasets wait for their workflow to be known
    measured = models.JSONField(default=dict)  # digests, because a later event repeats the earlier's facets
    due_at = models.DateTimeField(null=True)  # for a root: when to look at it again, if only to forget it

    class Meta:
        indexes = [
            models.Index(fields=["root", "status"], name="lineage_tree"),
            models.Index(fields=["parent", "job"], name="lineage_children"),
            models.Index(fields=["root"], condition=Q(unlinked=True), name="lineage_unlinked"),
            models.Index(fields=["due_at"], condition=Q(due_at__isnull=False), name="lineage_due"),
        ]
