"""The kinds of job. One entry in `KINDS` gives an `Analysis` its route, schemas and queueing."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pellucid.errors import OptionError
from pellucid.methods import (
    batch,
    compare,
    cvt,
    fairness,
    faithfulness,
    importance,
    repair,
    shapley,
    validation,
)
from pellucid.methods.analysis import Analysis
from pellucid.phrases import listing
from pellucid.schemas.requests import AgainstRequest, JobRequest, ReferenceRequest, combined
from pellucid.schemas.stored import Job


@dataclass(frozen=True)
class Kind:
    analysis: type[Analysis[Any, Any]]
    warm_up: Callable[[], object] | None = None
    """Compiles the kernels that it needs."""
    optional: Mapping[str, str] = field(default_factory=dict)
    """Large fields of the result, each under the name that `?include=` asks for it by."""
    takes: Collection[Literal["reference", "against"]] = ()
    """What its request has beyond one model and its data. "reference" rows replace the network's
    own; "against" is passed to the analysis as a second network and its rows."""
    example: Mapping[str, object] = field(default_factory=dict)
    """The options that it needs on the demo's Iris model and data, for the OpenAPI document."""
    makes_model: bool = False
    """True for a repair, which stores a new model and so needs the scope of an upload too."""

    @property
    def name(self) -> str:
        return self.analysis.kind

    @property
    def path(self) -> str:
        """Where it is submitted."""
        return f"/{'repair' if self.makes_model else 'explain'}/{self.name}"

    @cached_property
    def request_type(self) -> type[JobRequest]:
        more = {"reference": ReferenceRequest, "against": AgainstRequest}
        bases: list[Any] = [self.options_type, *(more[name] for name in self.takes), JobRequest]
        name, doc = f"{self.analysis.__name__}Request", self.options_type.__doc__
        request: type[JobRequest] = combined(name, bases, doc, self.example)
        return request

    @property
    def options_type(self) -> Any:
        return self.analysis.options_type

    @property
    def result_type(self) -> Any:
        return self.analysis.result_type


KINDS = [
    Kind(validation.Validation),
    Kind(cvt.Cvt, cvt.warm_up, {"correlations": "correlations", "edges": "edge_importance"}),
    Kind(importance.Importance, takes=["reference"]),
    Kind(fairness.Fairness, example={"protected": ["species"], "favourable": "setosa"}),
    Kind(faithfulness.Faithfulness, takes=["reference"]),
    Kind(batch.Batch, shapley.warm_up, takes=["reference"]),
    Kind(compare.Compare, takes=["against"], example={"against": {"model": "iris"}}),
    Kind(
        repair.Mitigate,
        optional={"held_out": "held_out"},
        example={"protected": ["species"], "favourable": "setosa", "strengths": [1], "steps": 50},
        makes_model=True,
    ),
    Kind(repair.Prune, optional={"held_out": "held_out"}, example={"keep": 0.5}, makes_model=True),
]


def blocks_of(analysis: Analysis[Any, Any]) -> int:
    """How many blocks a job is spread in. A lone block is not worth storing."""
    return analysis.blocks if analysis.blocks > 1 else 0


def can_run(job: Job) -> bool:
    """Whether this release knows all that another one's job asks for."""
    return not job.model_extra and any(
        kind.name == job.kind and job.options.keys() <= kind.options_type.model_fields.keys()
        for kind in KINDS
    )


def kind_named(name: str) -> Kind:
    kinds = {kind.name: kind for kind in KINDS}
    if name not in kinds:
        raise OptionError(f"'kind': Choose from {listing(kinds)}.")
    return kinds[name]
