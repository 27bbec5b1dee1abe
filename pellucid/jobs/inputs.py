"""From what a job names to its `Analysis`: the one way, at submission and in every worker."""

from dataclasses import replace
from typing import Any, NamedTuple

from pellucid.jobs.kinds import Kind
from pellucid.loading.networks import Networks
from pellucid.loading.rows import Data, reference_rows, rows_of
from pellucid.methods.analysis import Analysis
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.schemas.stored import Job
from pellucid.storage.store import Store

Side = tuple[Network, Rows]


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

    def sides(
        self, kind: Kind, options: dict[str, Any], store: Store, networks: Networks
    ) -> list[Side]:
        """Its own, and then any that it is compared against."""
        aside, lenient = kind.options_type.of(**options).other_columns, kind.analysis.takes_bad_rows

        def side(model_id: str, data: Data, reference: Data | None = None) -> Side:
            network = (loaded := networks.load(store, model_id)).network
            rows = rows_of(store, loaded, data, aside, lenient=lenient, on_demand=True)
            if reference:
                network = replace(network, reference=reference_rows(store, loaded, reference))
            return network, rows

        own = side(self.model_id, self.data, self.reference)
        return [own, side(*self.against)] if self.against else [own]


def analysis_of(kind: Kind, options: dict[str, Any], sides: list[Side]) -> Analysis[Any, Any]:
    """Raises what is wrong with the request."""
    more: dict[str, Any] = {"against": sides[1]} if sides[1:] else {}
    return kind.analysis(*sides[0], kind.options_type.of(**options), **more)
