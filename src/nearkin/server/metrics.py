"""What the service tells Prometheus."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from nearkin.server.source import Source

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 1, 5)
_METHODS = {"GET", "POST", "PUT", "DELETE"}
_FALLBACKS = ("fallback", "popular", "unknown_user", "unknown_item")


class Metrics(Collector):
    def __init__(self, source: Source) -> None:
        self._source = source
        self.sources: Counter[str] = Counter()  # Listed items and predictions, by their source.
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._latency = Histogram(
            "nearkin_request_seconds",
            "Time to answer a request.",
            ("method", "route", "status"),
            buckets=_BUCKETS,
            registry=self.registry,
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        method = method if method in _METHODS else "other"
        self._latency.labels(method, route, status).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        status, sources = self._source.status(), self.sources.copy()
        share = sum(sources[name] for name in _FALLBACKS) / max(sources.total(), 1)
        gauges = {
            "model_version": ("Writes that the model holds.", status.version),
            "pending_writes": ("Writes that it does not hold yet.", status.pending_writes),
            "refresh_lag_seconds": ("Age of the oldest such write.", status.lag_seconds),
            "refresh_seconds": ("Duration of the last refresh.", status.refresh_seconds),
            "refresh_failing": ("1 if the last refresh failed.", status.refresh_error is not None),
            "fallback_share": ("Share of answers since the start with no neighbor behind.", share),
        }
        for name, (text, value) in gauges.items():
            yield GaugeMetricFamily(f"nearkin_{name}", text, value)
        yield CounterMetricFamily("nearkin_refreshes", "Models swapped in.", status.refreshes)
        yield CounterMetricFamily(
            "nearkin_refresh_failures", "Refreshes that failed.", status.refresh_failures
        )
        answers = CounterMetricFamily(
            "nearkin_answers", "Listed items and predictions.", labels=["source"]
        )
        for name, count in sources.items():
            answers.add_metric([name], count)
        yield answers
