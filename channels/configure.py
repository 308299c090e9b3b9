"""The one way to give a channel or a source its settings, for the admin and the configuration file alike."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from cryptography.fernet import InvalidToken
from pydantic import ValidationError

from channels.models import WithSettings
from channels.network.addresses import check_host
from channels.network.errors import RefusedAddressError
from channels.provider import Settings

_PYDANTIC_WORDING = {
    "missing": "This setting is required.",
    "extra_forbidden": "This type has no such setting.",
}


class SettingsError(ValueError):
    """`problems` maps a setting's name, or "" for them all, to a sentence that quotes no secret."""

    def __init__(self, problems: dict[str, str]) -> None:
        super().__init__(" ".join(f"{name}: {text}" if name else text for name, text in problems.items()))
        self.problems = problems


@dataclass(frozen=True, slots=True)
class SettingsChange:
    changed: list[str]  # names only, so it may go in the audit trail
    generated: dict[str, str]  # new secrets that the user must be shown, this once


def stored_settings(owner: WithSettings) -> Settings | None:
    """Nothing for a new row, and for one sealed with a lost key, so that it can be set up afresh."""
    try:
        return owner.settings
    except (InvalidToken, ValidationError):
        return None


def configure(
    owner: WithSettings, given: Mapping[str, Any], *, renew: Collection[str] = ()
) -> SettingsChange:
    """Validate settings and put them on their owner, without saving it. Raises `SettingsError`.

    A secret given as "" or None keeps its stored value. A setting left out returns to its default, except
    a generated secret, which stays until it is replaced or named in `renew`.
    """
    settings_class = owner.provider.settings_class
    before = stored_settings(owner)
    stored = before.model_dump() if before else {}

    blank = {name for name, value in given.items() if value in ("", None)} & set(settings_class.model_fields)
    values = {name: value for name, value in given.items() if name not in blank}
    keepable = (blank & set(settings_class.secret_fields())) | (settings_class.generated_fields - set(renew))
    kept = {name: stored[name] for name in keepable - set(values) if stored.get(name)}

    after = _validate(settings_class, values | kept)
    _check_target(before, after, reused_secrets=set(kept) - settings_class.generated_fields)

    changed = [name for name, value in after.model_dump().items() if value != stored.get(name)]
    if changed:
        if problems := after.problems():
            raise SettingsError(problems)
        owner.settings = after
    generated = settings_class.generated_fields - set(values) - set(kept)
    return SettingsChange(changed, {name: getattr(after, name) for name in generated})


def _validate(settings_class: type[Settings], values: dict[str, Any]) -> Settings:
    try:
        return settings_class.model_validate(values)
    except ValidationError as invalid:
        problems = {
            str(error["loc"][0]) if error["loc"] else "": _PYDANTIC_WORDING.get(error["type"])
            or error["msg"].removeprefix("Value error, ").rstrip(".") + "."
            for error in invalid.errors()
        }
        raise SettingsError(problems) from None


def _check_target(before: Settings | None, after: Settings, reused_secrets: set[str]) -> None:
    old, new = before.target if before else None, after.target
    # A target that has not changed may stay, or its channel could not even be switched off.
    if new is None or new == old:
        return
    try:
        check_host(new.host, encrypted=new.encrypted)
    except RefusedAddressError as refusal:
        raise SettingsError({new.field: f"{refusal}."}) from None
    # Otherwise, pointing a channel at a server of one's own would be a way to read its secrets.
    if reused_secrets and old and old.host != new.host:
        raise SettingsError(dict.fromkeys(reused_secrets, "Enter this again, since the host has changed."))
