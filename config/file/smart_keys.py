"""The smart-alert keys, which are the same at the top of the file and on a workflow."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field

from alerts.detection.smart.detectors import DetectorSettings, Sensitivity
from alerts.detection.smart.policy import MOST_LISTED, Choices
from config.file.entry import Entry, combined
from config.file.values import Names, OneOf, Zone

_SETTINGS = DetectorSettings.model_fields
_WORDS: dict[str, Any] = {
    "sensitivity": Annotated[str, OneOf("sensitivity", lambda: [(s.value, s.value) for s in Sensitivity])],
    "seasonal_timezone": Zone,
}


class _Entities(Entry):
    monitored_entities: Annotated[Names, Field(max_length=MOST_LISTED)] = []
    """Ids, names or patterns such as orders_*. Without a list, all are monitored."""


def _key(name: str) -> tuple[Any, Any]:
    setting = _SETTINGS[name]
    kind = _WORDS.get(name) or setting.rebuild_annotation()
    if setting.annotation is float:
        kind = Annotated[kind, Field(allow_inf_nan=False)]
    return kind | None, Field(None, description=". ".join(filter(None, [setting.title, setting.description])))


if TYPE_CHECKING:
    SmartKeys = _Entities
else:
    SmartKeys = combined("SmartKeys", _Entities, **{name: _key(name) for name in _SETTINGS})


def choices_in(entry: SmartKeys | None) -> Choices:
    return Choices(entry.given(*_SETTINGS), entry.monitored_entities) if entry else Choices()


def keys_of(choices: Choices) -> dict[str, Any]:
    overrides = {name: choices.overrides[name] for name in _SETTINGS if name in choices.overrides}
    return overrides | ({"monitored_entities": list(choices.entities)} if choices.entities else {})
