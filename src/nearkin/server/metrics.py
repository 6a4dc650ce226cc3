"""What the service tells Prometheus. With several workers, each answers for all of them."""

import os
from collections import Counter as Tally
from collections.abc import Iterator
from functools import cache

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from nearkin.live import Recommender

FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # The library's own, which it reads when imported.

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)
_FALLBACKS = ("fallback", "popular", "unknown_user", "unknown_item")
# Each gauge with its help, and how the workers' values combine.
_GAUGES = {
    "model_version": ("Writes that the model holds.", "livemin"),
    "pending_writes": ("Writes that it does not hold yet.", "livemax"),
    "refresh_lag_seconds": ("Age of the oldest such write.", "livemax"),
    "refresh_seconds": ("Duration of the last refresh.", "livemax"),
    "refresh_failing": ("1 if the last refresh failed.", "livemax"),
    "writes_failing": ("1 while the disk is full or the database is away.", "livemax"),
    "memory_bytes": ("Resident memory.", "livesum"),
    "workers": ("Processes that answer.", "livesum"),
}
_COUNTERS = {"refreshes": "Models swapped in.", "refresh_failures": "Refreshes that failed."}


class Metrics(Collector):
    def __init__(self, served: Recommender) -> None:
        self._served, self._process = served, psutil.Process()
        self._own = own = CollectorRegistry()
        self._all: Collector = own
        if FOLDER_VARIABLE in os.environ:
            self._all = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        else:
            ProcessCollector(registry=own)
        self._gauges = {
            name: Gauge(f"nearkin_{name}", text, registry=own, multiprocess_mode=mode)  # type: ignore[arg-type]
            for name, (text, mode) in _GAUGES.items()
        }
        self._counters = {
            name: Counter(f"nearkin_{name}", text, registry=own) for name, text in _COUNTERS.items()
        }
        self._counted = dict.fromkeys(_COUNTERS, 0)
        text, labels = "Listed items and predictions.", ["source"]
        self._answers = cache(Counter("nearkin_answers", text, labels, registry=own).labels)
        text, labels = "Time to answer a request.", ["method", "route", "status"]
        latency = Histogram("nearkin_request_seconds", text, labels, buckets=_BUCKETS, registry=own)
        self._latency = cache(latency.labels)

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._latency(method, route, status).observe(seconds)

    def count_sources(self, sources: list[str]) -> None:
        for source in set(sources):
            self._answers(source).inc(sources.count(source))

    def update(self) -> None:
        """Note this worker's state, where the others can read it. Only the event loop calls it."""
        status = self._served.status()
        values = {
            "model_version": status.version,
            "pending_writes": status.pending_writes,
            "refresh_lag_seconds": status.lag_seconds,
            "refresh_seconds": status.refresh_seconds,
            "refresh_failing": status.refresh_error is not None,
            "writes_failing": bool(status.write_error or status.database_error),
            "memory_bytes": self._process.memory_info().rss,
            "workers": 1,
        }
        for name, value in values.items():
            self._gauges[name].set(value)
        for name, counter in self._counters.items():
            counter.inc(getattr(status, name) - self._counted[name])
            self._counted[name] = getattr(status, name)

    def sources(self) -> Tally[str]:
        """The items listed and ratings predicted since the start, by their source."""
        samples = (sample for family in self._all.collect() for sample in family.samples)
        totals = (each for each in samples if each.name == "nearkin_answers_total")
        return Tally({each.labels["source"]: int(each.value) for each in totals})

    def collect(self) -> Iterator[Metric]:
        yield from self._all.collect()
        text = "Share of answers since the start that are not personal."
        yield GaugeMetricFamily("nearkin_fallback_share", text, fallback_share(self.sources()))


def fallback_share(sources: Tally[str]) -> float:
    return sum(sources[name] for name in _FALLBACKS) / max(sources.total(), 1)
