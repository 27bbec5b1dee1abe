"""The metrics of jobs.

Jobs are counted in storage, so workers need no port, and every API replica gives the same figures.
"""

from collections import Counter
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
from pellucid.schemas.settings import Settings
from pellucid.storage.store import Store


class JobCollector(Collector):
    def __init__(self, store: Store, queue: Queue, settings: Settings) -> None:
        self._store, self._queue, self._settings = store, queue, settings

    def collect(self) -> list[Metric]:
        try:
            found = list(self._from_storage())
        except UnavailableError:
            found = []
        up = GaugeMetricFamily("pellucid_storage_up", "Whether storage answers.", bool(found))
        return [up, *found]

    def _from_storage(self) -> Iterator[Metric]:
        teams = [Jobs(store, self._settings) for store in self._store.teams()]
        unfinished = sum(jobs.unfinished() for jobs in teams)
        yield GaugeMetricFamily("pellucid_jobs_unfinished", "Jobs queued or running.", unfinished)
        depth = self._queue.depth()
        yield GaugeMetricFamily("pellucid_queue_depth", "Calls that wait for a worker.", depth)
        ended = CounterMetricFamily("pellucid_jobs", "Jobs ended.", labels=["kind", "status"])
        rows = CounterMetricFamily("pellucid_job_rows", "Rows of succeeded jobs.", labels=["kind"])
        durations = HistogramMetricFamily(
            "pellucid_job_seconds", "From submission to success.", labels=["kind"]
        )
        for kind in KINDS:
            tallies = [jobs.tally(kind.name) for jobs in teams]
            outcomes = sum((Counter(tally.outcomes) for tally in tallies), Counter[str]())
            within = sum((Counter(tally.durations) for tally in tallies), Counter[str]())
            for status in ("succeeded", "failed", "cancelled"):
                ended.add_metric([kind.name, status], outcomes[status])
            rows.add_metric([kind.name], sum(tally.rows for tally in tallies))
            buckets = [
                (floatToGoString(bound), within[str(bound)])  # type: ignore[no-untyped-call]
                for bound in DURATION_BOUNDS
            ]
            durations.add_metric([kind.name], buckets, sum(tally.seconds for tally in tallies))
        yield from (ended, rows, durations)
