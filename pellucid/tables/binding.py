"""The one way in for data of any kind."""

import os
from collections.abc import Sequence

import numpy as np

from pellucid.arrays import Array
from pellucid.errors import DataError, no_rows
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.phrases import count
from pellucid.tables.domain import Domain, domain_of
from pellucid.tables.instances import bind_instances, fits_shape


def bind(
    network: Network,
    data: object,
    *,
    aside: Sequence[str] = (),
    lenient: bool = False,
    sparse: bool = False,
) -> Rows:
    """Check that data fits a model, and lay it out as the model's columns.

    `data` is an array, a JSON instance or a list of them, a pandas or Polars DataFrame, an Arrow
    table, or the path of a file. A `DataError` names the first row and column that do not fit.
    """
    if isinstance(data, Rows):
        return data
    domain = domain_of(network)
    if isinstance(data, list | tuple | dict):
        return bind_instances(domain, data)
    if isinstance(data, np.ndarray) and not data.dtype.names:
        return _bind_array(domain, data if np.ma.is_masked(data) else np.asarray(data))

    from pellucid.tables import files, frames

    if isinstance(data, str | os.PathLike):
        data = files.read_table(data)
    return frames.bind_table(domain, frames.as_table(data))


def _bind_array(domain: Domain, array: Array) -> Rows:
    rows = _as_matrix(domain, array)
    if rows.dtype.kind not in "biuf" or "text" in domain.kinds or np.ma.is_masked(rows):
        return bind_instances(domain, rows.tolist())
    return Rows(domain.columns, domain.checked(np.ascontiguousarray(rows, np.float64)))


def _as_matrix(domain: Domain, array: Array) -> Array:
    shape = domain.inputs[0].shape if len(domain.inputs) == 1 else (domain.width,)
    if array.ndim and not len(array):
        raise no_rows()
    if array.shape[1:] == (domain.width,):
        return array
    if fits_shape(array.shape[1:], shape) or fits_shape(array.shape, shape):
        return array.reshape(-1, domain.width)
    raise DataError(
        f"The array has the shape {list(array.shape)}, and the model takes rows of "
        f"{count(domain.width, 'value')}" + (f", shaped {list(shape)}." if len(shape) > 1 else ".")
    )
