from collections.abc import Iterator, Sequence
from typing import Any

from alerts.detection.smart.configure import save_settings
from alerts.detection.smart.policy import GLOBAL, stored_choices
from config.file.section import Section
from config.file.session import Session, differences
from config.file.smart_keys import SmartKeys, choices_in, keys_of


class SmartAlerts(Section[SmartKeys]):
    """The global settings of the detectors. A key left out has its built-in value."""

    key = "smart_alerts"
    noun = "settings"
    entry = SmartKeys
    single = True

    def apply(self, entries: Sequence[SmartKeys], session: Session) -> None:
        """This leaves nothing that the file does not say, and so nothing to prune."""
        for entry in entries:
            for before, after in save_settings({GLOBAL: choices_in(entry)}).values():
                session.changed(self.noun, self.key, differences(keys_of(before), keys_of(after)))

    def export(self) -> Iterator[dict[str, Any]]:
        yield keys_of(stored_choices(())[GLOBAL])
