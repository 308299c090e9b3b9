from datetime import time
from functools import cache
from typing import ClassVar
from zoneinfo import available_timezones

from django.core.exceptions import ValidationError
from django.db import models

from channels.encryption import seal, unseal
from channels.provider import Configurable, Paging, Provider, Settings
from channels.registry import providers, type_choices

INSTALLATION_MAIL = "Installation mail"


@cache
def timezone_choices() -> list[tuple[str, str]]:
    return [(name, name) for name in sorted(available_timezones() - {"localtime"})]


class Pace(models.TextChoices):
    CHECK = "check", "With each check"
    IMMEDIATE = "immediate", "Immediately"
    DIGEST = "digest", "Daily digest"

    @classmethod
    def default_for(cls, channel: "Channel") -> "Pace":
        return cls.IMMEDIATE if channel.is_pager else cls.CHECK


class Mentioned(models.TextChoices):
    OWNERS = "owners"
    ASSIGNEE = "assignee"


class ConfiguredChannels(models.Manager["Channel"]):
    def get_queryset(self) -> models.QuerySet["Channel"]:
        return super().get_queryset().filter(built_in=False)


class WithSettings(models.Model):
    """A row whose `type` decides which settings it has. They are stored encrypted."""

    sealed_settings = models.TextField(editable=False)
    _opened: tuple[str, Settings] | None = None  # so that one message decrypts them once
    borrowed: Settings | None = None  # another row's settings, used in place of its own and never stored
    lender_name = ""  # the name of that row

    class Meta:
        abstract = True

    @property
    def provider(self) -> Configurable:
        raise NotImplementedError

    @property
    def settings(self) -> Settings:
        if self.borrowed:
            return self.borrowed
        if self._opened is None or self._opened[0] != self.sealed_settings:
            values = unseal(self.sealed_settings)
            self._opened = (self.sealed_settings, self.provider.settings_class.model_validate(values))
        return self._opened[1]

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self.sealed_settings = seal(settings.model_dump(mode="json"))
        self._note(settings)

    def _note(self, settings: Settings) -> None:
        """Keep in the clear what must be known without the key."""


class Channel(WithSettings):
    name = models.CharField(max_length=100, unique=True)
    type = models.CharField(max_length=32, choices=type_choices)
    active = models.BooleanField(default=True, help_text="An inactive channel never sends.")
    pace = models.CharField(max_length=16, choices=Pace, default=Pace.CHECK)
    digest_time = models.TimeField(default=time(8), blank=True, help_text="When a daily digest is sent.")
    digest_timezone = models.CharField(
        "digest time zone", max_length=64, choices=timezone_choices, default="UTC", blank=True
    )
    send_recovery = models.BooleanField(
        "recovery messages", default=False, help_text="Also say when an alert sent here has resolved."
    )
    fallback = models.BooleanField(
        default=False,
        help_text="Hears of Tocsin's own faults, and of failed or missed runs that have no working "
        "destination. An Email channel tells the administrators.",
    )
    mention = models.JSONField(null=True, blank=True)  # a list of `Mentioned`; nullable as `paging` is
    built_in = models.BooleanField(default=False, editable=False)
    # Set if someone who may not manage channels entered its URL. TOCSIN_ALLOWED_NETWORKS then allows nothing.
    public_only = models.BooleanField(null=True, editable=False)
    # A `Paging`, derived from its settings. It is stored so that routing never has to decrypt them.
    # Nullable, or SQLite would rebuild the table to add it, and then reuse the ids of deleted channels.
    paging = models.CharField(max_length=16, null=True, editable=False)  # noqa: DJ001

    objects: ClassVar[ConfiguredChannels] = ConfiguredChannels()
    with_built_in: ClassVar[models.Manager["Channel"]] = models.Manager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        # The check for a unique name does not see the built-in channels, and one may not exist yet.
        namesakes = Channel.with_built_in.filter(built_in=True, name=self.name)
        if not self.built_in and (self.name == INSTALLATION_MAIL or namesakes.exists()):
            raise ValidationError({"name": "A built-in channel with this name already exists."})
        if self.pace == Pace.DIGEST and self.is_pager:
            raise ValidationError({"pace": "A pager gets an event for each alert, so it has no digest."})
        if self.mention and not self.provider.mention_id:
            raise ValidationError(
                {"mention": f"A channel of the type {self.provider.label} cannot mention anyone."}
            )

    @classmethod
    def installation_mail(cls) -> "Channel":
        """The unlisted channel that reaches people through the installation's own mail server."""
        fields = cls.mail_defaults()
        return cls.with_built_in.get_or_create(name=INSTALLATION_MAIL, built_in=True, defaults=fields)[0]

    @staticmethod
    def mail_defaults() -> dict[str, str]:
        return {"type": "email", "pace": Pace.IMMEDIATE, "sealed_settings": seal({})}

    @property
    def provider(self) -> Provider:
        return providers()[self.type]

    @property
    def is_pager(self) -> bool:
        """It keeps an incident open for each of ours, which nothing may delay and only we can close."""
        return bool(self.paging) or self.provider.always_pages

    @property
    def is_personal(self) -> bool:
        """It is built in for one of a person's contact methods."""
        return self.built_in and not self.provider.needs_address

    @property
    def is_phone(self) -> bool:
        """A person's push or SMS. It interrupts like a pager, but neither groups alerts nor reminds."""
        return self.built_in and self.provider.may_page and not self.is_pager

    @property
    def tracks_state(self) -> bool:
        """It must always hear of recovery and, if it `takes_acknowledgements`, of those."""
        return self.is_pager or self.provider.has_threads

    @property
    def takes_acknowledgements(self) -> bool:
        return self.tracks_state and self.paging != Paging.RESOLVES

    def _note(self, settings: Settings) -> None:
        self.paging = self.provider.paging(settings).value or None
