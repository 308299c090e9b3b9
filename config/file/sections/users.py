from collections.abc import Iterator, Sequence
from functools import partial
from typing import Annotated, Any

from django.db.models import QuerySet

from alerts.accounts.administrators import able_administrators, is_last_administrator
from alerts.accounts.chat_ids import USER_IDS
from alerts.accounts.models import User
from alerts.accounts.roles import GRANTABLE, USER_ROLES, Role
from alerts.routing.contacts.editing import follow_users
from alerts.routing.people.warnings import picked_for, uses_of
from alerts.routing.rotations.configure import note_comings_and_goings
from config.file.draft import Draft
from config.file.entry import Entry
from config.file.named import NamedSection
from config.file.referents import USERS
from config.file.sections.contact_methods import MethodEntry, apply_methods, methods_of
from config.file.sections.quiet_hours import choose_quiet_hours, part_with_quiet_hours, quiet_hours_of
from config.file.session import Session
from config.file.together import CheckedRow
from config.file.values import Address, Line, Many, Names, OneOf, ReportedNames, Zone
from config.file.variables import VariableNames

UserRole = Annotated[str, OneOf("role", lambda: USER_ROLES)]
Grant = Annotated[str, OneOf("permission", lambda: [(p.value, p.label) for p in GRANTABLE])]


class UserEntry(Entry):
    email: Address
    name: Line = ""
    """Left out, it stays as the person set it."""
    aliases: ReportedNames = []
    """Other names that tools report as an owner. Left out, they stay as they are."""
    slack_id: Line = ""
    """For mentions: a member ID, such as U012ABCDEF. Left out, each id stays as the person set it."""
    discord_id: Line = ""
    """For mentions: a user ID."""
    teams_id: Line = ""
    """For mentions: a user principal name or an Entra object ID."""
    google_chat_id: Line = ""
    """For mentions: a numeric user ID."""
    role: UserRole = Role.VIEWER.value
    permissions: Many[Grant] | None = None
    """These replace the five permissions of the role."""
    active: bool = True
    timezone: Zone = "UTC"
    """Left out, it stays as the person set it."""
    quiet_hours: Names = []
    """Names from the quiet_hours section. Left out, they stay as the person set them."""
    contact_methods: Many[MethodEntry] = []
    """How they are reached; with none, by email. Left out, the methods stay as the person chose them."""


class Users(NamedSection[UserEntry, User]):
    """People who sign in and receive email. The file holds no passwords."""

    key = "users"
    noun = "user"
    entry = UserEntry
    model = User
    referent = USERS
    named_by = "email"
    keys = {"is_active": "active", "custom_permissions": "permissions"}

    def name_in(self, given: str) -> str:
        return given.strip().lower()

    def rows(self) -> QuerySet[User]:
        return User.objects.prefetch_related(
            "quiet_hours", "contact_methods__bot", "contact_methods__channel"
        )

    def draft(self, entries: Sequence[UserEntry], draft: Draft) -> None:
        super().draft(entries, draft)
        for entry in entries:
            draft.foresee(USERS, entry.email).is_active = entry.active

    def apply(self, entries: Sequence[UserEntry], session: Session) -> None:
        before = set(able_administrators().values_list("email", flat=True))
        super().apply(entries, session)
        if before and not able_administrators().exists():
            last = next(entry for entry in entries if entry.email in before)
            advice = "This is the last administrator who can sign in. Keep them active, with `role: admin`."
            session.refuse(last, ("role",), advice)

    def plain_values(self, entry: UserEntry) -> dict[str, Any]:
        rights = {
            "role": entry.role,
            "is_active": entry.active,
            "custom_permissions": _in_order(entry.permissions),
        }
        return rights | entry.given("name", "aliases", "timezone", *USER_IDS)

    def new_rows(self, entries: Sequence[UserEntry], draft: Draft) -> list[tuple[UserEntry, User]]:
        new = super().new_rows(entries, draft)
        for _, user in new:
            user.set_unusable_password()
        return new

    def insert(self, new: Sequence[CheckedRow], session: Session) -> None:
        note_comings_and_goings(User.objects.bulk_create(one.row for one in new))

    def updated(self, changed: Sequence[CheckedRow], session: Session) -> None:
        note_comings_and_goings(one.row for one in changed)
        follow_users([one.row for one in changed if "slack_id" in one.audited])

    def is_whole(self, entry: UserEntry) -> bool:
        return not (entry.quiet_hours or entry.contact_methods)

    def apply_entry(self, entry: UserEntry, row: User, session: Session) -> None:
        if row.pk is None:
            row.set_unusable_password()
        row.custom_permissions = _in_order(row.custom_permissions)
        # Deactivating also ends sessions and calendar feeds, which takes a save of its own.
        save = self.save_later if row.pk and row.is_active == entry.active else self.save
        is_sound = save(entry, row, self.plain_values(entry), session)
        if entry.given("quiet_hours"):
            session.changed(self.noun, row.email, choose_quiet_hours(entry, row, entry.quiet_hours, session))
        if is_sound and entry.given("contact_methods"):
            session.changed(self.noun, row.email, apply_methods(entry, row, entry.contact_methods, session))

    def delete(self, row: User, session: Session) -> None:
        others = User.objects.filter(role=Role.ADMIN, is_active=True).exclude(pk=row.pk)
        if row.is_superuser and (is_last_administrator(row) or not others.exists()):
            session.note(f"Kept {row.email}, the last administrator{' who can sign in' if others else ''}.")
        else:
            session.remarks.append(partial(_on_leaver, row, session))
            part_with_quiet_hours(row, session)
            super().delete(row, session)

    def export(self) -> Iterator[dict[str, Any]]:
        variables = VariableNames()
        for user in self.stored().values():
            granted, hours = _in_order(user.custom_permissions), quiet_hours_of(user)
            yield self.written(
                user,
                permissions=granted,
                active=user.is_active,
                quiet_hours=hours,
                contact_methods=methods_of(user, variables),
            )


def _on_leaver(user: User, session: Session) -> Iterator[str]:
    if uses := uses_of(user, session.named_in_assets):
        yield f"Warning: {user.email} is still named in {uses}, and hears nothing by that."
    if picked := picked_for(user):
        yield f"Warning: {user.email} goes on getting the mail of {picked} until unticked."


def _in_order(permissions: list[str] | None) -> list[str] | None:
    return None if permissions is None else [p.value for p in GRANTABLE if p in permissions]
