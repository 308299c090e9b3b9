"""The encryption keys, and the fields that they seal: every one whose name starts with `sealed_`."""

from collections.abc import Iterator

from cryptography.fernet import InvalidToken
from django.apps import apps
from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.db.models import Model

from alerts.system.models import KeyCheck
from channels.encryption import seal, unseal
from deliveries.db.sql import insert_rows, writing


def sealed_fields() -> Iterator[tuple[type[Model], str]]:
    for model in apps.get_models():
        for field in model._meta.local_concrete_fields:
            if field.name.startswith("sealed_"):
                yield model, field.name


def key_place() -> str:
    return str(settings.ENCRYPTION_KEY_FILE or "TOCSIN_ENCRYPTION_KEYS")


def opens(sealed: str) -> bool:
    try:
        unseal(sealed)
    except InvalidToken:
        return False
    return True


def wrong_key(what: str, if_lost: str) -> CommandError:
    return CommandError(
        f"Wrong encryption key: none in {key_place()} opens the secrets in {what}. Put the right key "
        f"there: the installation's TOCSIN_ENCRYPTION_KEYS, or its data folder's encryption.key. If it is "
        f"lost, run `{if_lost}` and enter the settings of channels and sources again."
    )


def stored_sample() -> str | None:
    if KeyCheck._meta.db_table not in connection.introspection.table_names():
        return None
    return KeyCheck.objects.values_list("sealed_sample", flat=True).first()


def refuse_wrong_key() -> None:
    if (sample := stored_sample()) and not opens(sample):
        raise wrong_key("this database", "tocsin rotate_key --lost-key")


def claim_key() -> None:
    """The first process to start decides the key, unless secrets are stored already."""
    if not stored_sample():
        secrets = (
            model._base_manager.values_list(name, flat=True).first() for model, name in sealed_fields()
        )
        sample = next(filter(None, secrets), None) or seal("")
        with writing():
            insert_rows(KeyCheck, ["id", "sealed_sample"], [(1, sample)])
    refuse_wrong_key()


def reseal() -> tuple[int, list[str]]:
    """Seal everything with the first key. Returns how many rows that was, and those that no key opens."""
    count, unopened = 0, []
    with writing():
        KeyCheck.objects.all().delete()
        for model, name in sealed_fields():
            for row in model._base_manager.select_for_update().exclude(**{name: ""}):
                if opens(sealed := getattr(row, name)):
                    count += model._base_manager.filter(pk=row.pk).update(**{name: seal(unseal(sealed))})
                else:
                    unopened.append(f'{model._meta.verbose_name} "{row}"')
        KeyCheck.objects.create(pk=1, sealed_sample=seal(""))
    return count, unopened
