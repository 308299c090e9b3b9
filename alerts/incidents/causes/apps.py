from typing import Any

from django.apps import AppConfig
from django.db.models.signals import m2m_changed


class CausesConfig(AppConfig):
    name = "alerts.incidents.causes"

    def ready(self) -> None:
        from alerts.facts.catalog.models import Asset, lineage_changed

        m2m_changed.connect(_lineage_edited, sender=Asset.upstream.through)
        lineage_changed.connect(_lineage_edited)


def _lineage_edited(action: str = "post_add", **_: Any) -> None:
    from alerts.incidents.causes.models import note_change

    if action.startswith("post_"):
        note_change()
