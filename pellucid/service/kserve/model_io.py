"""A network as the Open Inference Protocol sees it: named tensors in, named tensors out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import prod
from operator import attrgetter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pellucid.arrays import Array
from pellucid.errors import DataError, cell_error
from pellucid.model.columns import Column, Input, Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.phrases import listing, show
from pellucid.service.kserve.predictions import Prediction
from pellucid.service.operations.instant import FCP, INSTANT, Instant
from pellucid.tables.domain import Vocabulary, domain_of
from pellucid.tables.instances import fits_shape
from pellucid.tables.names import match_names


class Output(NamedTuple):
    read: Callable[[Any], Array]
    """Takes it from the result of its `method`, or else from a `Prediction`."""
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    """Of one row; known only for the outputs that a model's metadata lists."""
    method: Instant | None = None


_outputs: WeakKeyDictionary[Network, dict[str, Output]] = WeakKeyDictionary()


def outputs_of(network: Network) -> dict[str, Output]:
    """The model's own outputs under their own names, then the classes and the methods' arrays."""
    if (outputs := _outputs.get(network)) is None:
        outputs = _outputs[network] = _list_outputs(network)
    return outputs


def bind_tensors(network: Network, tensors: Mapping[str, Array]) -> Rows:
    """Check that tensors fit a model, and lay them out as its columns."""
    inputs = _match(network, list(tensors))
    matrices = {name: _as_matrix(name, tensors[name], inputs[name]) for name in tensors}
    if len(counts := set(map(len, matrices.values()))) > 1:
        raise DataError(f"The inputs differ in their number of rows: {listing(sorted(counts))}.")
    domain, vocabulary = domain_of(network), Vocabulary()
    values = np.empty((counts.pop(), domain.width))
    for name, matrix in matrices.items():
        place = inputs[name].columns
        if matrix.dtype != object and "text" not in domain.kinds:
            values[:, place] = matrix
        else:
            for index, cells in enumerate(matrix.T, start=place.start):
                values[:, index] = _numbers(network.columns[index], cells, vocabulary)
    return Rows(network.columns, domain.checked(values), list(vocabulary.unknown))


def _list_outputs(network: Network) -> dict[str, Output]:
    heads, floats = network.heads, network.layers[-1].bias.dtype
    outputs = {
        head.name: Output(partial(Prediction.scores, head=head), floats, (len(head.outputs),))
        for head in heads
    }

    def add(name: str, output: Output) -> None:
        while name in outputs:
            name = f"pellucid_{name}"
        outputs[name] = output

    for head in heads:
        if head.classes is not None:
            add(f"{head.name}_label" if len(heads) > 1 else "label", _label(head))
    for method in INSTANT:
        shape = (network.layers[-1].width, len(network.features)) if method is FCP else ()
        for name in method.tensors:
            add(name, Output(attrgetter(name), floats, shape, method))
    return outputs


def _label(head: Head) -> Output:
    """A head's classes as one type that a tensor can hold."""
    multilabel = head.task == "multilabel"
    known = np.array((0, 1) if multilabel else head.classes)
    labels = known if known.dtype.kind in "biuf" else known.astype(str).astype(object)
    shape = (len(head.neurons),) if multilabel else ()
    return Output(lambda prediction: labels[prediction.predicted[head.name]], labels.dtype, shape)


def _match(network: Network, names: Sequence[str]) -> dict[str, Input]:
    """What each tensor fills: an input, a column, or everything if no name is the model's."""
    inputs, columns = network.inputs, network.column_names
    by_input = match_names([entry.name for entry in inputs], names)
    if len(by_input) == len(inputs) == len(names):
        return {names[place]: inputs[index] for index, place in by_input.items()}
    by_column = match_names(columns, names)
    if len(by_column) == len(columns) == len(names):
        return {names[place]: Input(columns[at], "", (), at) for at, place in by_column.items()}
    if len(names) == 1 and not (by_input or by_column):
        whole = inputs[0] if len(inputs) == 1 else Input(names[0], "", (len(columns),), 0)
        return {names[0]: whole}
    raise DataError(
        f"The request has the inputs {listing(names)}, and the model takes "
        f"{listing([entry.name for entry in inputs])}."
    )


def _as_matrix(name: str, array: Array, wanted: Input) -> Array:
    if not (fits_shape(array.shape[1:], wanted.shape) or fits_shape(array.shape, wanted.shape)):
        raise DataError(
            f"Input {show(name)} has the shape {list(array.shape)}, and the model takes "
            f"{[-1, *wanted.shape]}."
        )
    return array.reshape(-1, prod(wanted.shape))


def _numbers(column: Column, cells: Array, vocabulary: Vocabulary) -> Array:
    if column.kind != "text":
        if cells.dtype == object:
            raise cell_error(0, column.name, "the model takes a number, not BYTES")
        return cells
    words = cells.tolist()
    codes = dict.fromkeys(words, 0.0)
    for word in codes:
        try:
            codes[word] = vocabulary.code(column, word)
        except ValueError as error:
            raise cell_error(words.index(word), column.name, str(error)) from None
    return np.fromiter(map(codes.__getitem__, words), np.float64, len(words))
