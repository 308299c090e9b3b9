from datetime import timedelta

import pytest

from alerts.detection.expectations.models import Expectation, Terms
from alerts.detection.smart.models import SmartSettings
from config.file.applying import apply
from config.file.exporting import export
from config.file.problems import ConfigurationError

pytestmark = pytest.mark.django_db

FILE = """
smart_alerts: {sensitivity: High, stall_minutes: 7.5, seasonal_timezone: europe/rome, cooldown_minutes: 15}
workflows:
  - name: orders_cdc
    schedule: every 90 minutes
    timezone: Europe/Rome
    longest_duration: 2 hours
    smart_alerts: {drift_percent: 5, stall_enabled: false, monitored_entities: [4711, "orders_*"]}
"""


def applied(text, **options):
    changes = apply(text.encode(), {}, **options).changes
    return [detail for details in changes.values() for detail in details]


def test_the_keys_are_stored_once_and_exported_as_they_apply():
    assert "sensitivity: (none) -> high" in applied(FILE)
    assert Expectation.objects.get().terms == Terms(
        "every 90 minutes", "Europe/Rome", longest=timedelta(hours=2)
    )
    assert list(SmartSettings.objects.order_by("id").values_list("overrides", "entities")) == [
        ({"sensitivity": "high", "stall_minutes": 7.5, "seasonal_timezone": "Europe/Rome"}, []),
        ({"drift_percent": 5, "stall_enabled": False}, ["4711", "orders_*"]),
    ]
    exported = export()
    assert applied(FILE) == applied(exported, prune=True) == []
    applied("smart_alerts: {}\nworkflows: []", prune=True)
    assert (Expectation.objects.count(), SmartSettings.objects.count()) == (0, 0)
    applied(exported)
    assert export() == exported


def test_a_key_left_out_stays_unless_pruned():
    applied(FILE)
    assert applied("workflows: [{name: orders_cdc, paused: true}]") == ["paused: false -> true"]
    pruned = applied("workflows: [{name: orders_cdc, schedule: every 90 minutes}]", prune=True)
    assert {"longest_duration: 2h -> (none)", "smart_alerts.drift_percent: 5 -> (none)"} <= set(pruned)
    assert Expectation.objects.get().terms == Terms("every 90 minutes")


@pytest.mark.parametrize(
    ("key", "complaint"),
    [
        ("schedule: 61 2 * * *", "schedule: Bad minute"),
        ("grace: 15", "grace: Give a number and a unit"),
        ("longest_duration: 0s", "longest_duration: This must be over zero"),
        ("smart_alerts: {throughput_alpha: 1}", "throughput_alpha: Input should be less than 1"),
        ("smart_alerts: {drift_percent: nan}", "drift_percent: "),
        ("smart_alerts: {stall_minute: 1}", 'Did you mean "stall_minutes"'),
    ],
)
def test_a_bad_value_is_refused_with_its_line(key, complaint):
    with pytest.raises(ConfigurationError, match=f"^line 3: .*{complaint}"):
        applied(f"workflows:\n  - name: a\n    {key}")
