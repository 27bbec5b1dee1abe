"""The metrics of jobs.

Jobs are counted in storage, so workers need no port, and every API replica gives the same figures.
"""

from collections.abc import Iterator

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from pellucid.jobs.kinds import KINDS
from pellucid.jobs.lifecycle import DURATION_BOUNDS, Jobs
from pellucid.jobs.queue import Queue
from pellucid.schemas.errors import UnavailableError


class JobCollector(Collector):
    def __init__(self, jobs: Jobs, queue: Queue) -> None:
        self._jobs, self._queue = jobs, queue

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
