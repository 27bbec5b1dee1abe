"""Rows from one array, or from named tensors."""

from collections.abc import Iterator, Mapping, Sequence
from math import prod

import numpy as np

from pellucid.arrays import Array
from pellucid.errors import DataError, no_rows
from pellucid.model.columns import Input, Rows
from pellucid.model.network import Network
from pellucid.phrases import count, listing, show
from pellucid.tables.bind.checks import Checker
from pellucid.tables.bind.domain import Domain, Misfit, Values, domain_of
from pellucid.tables.bind.instances import bind_instances, fits_shape
from pellucid.tables.names import match_names


def bind_array(checker: Checker, array: Array) -> Rows:
    domain, masked = checker.domain, np.ma.is_masked(array)
    rows = _as_matrix(domain, array if masked else np.asarray(array))
    if rows.dtype.kind not in "biuf" or domain.takes_text or masked:
        return bind_instances(checker, rows.tolist())
    if rows.shape[1] < domain.width:
        rows, given = np.full((len(rows), domain.width), np.nan), rows
        rows[:, domain.used] = given
    return checker.rows(checker.checked(np.ascontiguousarray(rows, np.float64)))


def bind_tensors(network: Network, tensors: Mapping[str, Array]) -> Rows:
    """Rows from tensors that are named after a model's inputs or columns."""
    checker = Checker(domain := domain_of(network))
    inputs = _match(domain, list(tensors))
    matrices = {name: _flattened(name, tensors[name], inputs[name]) for name in tensors}
    if len(counts := set(map(len, matrices.values()))) > 1:
        raise DataError(f"The inputs differ in their number of rows: {listing(sorted(counts))}.")
    values, misfits = np.full((counts.pop(), domain.width), np.nan), []
    for name, matrix in matrices.items():
        place = inputs[name].columns
        if matrix.dtype != object and not domain.takes_text:
            values[:, place] = matrix
        else:
            for index, cells in enumerate(matrix.T, start=place.start):
                misfits.append(list(_fill(checker, index, cells, values[:, index])))
    return checker.rows(checker.checked(values, misfits))


def _as_matrix(domain: Domain, array: Array) -> Array:
    shape = domain.inputs[0].shape if len(domain.inputs) == 1 else (domain.width,)
    if array.ndim and not len(array):
        raise no_rows()
    if array.shape[1:] in ((domain.width,), (len(domain.used),)):
        return array
    for wanted in (shape, (len(domain.used),)):
        if fits_shape(array.shape[1:], wanted) or fits_shape(array.shape, wanted):
            return array.reshape(-1, prod(wanted))
    raise DataError(
        f"The array has the shape {list(array.shape)}, and the model takes rows of "
        f"{count(domain.width, 'value')}" + (f", shaped {list(shape)}." if len(shape) > 1 else ".")
    )


def _match(domain: Domain, names: Sequence[str]) -> dict[str, Input]:
    """What each tensor fills: an input, a column, or everything if no name is the model's."""
    inputs = domain.inputs
    by_input = match_names([entry.name for entry in inputs], names)
    if len(by_input) == len(names) and by_input.keys() >= set(domain.used_inputs):
        return {names[place]: inputs[index] for index, place in by_input.items()}
    by_column = domain.match(names)
    if len(by_column) == len(names) and by_column.keys() >= set(domain.used):
        return {
            names[place]: Input(domain.names[at], "", (), at) for at, place in by_column.items()
        }
    if len(names) == 1 and not (by_input or by_column):
        if len(domain.used_inputs) > 1:
            return {names[0]: Input(names[0], "", (domain.width,), 0)}
        return {names[0]: inputs[domain.used_inputs[0]]}
    raise DataError(
        f"The request has the inputs {listing(names)}, and the model takes "
        f"{listing([entry.name for entry in inputs])}."
    )


def _flattened(name: str, array: Array, wanted: Input) -> Array:
    if not (fits_shape(array.shape[1:], wanted.shape) or fits_shape(array.shape, wanted.shape)):
        raise DataError(
            f"Input {show(name)} has the shape {list(array.shape)}, and the model takes "
            f"{[-1, *wanted.shape]}."
        )
    return array.reshape(-1, prod(wanted.shape))


def _fill(checker: Checker, index: int, cells: Array, out: Values) -> Iterator[Misfit]:
    column = checker.domain.columns[index]
    if not column.used:
        return
    if column.kind != "text":
        if cells.dtype == object:
            yield Misfit(0, index, "the model takes a number, not BYTES")
        else:
            out[:] = cells
        return
    words = cells.tolist()
    codes = dict.fromkeys(words, 0.0)
    for word in codes:
        try:
            codes[word] = checker.vocabulary.code(column, word)
        except ValueError as error:
            yield Misfit(words.index(word), index, str(error))
            break
    out[:] = np.fromiter(map(codes.__getitem__, words), np.float64, len(words))
