from collections.abc import Sequence

from django.db import models
from django.db.models import Q
from django.dispatch import Signal
from django.urls import reverse

from alerts.common.environments import EVERY, PRODUCTION, marked
from alerts.common.lengths import MAX_ENVIRONMENT, MAX_NAME, MAX_SOURCE
from alerts.common.word_search import every_word
from channels.message import Severity


class AssetType(models.TextChoices):
    PIPELINE = "pipeline"
    INGESTION_PIPELINE = "ingestion_pipeline"
    TABLE = "table"
    TOPIC = "topic"
    CONTAINER = "container"
    TEST_CASE = "test_case"
    TEST_SUITE = "test_suite"
    DATA_CONTRACT = "data_contract"
    EXPOSURE = "exposure"  # a dashboard, or another use of tables outside the warehouse
    SERVICE = "service"  # infrastructure, Tocsin's own channels and sources included


WORKFLOW_TYPES = (AssetType.PIPELINE, AssetType.INGESTION_PIPELINE)
# Other assets are known by their name alone, so that every tool that sees a table means the same one.
TYPES_WITH_SOURCE = frozenset({*WORKFLOW_TYPES, AssetType.SERVICE})
_OUTSIDE_PRODUCTION = ~Q(environment=PRODUCTION)
_SEARCHED = ("name", "display_name", "source", "domain", "tags", "owners")


def asset_label(name: str, source: str, environment: str) -> str:
    return marked(name if source in ("", "default") else f"{name} ({source})", environment)


def page_name(asset_type: str) -> str:
    """The URL name of the page of an asset of this type."""
    return "workflows:detail" if asset_type in WORKFLOW_TYPES else "assets:detail"


def token_field() -> "models.TextField[str | None, str | None]":
    """The name of the token that reported a row. Nullable, or SQLite would copy the whole table to add it."""
    return models.TextField(null=True, blank=True, editable=False)


class AssetQuerySet(models.QuerySet["Asset"]):
    def workflows(self) -> "AssetQuerySet":
        return self.filter(type__in=WORKFLOW_TYPES)

    def of_environment(self, environment: str = PRODUCTION) -> "AssetQuerySet":
        return self if environment == EVERY else self.filter(environment=environment)

    def outside_production(self) -> "AssetQuerySet":
        return self.filter(_OUTSIDE_PRODUCTION)

    def live(self) -> "AssetQuerySet":
        return self.filter(retired_at=None)

    def retired(self) -> "AssetQuerySet":
        return self.filter(retired_at__isnull=False)

    def with_own_channels(self) -> "AssetQuerySet":
        """Those that channels can be picked for. Other assets reach people through rules."""
        return self.filter(type__in=sorted(TYPES_WITH_SOURCE))

    def search(self, words: str, fields: Sequence[str] = _SEARCHED) -> "AssetQuerySet":
        return self.filter(every_word(words.split(), fields))


class Asset(models.Model):
    type = models.CharField(max_length=32, choices=AssetType, default=AssetType.PIPELINE)
    source = models.CharField(
        max_length=MAX_SOURCE,
        blank=True,
        help_text="Leave empty to take the source that first reports this name.",
    )
    name = models.CharField(max_length=MAX_NAME)
    environment = models.CharField(max_length=MAX_ENVIRONMENT, default=PRODUCTION)
    any_source = models.BooleanField(default=False, editable=False)  # it was set up by its name alone
    display_name = models.CharField(max_length=MAX_NAME, blank=True)
    description = models.TextField(blank=True)
    url = models.TextField("link", blank=True)
    runbook = models.TextField(blank=True, help_text="What to do: a link or a short text.")
    file = models.TextField(blank=True, editable=False)  # where its tool says that it is defined
    severity = models.CharField(
        max_length=16,
        choices=Severity,
        blank=True,
        help_text="Of its failed and missed runs and its failed builds. Critical if left empty.",
    )
    domain = models.CharField(max_length=200, blank=True)
    tags = models.JSONField(default=list, blank=True)
    # Each is a list of email addresses and team names.
    owners = models.JSONField(default=list, blank=True)
    followers = models.JSONField(default=list, blank=True)
    assignees = models.JSONField(default=list, blank=True)
    mentions = models.JSONField(default=list, blank=True)
    channels = models.JSONField(default=list, blank=True)  # names, for rules to use
    upstream = models.ManyToManyField("self", symmetrical=False, blank=True, related_name="downstream")
    retired_at = models.DateTimeField(null=True, editable=False)  # see `alerts.detection.retirement`

    objects = AssetQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["name", "source", "type", "environment"], name="asset_identity")
        ]
        indexes = [
            models.Index(fields=["retired_at"], condition=Q(retired_at__isnull=False), name="asset_retired"),
            models.Index(fields=["environment"], condition=_OUTSIDE_PRODUCTION, name="asset_environment"),
        ]

    def __str__(self) -> str:
        return asset_label(self.name, self.source, self.environment)

    def get_absolute_url(self) -> str:
        return reverse(page_name(self.type), args=[self.pk])

    @property
    def marked_name(self) -> str:
        return marked(self.name, self.environment)


class Claim(models.Model):
    """What one tool last said about one asset; see `describe.py`."""

    asset = models.ForeignKey(Asset, models.CASCADE, db_constraint=False, db_index=False, related_name="+")
    teller = models.TextField()
    token = models.TextField(blank=True)  # its name
    said = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["asset", "teller", "token"], name="claim_once")]


CHECK_TYPES = frozenset({AssetType.TEST_CASE, AssetType.TEST_SUITE, AssetType.DATA_CONTRACT})

lineage_changed = Signal()  # by reports, which write links in bulk and so send no `m2m_changed`
