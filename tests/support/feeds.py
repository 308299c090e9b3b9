import random
from datetime import UTC, datetime, timedelta

from alerts.detection.smart.detectors import DetectorSettings, Engine, Sample

START = datetime(2027, 1, 4, tzinfo=UTC)  # a Monday


def minute(count):
    return START + timedelta(minutes=count)


def minutes_of(events):
    return [(event.at - START) / timedelta(minutes=1) for event in events]


def feed(values, measure="rows", every=1):
    return [Sample(minute(index * every), **{measure: value}) for index, value in enumerate(values)]


def noise(count, level=1000, share=0.03, seed=1):
    source = random.Random(seed)
    return [max(source.gauss(level, level * share), 0) for _ in range(count)]


def engine(**settings):
    return Engine(DetectorSettings(**settings))


def replay(samples, **settings):
    return engine(**{"stall_enabled": False, **settings}).replay(samples, chart=True)
