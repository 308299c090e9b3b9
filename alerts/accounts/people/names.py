"""How the names of people and teams are spelt."""

from email.utils import parseaddr

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

_LONGEST_ADDRESS = 254


def is_address(text: str) -> bool:
    try:
        validate_email(text)
    except ValidationError:
        return False
    return len(text) <= _LONGEST_ADDRESS


def name_key(name: str) -> str:
    """The same for every spelling of a name: any letter case, `Ana <ana@example.com>`, `@ana` and `ana`."""
    name = name.removeprefix("@") or name
    return (parseaddr(name)[1] or name).lower() if "@" in name else name.casefold()
