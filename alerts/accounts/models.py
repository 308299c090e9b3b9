import hashlib
import secrets
from typing import Any, ClassVar

from auditlog.models import LogEntry
from axes.utils import reset as end_lockouts
from django.conf import settings
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.core.exceptions import ValidationError
from django.db import models
from django.utils.crypto import salted_hmac
from django.utils.timezone import now

from alerts.accounts.chat_ids import OBJECT_ID, SNOWFLAKE, chat_id_field
from alerts.accounts.roles import (
    GRANTABLE,
    REPORTING_ROLES,
    ROLE_PERMISSIONS,
    USER_ROLES,
    Permission,
    Role,
    permission_behind,
)
from channels.models import timezone_choices


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(email=(username or "").lower())

    def create_user(self, email: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(email=email, **fields)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(self, email: str, password: str | None = None, **fields: Any) -> "User":
        return self.create_user(email, password, role=Role.ADMIN, **fields)


def aliases_field() -> "models.JSONField[list[str], list[str]]":
    return models.JSONField(
        default=list, blank=True, help_text="Other names that tools report as an owner, such as @ana."
    )


class User(AbstractBaseUser):
    email = models.EmailField(unique=True)
    name = models.CharField(max_length=150, blank=True)
    aliases = aliases_field()
    slack_id = chat_id_field(
        "Slack ID",
        "[UW][A-Z0-9]{2,20}",
        "a member ID, such as U012ABCDEF",
        "The profile's menu in Slack copies it.",
    )
    discord_id = chat_id_field(
        "Discord ID", SNOWFLAKE, "a user ID of 17 to 20 digits", "Developer mode in Discord copies it."
    )
    teams_id = chat_id_field(
        "Microsoft Teams ID",
        rf"{OBJECT_ID}|[A-Za-z0-9'._#-]+@[A-Za-z0-9.-]+",
        "a user principal name or an object ID",
        "The first is the address for signing in to Microsoft 365.",
    )
    google_chat_id = chat_id_field(
        "Google Chat ID", "[0-9]{10,30}", "a numeric user ID", "It is the number in users/NUMBER."
    )
    role = models.CharField(max_length=16, choices=USER_ROLES, default=Role.VIEWER)
    custom_permissions = models.JSONField(
        null=True, blank=True, help_text="When set, these replace the five permissions of the role."
    )
    timezone = models.CharField("time zone", max_length=64, choices=timezone_choices, default="UTC")
    is_active = models.BooleanField("active", default=True)
    # Sessions and password links are signed with it, so a new one ends them all.
    access_salt = models.CharField(max_length=32, blank=True, editable=False)
    # Deactivated for want of a group, which single sign-on undoes when they are in one again.
    refused_by_sso = models.BooleanField(default=False, editable=False)

    objects: ClassVar[UserManager] = UserManager()
    USERNAME_FIELD = EMAIL_FIELD = "email"

    class Meta:
        ordering = ["email"]

    def __str__(self) -> str:
        return self.name or self.email

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.email = self.email.lower()
        if self.is_active:
            self.refused_by_sso = False
        else:  # or reactivating the user would revive their old sessions
            self.end_sessions()
            if kwargs.get("update_fields"):
                kwargs["update_fields"] = {*kwargs["update_fields"], "access_salt"}
        has_new_password = self._password is not None  # type: ignore[attr-defined]
        super().save(*args, **kwargs)
        if has_new_password:
            end_lockouts(username=self.email)

    def clean(self) -> None:
        self.email = self.email.lower()

    @property
    def names(self) -> list[str]:
        return [self.email, *self.aliases]

    def end_sessions(self) -> None:
        """This ends password links too. The caller saves."""
        self.access_salt = secrets.token_hex(16)

    def _get_session_auth_hash(self, secret: str | None = None) -> str:
        of_password: str = super()._get_session_auth_hash(secret)  # type: ignore[misc]
        # Turning passwords off ends the sessions that they opened.
        salt = self.access_salt if settings.PASSWORDS else f"{self.access_salt} without passwords"
        return salted_hmac(salt, of_password, secret, algorithm="sha256").hexdigest() if salt else of_password

    def check_password(self, raw_password: str | None) -> bool:
        return bool(settings.PASSWORDS) and super().check_password(raw_password)

    @property
    def has_password(self) -> bool:
        """Whether a password can sign this user in."""
        return bool(settings.PASSWORDS and self.password) and self.has_usable_password()

    @property
    def permissions(self) -> frozenset[Permission]:
        return self.granted if self.is_active else frozenset()

    @property
    def granted(self) -> frozenset[Permission]:
        of_role = ROLE_PERMISSIONS[self.role]
        if self.custom_permissions is None or self.role == Role.ADMIN:
            return of_role
        return of_role.difference(GRANTABLE).union(p for p in GRANTABLE if p in self.custom_permissions)

    def can(self, permission: Permission) -> bool:
        return permission in self.permissions

    # What Django's admin asks of a user.

    def get_full_name(self) -> str:
        """The sidebar shows it above the address."""
        return self.name or self.email.partition("@")[0]

    @property
    def is_staff(self) -> bool:
        return self.is_active

    @property
    def is_superuser(self) -> bool:
        return self.can(Permission.ADMINISTER)

    def has_perm(self, perm: str, obj: object = None) -> bool:
        return self.can(permission_behind(perm))

    def has_perms(self, perms: list[str], obj: object = None) -> bool:
        return all(self.has_perm(perm) for perm in perms)

    def has_module_perms(self, app_label: str) -> bool:
        return self.is_active


class FormerAddress(models.Model):
    """A deleted user's address. Tools go on naming it as an owner, and it must no longer be mailed."""

    address = models.TextField(unique=True)


class Token(models.Model):
    """An API token. Only its digest is kept."""

    name = models.CharField(max_length=150)
    role = models.CharField(max_length=16, choices=Role, default=Role.REPORTER)
    # Patterns for what it may report on. An empty list is no limit.
    sources = models.JSONField(default=list, blank=True)
    names = models.JSONField(default=list, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True, editable=False)
    first_used_at = models.DateTimeField(null=True, blank=True, editable=False)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if (self.sources or self.names) and self.role not in REPORTING_ROLES:
            raise ValidationError("Only a reporter or a ping token can be limited to sources or names.")

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= now()

    @classmethod
    def reporting_names(cls) -> set[str]:
        """The names of the tokens that can report now."""
        tokens = cls.objects.filter(revoked_at=None).exclude(expires_at__lte=now())
        return {
            name
            for name, role in tokens.values_list("name", "role")
            if Permission.REPORT in ROLE_PERMISSIONS[role]
        }

    @staticmethod
    def digest_of(secret: str) -> str:
        # The secret is random, so a slow hash would add nothing.
        return hashlib.sha256(secret.encode()).hexdigest()

    def generate_secret(self) -> str:
        """Give the token a new secret, which can be shown this once. The caller saves."""
        secret = f"tocsin_{secrets.token_urlsafe(32)}"
        self.digest = self.digest_of(secret)
        return secret

    def can(self, permission: Permission) -> bool:
        return permission in ROLE_PERMISSIONS[self.role]


class AuditEntry(LogEntry):
    class Meta:
        proxy = True
        verbose_name = "audit entry"
        verbose_name_plural = "audit trail"

    def __str__(self) -> str:
        return str(self.object_repr)
