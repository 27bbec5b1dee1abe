"""Prometheus metrics.

Requests are counted in files that one machine's API processes share. Jobs are counted in storage,
so workers need no port, and every API replica reports the same figures for them.
"""

from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from pellucid.jobs.kinds import KINDS
from pellucid.jobs.queue import Queue
from pellucid.schemas.errors import UnavailableError
from pellucid.storage.jobs import DURATION_BOUNDS
from pellucid.storage.store import Store

_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_METHODS = frozenset(["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])

_requests = Counter("pellucid_requests", "Requests answered.", ["method", "route", "status"])
_latency = Histogram(
    "pellucid_request_seconds", "Time to answer a request.", ["method", "route"], buckets=_BOUNDS
)
_lookups = Counter("pellucid_model_cache_lookups", "Uses of the model cache.", ["outcome"])

rows_explained = Counter("pellucid_rows_explained", "Rows explained synchronously.")
cache_hits, cache_misses = _lookups.labels("hit"), _lookups.labels("miss")


def count_request(method: str, route: str, status: int, seconds: float) -> None:
    requests, latency = _series(method if method in _METHODS else "other", route, status)
    requests.inc()
    latency.observe(seconds)


@cache
def _series(method: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(method, route, status), _latency.labels(method, route)


def render(store: Store, queue: Queue) -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(_JobCollector(store, queue))
    return generate_latest(registry)


class _JobCollector(Collector):
    def __init__(self, store: Store, queue: Queue) -> None:
        self._jobs, self._queue = store.jobs, queue

    def collect(self) -> list[Metric]:
        try:
            found = list(self._from_storage())
        except UnavailableError:
            found = []
        up = GaugeMetricFamily("pellucid_storage_up", "Whether storage answers.", bool(found))
        return [up, *found]

    def _from_storage(self) -> Iterator[Metric]:
        unfinished = self._jobs.unfinished()
        yield GaugeMetricFamily("pellucid_jobs_unfinished", "Jobs queued or running.", unfinished)
        depth = self._queue.depth()
        yield GaugeMetricFamily("pellucid_queue_depth", "Calls that wait for a worker.", depth)
        ended = CounterMetricFamily("pellucid_jobs", "Jobs ended.", labels=["kind", "status"])
        rows = CounterMetricFamily("pellucid_job_rows", "Rows of succeeded jobs.", labels=["kind"])
        durations = HistogramMetricFamily(
            "pellucid_job_seconds", "From submission to success.", labels=["kind"]
        )
        for kind in KINDS:
            tally = self._jobs.tally(kind.name)
            for status in ("succeeded", "failed", "cancelled"):
                ended.add_metric([kind.name, status], tally.outcomes.get(status, 0))
            rows.add_metric([kind.name], tally.rows)
            buckets = [
                (floatToGoString(bound), tally.durations.get(str(bound), 0))  # type: ignore[no-untyped-call]
                for bound in DURATION_BOUNDS
            ]
            durations.add_metric([kind.name], buckets, tally.seconds)
        yield from (ended, rows, durations)
