import pytest
from pydantic import ValidationError

from alerts.detection.smart.detectors import DetectorSettings, Sensitivity


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("throughput_alpha", 0),
        ("throughput_alpha", 1),
        ("throughput_sigma", float("nan")),
        ("cooldown_minutes", -1),
        ("stall_minutes", 0),
        ("stall_minutes", float("inf")),
        ("drift_percent", 101),
        ("latency_spike_multiple", 1),
        ("throughput_min_batches", 2.5),
        ("sensitivity", "extreme"),
        ("seasonal_timezone", "Europe/Atlantis"),
        ("stal_minutes", 5),
    ],
)
def test_a_bad_override_is_refused_under_its_name(name, value):
    with pytest.raises(ValidationError) as refusal:
        DetectorSettings().with_overrides({name: value})
    assert [error["loc"] for error in refusal.value.errors()] == [(name,)]


def test_overrides_replace_only_what_they_name():
    everywhere = DetectorSettings(drift_percent=2, stall_minutes=30)
    merged = everywhere.with_overrides({"sensitivity": "high", "cooldown_minutes": 0, "stall_minutes": None})
    assert merged == DetectorSettings(
        drift_percent=2, stall_minutes=30, sensitivity=Sensitivity.HIGH, cooldown_minutes=0
    )


def test_settings_survive_json():
    settings = DetectorSettings(sensitivity="low", seasonal_timezone="Europe/Rome")
    assert DetectorSettings().with_overrides(settings.model_dump(mode="json")) == settings


def test_every_field_has_a_title_of_its_own_and_every_number_a_range():
    assert len({field.title for field in DetectorSettings.model_fields.values()} - {None}) == len(
        DetectorSettings.model_fields
    )
    for field in DetectorSettings.model_json_schema()["properties"].values():
        if field.get("type") in ("number", "integer"):
            assert field.keys() & {"minimum", "exclusiveMinimum"}
            assert field.keys() & {"maximum", "exclusiveMaximum"}
