"""From what a job names to its `Analysis`: the one way, at submission and in every worker."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pellucid.jobs.kinds import Kind
from pellucid.loading.networks import Networks
from pellucid.loading.rows import Data, reference_rows, rows_of
from pellucid.methods.analysis import Analysis
from pellucid.schemas.stored import Job
from pellucid.storage.store import Store


class Inputs(NamedTuple):
    model_id: str
    data: Data
    reference: Data | None = None
    """In place of the model's own reference rows."""
    against: tuple[str, str] | None = None
    """The model and the data set of a comparison's other side."""

    @classmethod
    def of(cls, job: Job) -> "Inputs":
        data = job.instances or str(job.dataset_id)
        return cls(job.model_id, data, job.reference, job.against)

    def analysis(
        self, kind: Kind, options: dict[str, Any], store: Store, networks: Networks
    ) -> Analysis[Any, Any]:
        """Raises what is wrong with the request."""
        chosen = kind.options_type.of(**options)
        bind = partial(kind.analysis.bind, options=chosen)
        loaded, more = networks.load(store, self.model_id), dict[str, Any]()
        network, rows = loaded.network, rows_of(store, loaded, self.data, bind)
        if self.reference:
            network = replace(network, reference=reference_rows(store, loaded, self.reference))
        if self.against:
            other = networks.load(store, self.against[0])
            more["against"] = other.network, rows_of(store, other, self.against[1], bind)
        return kind.analysis(network, rows, chosen, **more)
