"""What both KServe protocols need beyond `Core`: bare predictions, and unloaded models."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pellucid import tables
from pellucid.arrays import Array, Floats
from pellucid.errors import OptionError
from pellucid.loading.networks import Loaded
from pellucid.methods.fcp import FcpResult
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import show
from pellucid.schemas.errors import NotFoundError
from pellucid.schemas.kserve_v1 import DecisionOptions
from pellucid.service.operations.core import Core
from pellucid.service.operations.resources import admit

VERSION = "1"
"""The one version that every model has."""

_SEND_FEWER = "Send fewer rows at a time."


class Prediction(NamedTuple):
    output: Floats
    """[rows, outputs]: the model's own, those of several heads side by side."""
    heads: Sequence[Head]
    """With the request's threshold."""
    predicted: dict[str, Array]
    """What each of them predicts."""

    def scores(self, head: Head) -> Floats:
        return np.ascontiguousarray(self.output[:, head.outputs.start : head.outputs.stop])


def served(core: Core, reference: str, version: str = VERSION) -> Loaded:
    """A model that is not unloaded."""
    loaded = core.model(reference)
    if loaded.unloaded:
        raise NotFoundError(
            f"The model {reference!r} is unloaded. POST /v2/repository/models/{reference}/load "
            "serves it again.",
            code="model_unloaded",
        )
    if version != VERSION:
        raise NotFoundError(
            f"The model {reference!r} has only the version {VERSION}.", code="model_not_found"
        )
    return loaded


def set_unloaded(core: Core, reference: str, unloaded: bool) -> None:
    core.store.models.set_unloaded(reference, unloaded)
    core.networks.announce_change()


def predict(core: Core, network: Network, data: Any, decision: DecisionOptions) -> Prediction:
    """The forward pass alone, within the limits of a synchronous request."""
    count, work, numbers = len(data), sum(network.weight_counts), network.heads[-1].outputs.stop
    admit(core.settings, count, count * work, count * numbers, _SEND_FEWER)
    chosen = network.head(decision.head, decision.threshold)
    heads = [chosen if head.name == chosen.name else head for head in network.heads]
    if decision.threshold is not None and chosen not in heads:
        raise OptionError(
            f"KServe's protocols give whole outputs, and {show(chosen.name)} is one label of one. "
            "Give the 'threshold' for the whole output, or ask /explain/fcp."
        )
    parts = [
        [trace.output.copy(), *(head.predict(trace).copy() for head in heads)]
        for _, trace in network.stream(tables.bind(network, data, sparse=True).values)
    ]
    output, *predicted = map(np.concatenate, zip(*parts, strict=True))
    return Prediction(output, heads, {h.name: p for h, p in zip(heads, predicted, strict=True)})


def prediction_of(core: Core, result: Any) -> Prediction:
    """For the rows that a method has explained. FCP has already predicted, for one head."""
    names = [head.name for head in result.network.heads]
    if isinstance(result, FcpResult) and names == [result.head.name]:
        return Prediction(result.output, [result.head], {result.head.name: result.predicted})
    decision = DecisionOptions(threshold=result.options.threshold, head=result.options.head)
    return predict(core, result.network, result.rows, decision)
