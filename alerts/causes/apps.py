from typing import Any

from django.apps import AppConfig
from django.db.models.signals import m2m_changed


class CausesConfig(AppConfig):
    name = "alerts.causes"

    def ready(self) -> None:
        from alerts.catalog.models import Asset

        m2m_changed.connect(_lineage_edited, sender=Asset.upstream.through)


def _lineage_edited(action: str, **_: Any) -> None:
    from alerts.causes.models import note_change

    if action.startswith("post_"):
        note_change()
