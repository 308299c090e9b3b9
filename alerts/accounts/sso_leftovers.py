"""Single sign-on's table stays when it is switched off, though Django then knows nothing of it."""

from typing import Any

from django.conf import settings
from django.db import connection
from django.db.models.signals import pre_delete
from django.dispatch import receiver

from alerts.accounts.models import User

_IDENTITIES = "socialaccount_socialaccount"


@receiver(pre_delete, sender=User)
def _delete_identities(instance: User, **_: Any) -> None:
    if not settings.SSO and _IDENTITIES in connection.introspection.table_names():
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {_IDENTITIES} WHERE user_id = %s", [instance.pk])
