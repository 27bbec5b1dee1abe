"""The kinds of job. One entry in `KINDS` gives an `Analysis` its route, schemas and queueing."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import create_model

from pellucid.methods import cvt, fairness, faithfulness, importance
from pellucid.methods.analysis import Analysis
from pellucid.schemas.requests import JobRequest


@dataclass(frozen=True)
class Kind:
    analysis: type[Analysis[Any, Any]]
    warm_up: Callable[[], object] | None = None
    """Compiles the kernels that it needs."""
    optional: Mapping[str, str] = field(default_factory=dict)
    """Large fields of the result, each under the name that `?include=` asks for it by."""

    @property
    def name(self) -> str:
        return self.analysis.kind

    @cached_property
    def request_type(self) -> type[JobRequest]:
        return create_model(
            f"{self.analysis.__name__}Request",
            __base__=(self.options_type, JobRequest),
            __config__=JobRequest.model_config,
            __doc__=self.options_type.__doc__,
        )

    @property
    def options_type(self) -> Any:
        return self.analysis.options_type

    @property
    def result_type(self) -> Any:
        return self.analysis.result_type


KINDS = [
    Kind(cvt.Cvt, cvt.warm_up, {"correlations": "correlations", "edges": "edge_importance"}),
    Kind(importance.Importance),
    Kind(fairness.Fairness),
    Kind(faithfulness.Faithfulness),
]


def blocks_of(analysis: Analysis[Any, Any]) -> int:
    """How many blocks a job is spread in. A lone block is not worth storing."""
    return analysis.blocks if analysis.blocks > 1 else 0


def kind_named(name: str) -> Kind:
    return {kind.name: kind for kind in KINDS}[name]
