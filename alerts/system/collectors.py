"""Every source of metrics. Each reads the database at scrape time, so any process gives the same answer."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime

from django.utils import timezone
from prometheus_client import Metric
from prometheus_client.registry import Collector

from alerts.detection.expectations.gauges import expectation_gauges
from alerts.detection.smart.gauges import entity_gauges, threshold_gauges
from alerts.system.metrics import message_counters, system_gauges

COLLECTORS: list[Callable[[datetime], Iterable[Metric]]] = [
    system_gauges,
    message_counters,
    threshold_gauges,
    entity_gauges,
    expectation_gauges,
]


class Everything(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        for collector in COLLECTORS:
            yield from collector(now)
