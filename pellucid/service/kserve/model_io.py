"""A network as the Open Inference Protocol sees it: named tensors in, named tensors out."""

from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pellucid.arrays import Array
from pellucid.loading.networks import Loaded
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.schemas.kserve_v2 import InferParameters
from pellucid.service.kserve.predictions import Prediction, predict, prediction_of
from pellucid.service.operations.core import Core
from pellucid.service.operations.instant import FCP, INSTANT, Instant


class Served(NamedTuple):
    read: Callable[[Any], Array]
    """Takes it from the result of its `method`, or else from a `Prediction`."""
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    """Of one row; known only for the outputs that a model's metadata lists."""
    method: Instant | None = None


_outputs: WeakKeyDictionary[Network, dict[str, Served]] = WeakKeyDictionary()


def outputs_of(network: Network) -> dict[str, Served]:
    """The model's own outputs under their own names, then the classes and the methods' arrays."""
    if (outputs := _outputs.get(network)) is None:
        outputs = _outputs[network] = _list_outputs(network)
    return outputs


def compute(
    core: Core, loaded: Loaded, rows: Rows, names: list[str], parameters: InferParameters
) -> tuple[list[Array], Sequence[Head]]:
    """The outputs of these names, and the heads as they decided. Each method runs at most once."""
    outputs, given = [outputs_of(loaded.network)[name] for name in names], dict(parameters)
    results = {}
    for method in INSTANT:
        if any(output.method is method for output in outputs):
            kind = method.options_type
            options = kind.of(**{name: given[name] for name in kind.model_fields if name in given})
            results[method.name] = method.explain(core, loaded, rows, options)
    if results:
        prediction = prediction_of(core, next(iter(results.values())))
    else:
        prediction = predict(core, loaded.network, rows, parameters)
    arrays = [one.read(results[one.method.name] if one.method else prediction) for one in outputs]
    return arrays, prediction.heads


def _list_outputs(network: Network) -> dict[str, Served]:
    heads, floats = network.heads, network.layers[-1].bias.dtype
    outputs = {
        head.name: _label(head) if _gives_only_labels(head) else _scores(head, floats)
        for head in heads
    }

    def add(name: str, output: Served) -> None:
        while name in outputs:
            name = f"pellucid_{name}"
        outputs[name] = output

    for head in heads:
        prefix = f"{head.name}_" if len(heads) > 1 else ""
        if _gives_only_labels(head):
            add(f"{prefix}scores", _scores(head, floats))
        if head.classes is not None and not (
            head.name == f"{prefix}label" and _gives_only_labels(head)
        ):
            add(f"{prefix}label", _label(head))
    for method in INSTANT:
        shape = (network.layers[-1].width, len(network.features)) if method is FCP else ()
        for name in method.tensors:
            add(name, Served(attrgetter(name), floats, shape, method))
    return outputs


def _gives_only_labels(head: Head) -> bool:
    """Then the head has the name of the file's label, which must not be given to its scores."""
    return head.label is not None and head.label.name == head.name


def _scores(head: Head, floats: np.dtype[Any]) -> Served:
    return Served(partial(Prediction.scores, head=head), floats, (len(head.outputs),))


def _label(head: Head) -> Served:
    """A head's classes as one type that a tensor can hold."""
    multilabel = head.task == "multilabel"
    known = np.array((0, 1) if multilabel else head.classes)
    labels = known if known.dtype.kind in "biuf" else known.astype(str).astype(object)
    shape = (len(head.neurons),) if multilabel else ()
    return Served(lambda prediction: labels[prediction.predicted[head.name]], labels.dtype, shape)
