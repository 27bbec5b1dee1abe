"""What both KServe protocols need beyond `Core`: bare predictions, and unloaded models."""

from typing import Any, NamedTuple

import numpy as np

from pellucid import tables
from pellucid.arrays import Floats, Indices
from pellucid.loading.networks import Loaded
from pellucid.methods.fcp import FcpResult
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.schemas.errors import NotFoundError
from pellucid.service.operations.core import Core

VERSION = "1"
"""The one version that every model has."""

_SEND_FEWER = "Send fewer rows at a time."


class Prediction(NamedTuple):
    output: Floats
    """[rows, outputs]: the model's own, those of several heads side by side."""
    classes: dict[str, Indices]
    """For each head, each row's predicted class as an index."""

    def scores(self, head: Head) -> Floats:
        return np.ascontiguousarray(self.output[:, head.outputs.start : head.outputs.stop])


def served(core: Core, reference: str, version: str = VERSION) -> Loaded:
    """A model that is not unloaded."""
    loaded = core.model(reference)
    if loaded.model.id in core.networks.unloaded:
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


def predict(core: Core, network: Network, data: Any) -> Prediction:
    """The forward pass alone, within the limits of a synchronous request."""
    count, enforce = len(data), core.settings.enforce
    work, numbers = sum(network.weight_counts), network.heads[-1].outputs.stop
    enforce("max_fcp_work", count * work, "The request needs {} multiply-adds", _SEND_FEWER)
    enforce("max_reply_numbers", count * numbers, "The reply would hold {} numbers", _SEND_FEWER)
    output = np.empty((count, numbers), network.layers[-1].bias.dtype)
    classes: dict[str, Indices] = {head.name: np.empty(count, np.intp) for head in network.heads}
    for chunk, trace in network.stream(tables.bind(network, data).values):
        output[chunk] = trace.output
        for head in network.heads:
            classes[head.name][chunk] = head.decide(trace)
    return Prediction(output, classes)


def prediction_of(core: Core, result: FcpResult) -> Prediction:
    """FCP has already run the model, but keeps the classes of one head only."""
    network = result.network
    if len(network.heads) > 1:
        return predict(core, network, result.rows)
    return Prediction(result.output, {network.heads[0].name: result.classes})
