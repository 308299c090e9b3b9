from collections.abc import Iterable, Iterator, Mapping, Sequence

from prometheus_client.core import GaugeMetricFamily

Reading = tuple[Sequence[str], Mapping[str, float | None]]  # label values, and a value for each gauge


def gauges(
    prefix: str, meanings: Mapping[str, str], labels: Sequence[str], readings: Iterable[Reading]
) -> Iterator[GaugeMetricFamily]:
    """A gauge for each name in `meanings`. A value of None gives no sample."""
    families = {
        name: GaugeMetricFamily(f"{prefix}_{name}", text, labels=labels) for name, text in meanings.items()
    }
    for label_values, values in readings:
        for name, value in values.items():
            if value is not None:
                families[name].add_metric(label_values, value)
    yield from families.values()
