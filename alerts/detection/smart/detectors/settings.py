"""Every setting of the detectors, with the titles and ranges that forms and files are built from."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Annotated, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field

WEEK_IN_MINUTES = 7 * 24 * 60

Minutes = Annotated[float, Field(gt=0, le=WEEK_IN_MINUTES)]
MinutesOrZero = Annotated[float, Field(ge=0, le=WEEK_IN_MINUTES)]
Multiple = Annotated[float, Field(gt=1, le=1000)]


class Sensitivity(StrEnum):
    LOW = "low"
    NORMAL = "normal"
    HIGH = "high"


class DetectorSettings(BaseModel):
    """No rule spans two fields, so a change to a global value can never invalidate a pipeline's override."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    enabled: bool = Field(default=True, title="Smart alerts")
    sensitivity: Sensitivity = Field(
        default=Sensitivity.NORMAL,
        title="Sensitivity",
        description="High fires on every breach. Normal also learns which swings are usual for the entity. "
        "Low allows half as much again as normal.",
    )
    cooldown_minutes: MinutesOrZero = Field(
        default=15,
        title="Cooldown (minutes)",
        description="The least time between two alerts of one type and direction for one entity.",
    )

    latency_threshold_enabled: bool = Field(default=True, title="Latency threshold")
    latency_threshold_minutes: Minutes = Field(default=10, title="Warn when latency is over (minutes)")
    latency_critical_multiple: Multiple = Field(default=3, title="Critical at (times the threshold)")

    drift_enabled: bool = Field(default=True, title="Row count drift")
    drift_percent: float = Field(default=5, ge=0, le=100, title="Source and target may differ by (%)")

    stall_enabled: bool = Field(default=True, title="Stall")
    stall_minutes: Minutes = Field(default=5, title="Stalled after no batch for (minutes)")
    stall_grace_minutes: MinutesOrZero = Field(default=10, title="Grace after the pipeline starts (minutes)")

    throughput_enabled: bool = Field(default=True, title="Throughput")
    throughput_alpha: float = Field(
        default=0.3,
        gt=0,
        lt=1,
        title="Smoothing (alpha)",
        description="The weight of the newest batch in the moving average.",
    )
    throughput_sigma: float = Field(default=3, ge=0.5, le=100, title="Control limit (sigma)")
    throughput_min_batches: int = Field(default=20, ge=2, le=10_000, title="Batches before it starts")

    latency_pattern_enabled: bool = Field(default=True, title="Latency pattern")
    latency_spike_multiple: Multiple = Field(default=3, title="Spike over (times the baseline)")
    latency_sustained_multiple: Multiple = Field(default=2, title="Sustained rise over (times the baseline)")
    latency_window_minutes: Minutes = Field(default=10, title="Sustained for (minutes)")
    latency_min_batches: int = Field(default=5, ge=1, le=10_000, title="Batches in the first baseline")

    seasonal_enabled: bool = Field(default=False, title="Seasonal throughput")
    seasonal_min_days: int = Field(default=2, ge=2, le=14, title="History before it starts (days)")
    seasonal_z_score: float = Field(default=3.5, ge=0.5, le=100, title="Modified Z-score over")
    seasonal_timezone: ZoneInfo = Field(
        default=ZoneInfo("UTC"),
        title="Time zone",
        description="The clock that the daily pattern follows.",
    )

    def with_overrides(self, overrides: Mapping[str, object]) -> Self:
        """These settings with a pipeline's own values on top. None inherits, like an absent name."""
        chosen = {name: value for name, value in overrides.items() if value is not None}
        return self.model_validate({**dict(self), **chosen})

    def throughput_only(self) -> Self:
        """For a bare series of values, whose gaps say nothing about a pipeline."""
        others = ("latency_threshold", "drift", "stall", "latency_pattern")
        return self.with_overrides({f"{detector}_enabled": False for detector in others})


DEFAULTS = DetectorSettings()
