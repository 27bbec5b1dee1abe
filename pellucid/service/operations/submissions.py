"""Accepting jobs. Whatever can be known to be wrong is refused here, before anything is queued."""

import secrets
from contextlib import suppress
from hashlib import sha256
from typing import Any

import numpy as np
import orjson

from pellucid import __version__, tables
from pellucid.jobs.kinds import Kind, blocks_of
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.queue import Queue
from pellucid.loading.networks import Networks
from pellucid.methods.analysis import Analysis
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.schemas.errors import ConflictError, UnavailableError
from pellucid.schemas.requests import JobRequest
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Job, StoredDataset
from pellucid.storage.arrays import pack_rows
from pellucid.storage.mapped import bind_stored
from pellucid.storage.store import Store

_PROBE_ROWS = 1024


class Submissions:
    def __init__(self, store: Store, networks: Networks, queue: Queue, settings: Settings) -> None:
        self._store, self._networks, self._queue, self._settings = store, networks, queue, settings
        self._jobs = Jobs(store, settings)

    def submit(
        self,
        kind: Kind,
        request: JobRequest,
        *,
        request_id: str,
        idempotency_key: str | None = None,
        traceparent: str | None = None,
    ) -> Job:
        """Once this returns, the job is stored and will reach a final state."""
        store = self._store
        fields = set(kind.options_type.model_fields)
        options = request.model_dump(mode="json", by_alias=True, include=fields)
        key = _hash(idempotency_key) if idempotency_key else None
        if earlier := self._jobs.repeated(key):
            return _if_same(earlier, kind, request, options)
        self._jobs.check_room()
        self._settings.enforce("max_top_k", options.get("top_k", 0), "'top_k' is {}")

        loaded = self._networks.load(request.model)
        dataset = store.datasets.get(request.dataset) if request.dataset else None
        rows = self._rows(loaded.network, dataset, request.instances or [])
        analysis = self._plan(kind, loaded.network, rows, options)
        packed = b"" if dataset else pack_rows(rows)
        with store.blobs.drafting() as drafts:
            job = Job(
                job_id=secrets.token_hex(16),
                kind=kind.name,
                options=options,
                version=__version__,
                model_id=loaded.model.id,
                model_name=loaded.model.name,
                model_sha256=loaded.model.sha256,
                description=drafts.write(loaded.model.description.to_json()),
                dataset_id=dataset.id if dataset else None,
                instances=None if dataset else drafts.write(packed),
                data_sha256=dataset.sha256 if dataset else sha256(packed).hexdigest(),
                rows=len(rows),
                seconds=analysis.seconds,
                blocks=blocks_of(analysis),
                request_id=request_id,
                traceparent=traceparent,
                idempotency_key=key,
                fingerprint=key and _fingerprint(kind, request, options),
            )
            accepted = self._jobs.add(job)
        if accepted is not job:
            return _if_same(accepted, kind, request, options)
        with suppress(UnavailableError):  # the janitor will call for workers
            self._queue.call(len(job.free_steps))
        return job

    def _rows(self, network: Network, dataset: StoredDataset | None, instances: list[Any]) -> Rows:
        count = dataset.rows if dataset else len(instances)
        self._settings.enforce(
            "max_job_activations",
            count * sum(layer.width for layer in network.layers),
            "The rows times the neurons come to {}",
            "Use a sample of the rows.",
        )
        if dataset:
            return bind_stored(network, self._store.blobs, dataset.file)
        return tables.bind(network, instances)

    def _plan(
        self, kind: Kind, network: Network, rows: Rows, options: dict[str, Any]
    ) -> Analysis[Any, Any]:
        analysis = kind.analysis(network, rows, kind.options_type.of(**options))
        self._settings.enforce(
            "max_job_seconds", analysis.seconds, "The job would take about {} s", analysis.cheaper
        )
        _probe(network, rows)
        return analysis


def _probe(network: Network, rows: Rows) -> None:
    """Raise if the model overflows on the first rows, or on those with the most extreme values.

    Running them all would be a good part of the job itself.
    """
    network.run(rows.values[:_PROBE_ROWS])
    for extreme in (np.fmin, np.fmax):  # these pass over missing values
        row = int((rows.values == extreme.reduce(rows.values, axis=None)).any(axis=1).argmax())
        network.run(rows.values[row : row + 1], row)


def _if_same(earlier: Job, kind: Kind, request: JobRequest, options: dict[str, Any]) -> Job:
    """The job that an idempotency key made, perhaps in a release that had fewer options."""
    compared = options.keys() & (earlier.options.keys() | request.model_fields_set)
    known = earlier.options | {name: options[name] for name in compared}
    if earlier.fingerprint != _fingerprint(kind, request, known):
        raise ConflictError(
            "This Idempotency-Key was used for a different request.", code="idempotency_key_reused"
        )
    return earlier


def _fingerprint(kind: Kind, request: JobRequest, options: dict[str, Any]) -> str:
    return _hash(kind.name, request.model, request.dataset, request.instances, options)


def _hash(*content: object) -> str:
    return sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()
