"""The one way in to the detectors, for live running and for replays alike."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from math import inf
from operator import itemgetter

from deliveries.days_off import DaysOff
from deliveries.windows import HolidayWindow

from . import clocks, episodes, latency_pattern, loads, stall, throughput, week
from .measures import judge_sample
from .records import AnomalyType, Band, Judgement, Sample
from .rows import next_band
from .settings import DetectorSettings
from .state import EntityState

# A batch dated further ahead comes from a broken clock, and would make every true batch after it look late.
FURTHEST_AHEAD = timedelta(days=1).total_seconds()
MICROSECOND = 1e-6


class Engine:
    """Judges any number of entities under one set of settings. Methods change the given state in place."""

    def __init__(self, settings: DetectorSettings, days_off: DaysOff | None = None) -> None:
        self.settings = settings
        self.calendar = loads.Calendar(settings.seasonal_timezone, days_off or DaysOff())
        self.holidays = HolidayWindow(self.calendar.days_off, self.calendar.zone)
        switches = {
            AnomalyType.LATENCY_THRESHOLD: settings.latency_threshold_enabled,
            AnomalyType.ROW_COUNT_DRIFT: settings.drift_enabled,
            AnomalyType.STALL: settings.stall_enabled,
            AnomalyType.THROUGHPUT: settings.throughput_enabled or settings.seasonal_enabled,
            AnomalyType.LATENCY_PATTERN: settings.latency_pattern_enabled,
        }
        self._switched_off = [kind for kind, on in switches.items() if not (on and settings.enabled)]
        self._watches_stalls = settings.enabled and settings.stall_enabled

    def judge(
        self, state: EntityState, samples: Iterable[Sample], now: datetime, *, chart: bool = False
    ) -> Judgement:
        """Judge an entity's new batches, given in any order. One without a time happened `now`.

        Gaps between them are not stalls here: a backfill would raise an alert for each, long after its end.
        """
        outcome, clock = Judgement(), now.timestamp()
        self._end_switched_off(state, clock, outcome)
        timed = _in_order(samples, clock)
        if timed:
            clocks.allow_for(state, timed[-1][0], clock)
        for at, sample in timed:
            self._take(state, sample, at, clock, outcome, chart)
        return outcome

    def check(self, state: EntityState, now: datetime, pipeline_start: datetime | None = None) -> Judgement:
        """Judge an entity's silence, and end the episodes of detectors that have been switched off."""
        outcome, clock = Judgement(), now.timestamp()
        self._end_switched_off(state, clock, outcome)
        self._check_stall(state, clock, pipeline_start, outcome)
        return outcome

    def stall_deadline(self, state: EntityState, pipeline_start: datetime | None = None) -> datetime | None:
        """The time after which `check` has work to do, if any. It follows the state and the settings.

        Without `pipeline_start`, the grace runs from the entity's first batch.
        """
        deadline = self._deadline(state, pipeline_start)
        return None if deadline == inf else episodes.moment(deadline)

    def start_in_force(self, state: EntityState, starts: Sequence[datetime]) -> datetime | None:
        """Which of a pipeline's starts, given in order, its grace counts from.

        Only the first after the last batch does: frequent runs would otherwise put a stall off for ever.
        """
        if not starts or "last_batch" not in state:
            return None
        position = bisect_right(starts, clocks.last_heard(state), key=datetime.timestamp)
        before = starts[position - 1] if position else None
        began = before.timestamp() if before else state["first_batch"]
        overdue = stall.deadline(state, self.settings, self.holidays, began)
        restarted = position < len(starts) and starts[position].timestamp() <= overdue
        return starts[position] if restarted else before

    def bands(self, state: EntityState, now: datetime) -> tuple[Band | None, Band | None]:
        """The rows and the latency that the next batch may have."""
        settings, clock = self.settings, now.timestamp()
        rows, latency = next_band(state, settings, self.calendar, clock), None
        if "latency" in state:
            latency = latency_pattern.band(state["latency"], settings, clock)
        return rows, latency

    def accept(self, state: EntityState, at: datetime) -> Judgement:
        """Someone says that the throughput which fired at that time was expected. It ends that episode."""
        outcome, kind = Judgement(), AnomalyType.THROUGHPUT
        episode = state.get("episodes", {}).get(kind)
        is_open = episode is not None and episodes.moment(episode["since"]) <= at
        if "week" in state:
            week.accept(state["week"], self.settings, self.calendar, at)
        if "throughput" in state:
            throughput.accept(state["throughput"], at.timestamp(), state.get("rows_at", 0))
        if is_open:
            episodes.end(state, kind, max(state.get("rows_at", 0), at.timestamp()), outcome)
        return outcome

    def replay(
        self,
        samples: Iterable[Sample],
        *,
        until: datetime | None = None,
        starts: Sequence[datetime] = (),
        chart: bool = False,
    ) -> Judgement:
        """What a new entity would have met, had each batch arrived on time, up to the last or to `until`."""
        state: EntityState = {"episodes": {}}
        outcome = Judgement()
        end = until.timestamp() if until else inf
        shortest_stall = self.settings.stall_minutes * 60
        for at, sample in _in_order((sample for sample in samples if sample.at), end):
            if at > end:
                break
            if at - state.get("last_batch", at) > shortest_stall:
                self._check_stall(state, at, self.start_in_force(state, starts), outcome)
            self._take(state, sample, at, at, outcome, chart)
        if until:
            self._check_stall(state, end, self.start_in_force(state, starts), outcome)
        return outcome

    def _take(
        self, state: EntityState, sample: Sample, at: float, clock: float, outcome: Judgement, chart: bool
    ) -> None:
        arrived = at if at < clock else clock
        if arrived > state.get("last_batch", -inf):
            state.setdefault("first_batch", arrived)
            stall.note_pause(state, self.holidays, state.get("last_batch", arrived), arrived)
            state["last_batch"] = arrived
            # A batch that is itself overdue shows no flow: ending the stall would only start the next one.
            if state["episodes"] and clock <= stall.deadline(state, self.settings, self.holidays, -inf):
                episodes.record_calm(state, AnomalyType.STALL, arrived, outcome)
        if self.settings.enabled:
            judge_sample(state, self.settings, self.calendar, sample, at, outcome, chart)

    def _deadline(self, state: EntityState, pipeline_start: datetime | None) -> float:
        if not self._watches_stalls or "last_batch" not in state:
            return inf
        start = pipeline_start.timestamp() if pipeline_start else state["first_batch"]
        deadline = stall.deadline(state, self.settings, self.holidays, start)
        if episode := state["episodes"].get(AnomalyType.STALL):
            cooldown_end = episodes.cooldown_end(state, self.settings, AnomalyType.STALL, "critical")
            return inf if episode["told"] else max(deadline, cooldown_end)
        return deadline

    def _check_stall(
        self, state: EntityState, clock: float, pipeline_start: datetime | None, outcome: Judgement
    ) -> None:
        # Twice at most: when the stall begins, and when a cooldown that held it back ends. It is dated by its
        # deadline, not by the check, so that live running and a replay agree.
        while (deadline := self._deadline(state, pipeline_start)) < clock:
            breach = stall.breach(state, self.settings, self.holidays, deadline)
            episodes.record_breach(state, self.settings, AnomalyType.STALL, breach, deadline, outcome)

    def _end_switched_off(self, state: EntityState, clock: float, outcome: Judgement) -> None:
        open_episodes = state.setdefault("episodes", {})
        for kind in self._switched_off:
            if kind in open_episodes:
                episodes.end(state, kind, clock, outcome)
            # A baseline that misses batches goes stale, and would fire as soon as it was used again.
            if kind is AnomalyType.THROUGHPUT:
                state.pop("chart", None)
                state.pop("throughput", None)
                state.pop("week", None)
                state.pop("shapes", None)
            elif kind is AnomalyType.LATENCY_PATTERN:
                state.pop("latency", None)


def _in_order(samples: Iterable[Sample], clock: float) -> list[tuple[float, Sample]]:
    timed = []
    for position, sample in enumerate(samples):
        at = sample.at.timestamp() if sample.at else clock + position * MICROSECOND
        if at <= clock + FURTHEST_AHEAD:
            timed.append((at, sample))
    timed.sort(key=itemgetter(0))
    return timed
