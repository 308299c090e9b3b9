from typing import Any

from django import forms

from alerts.common.environments import EVERY, PRODUCTION, environment_named
from alerts.facts.catalog.environments import other_environments


class EnvironmentField(forms.CharField):
    """A list's filter. Empty stands for production, so that the usual address has no parameter."""

    widget = forms.Select

    def __init__(self) -> None:
        super().__init__(label="Environment", required=False)

    def to_python(self, value: Any) -> str:
        name: str = environment_named(value)
        return "" if name == PRODUCTION else name

    def prepare_value(self, value: Any) -> str:
        return self.to_python(value)


def environment_choices(chosen: str) -> list[tuple[str, str]]:
    """None while production is all there is."""
    others = sorted({*other_environments(), chosen} - {"", EVERY})
    if not (others or chosen):
        return []
    return [("", "Production"), *zip(others, others, strict=True), (EVERY, "All environments")]
