"""Prometheus metrics of requests, counted in files that one machine's API processes share."""

from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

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


def render(jobs: Collector) -> bytes:
    registry = CollectorRegistry()
    MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    registry.register(jobs)
    return generate_latest(registry)
