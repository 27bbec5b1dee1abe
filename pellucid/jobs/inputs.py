"""From what a job names to its `Analysis`: the one way, at submission and in every worker."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from pellucid.jobs.kinds import Kind
from pellucid.loading.networks import Loaded, Networks
from pellucid.loading.rows import Data, reference_rows, rows_of
from pellucid.methods.analysis import Analysis
from pellucid.model.columns import Rows
from pellucid.model.network import Network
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
        self,
        kind: Kind,
        options: dict[str, Any],
        store: Store,
        networks: Networks,
        prepare: Callable[[str, Network, Rows], None],
    ) -> Analysis[Any, Any]:
        """Raises what is wrong with the request. Before the method does, `prepare` sees the rows
        of the "data", and of any side "against" it."""
        chosen, method = kind.options_type.of(**options), kind.analysis

        def rows_for(side: str, loaded: Loaded, data: Data) -> Rows:
            aside, lenient = chosen.other_columns, method.takes_bad_rows
            rows = rows_of(store, loaded, data, aside, lenient=lenient, on_demand=True)
            prepare(side, loaded.network, rows)
            return rows

        loaded, more = networks.load(store, self.model_id), dict[str, Any]()
        network, rows = loaded.network, rows_for("data", loaded, self.data)
        if self.reference:
            network = replace(network, reference=reference_rows(store, loaded, self.reference))
        if self.against:
            other = networks.load(store, self.against[0])
            more["against"] = other.network, rows_for("against", other, self.against[1])
        return method(network, rows, chosen, **more)
