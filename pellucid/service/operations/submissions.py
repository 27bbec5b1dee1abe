"""Accepting jobs. Whatever can be known to be wrong is refused here, before anything is queued."""

import secrets
from contextlib import suppress
from functools import partial
from hashlib import sha256
from typing import Any

import orjson

from pellucid import __version__
from pellucid.errors import OptionError
from pellucid.jobs.findings import Findings
from pellucid.jobs.inputs import Inputs, analysis_of
from pellucid.jobs.kinds import Kind, blocks_of
from pellucid.jobs.lifecycle import Jobs
from pellucid.jobs.queue import Queue
from pellucid.jobs.vetting import vet
from pellucid.loading.networks import Networks
from pellucid.methods.analysis import Analysis
from pellucid.model.description import describe
from pellucid.schemas.errors import ConflictError, StorageFullError, UnavailableError
from pellucid.schemas.requests import JobRequest
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Job
from pellucid.storage.catalog import Catalog
from pellucid.storage.store import Store
from pellucid.tables.stored import pack_rows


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
        submitted_by: str | None = None,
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

        model = store.models.get(request.model)
        dataset = store.datasets.get(request.dataset) if request.dataset else None
        inputs = self._inputs(request, model.id, dataset.id if dataset else None)
        for side in (sides := inputs.sides(kind, options, store, self._networks)):
            vet(*side, run=not kind.analysis.takes_bad_rows)
        self._check(analysis := analysis_of(kind, options, sides))
        scans = Findings(rows for _, rows in sides).scans()
        network, rows = analysis.network, analysis.rows
        packed = b"" if dataset else pack_rows(rows)
        with store.blobs.drafting() as drafts:
            write = partial(drafts.write, close_by=True)
            reference: Any = inputs.reference
            if isinstance(reference, list) and network.reference:
                reference = write(pack_rows(network.reference))
            job = Job(
                job_id=secrets.token_hex(16),
                kind=kind.name,
                options=options,
                version=__version__,
                model_id=model.id,
                model_name=model.name,
                model_label=model.label,
                model_sha256=model.sha256,
                description=write(describe(network).to_json()),
                dataset_id=dataset and dataset.id,
                dataset_name=dataset and dataset.label,
                instances=None if dataset else write(packed),
                reference=reference,
                against=inputs.against,
                others=self._others(inputs),
                data_sha256=dataset.sha256 if dataset else sha256(packed).hexdigest(),
                rows=len(rows),
                seconds=analysis.seconds,
                blocks=blocks_of(analysis),
                scans={name: drafts.write(saved) for name, saved in scans},
                request_id=request_id,
                submitted_by=submitted_by,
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

    def _inputs(self, request: JobRequest, model_id: str, dataset_id: str | None) -> Inputs:
        """With ids in place of names, which may move before the job runs."""
        reference, against = getattr(request, "reference_rows", None), None
        if isinstance(reference, str):
            reference = self._store.datasets.get(reference).id
        sides = [(model_id, dataset_id)]
        if other := getattr(request, "against", None):
            if dataset_id is None:
                raise OptionError("A comparison needs a stored 'dataset'.")
            against = (
                self._store.models.get(other.model or model_id).id,
                self._store.datasets.get(other.dataset or dataset_id).id,
            )
            sides.append(against)
        for model, data in sides:
            count = self._store.datasets.get(data).rows if data else len(request.instances or [])
            layers = self._networks.load(self._store, model).network.layers
            self._settings.enforce(
                "max_job_activations",
                count * sum(layer.width for layer in layers),
                "The rows times the neurons come to {}",
                "Use a sample of the rows.",
            )
        return Inputs(model_id, dataset_id or request.instances or [], reference, against)

    def _others(self, inputs: Inputs) -> dict[str, tuple[str, str]]:
        """A report outlives them."""
        model, data = inputs.against or (None, None)
        used: list[tuple[str, Catalog[Any], object]] = [
            ("Against the model", self._store.models, model),
            ("Against the data", self._store.datasets, data),
            ("Reference rows", self._store.datasets, inputs.reference),
        ]
        uploads = {title: own.get(id_) for title, own, id_ in used if isinstance(id_, str)}
        return {title: (upload.label, upload.sha256) for title, upload in uploads.items()}

    def _check(self, analysis: Analysis[Any, Any]) -> None:
        self._settings.enforce(
            "max_job_seconds", analysis.seconds, "The job would take about {} s", analysis.cheaper
        )
        if (size := analysis.stored_bytes) and size > (room := self._store.blobs.room()):
            raise StorageFullError(
                f"The job would store about {size:,} bytes, and there is room for "
                f"{max(0, room):,.0f}. Delete models, data sets or jobs, or use fewer rows."
            )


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
    more = request.model_dump(include={"reference_rows", "against"}, exclude_none=True).items()
    return _hash(kind.name, request.model, request.dataset, request.instances, options, *more)


def _hash(*content: object) -> str:
    return sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS)).hexdigest()
