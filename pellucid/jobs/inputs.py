"""From what a job names to its `Analysis`: the one way, at submission and in every worker."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from pellucid.jobs.kinds import Kind
from pellucid.loading.networks import Loaded, Networks
from pellucid.loading.rows import Data, reference_rows, rows_of, rows_on_demand
from pellucid.methods.analysis import Analysis
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.schemas.stored import Job
from pellucid.storage.store import Store
from pellucid.tables import refuse_misunderstood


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
        self,
        kind: Kind,
        options: dict[str, Any],
        store: Store,
        networks: Networks,
        vet: Callable[[Network, Rows], None] | None = None,
    ) -> Analysis[Any, Any]:
        """Raises what is wrong with the request. `vet` sees the rows before the method does."""
        chosen, method = kind.options_type.of(**options), kind.analysis

        def rows_for(loaded: Loaded, data: Data) -> Rows:
            if method.streams:
                rows = rows_on_demand(
                    store, loaded, data, chosen.other_columns, method.takes_bad_rows
                )
            else:
                rows = rows_of(store, loaded, data, partial(method.bind, options=chosen))
            if vet:
                vet(loaded.network, rows)
            return rows

        loaded, more = networks.load(store, self.model_id), dict[str, Any]()
        network, rows = loaded.network, rows_for(loaded, self.data)
        if self.reference:
            network = replace(network, reference=reference_rows(store, loaded, self.reference))
        if self.against:
            other = networks.load(store, self.against[0])
            more["against"] = other.network, (theirs := rows_for(other, self.against[1]))
            refuse_misunderstood(theirs)
        return method(network, rows, chosen, **more)
