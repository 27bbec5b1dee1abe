"""The typical rows against which Shapley values are taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from pellucid.errors import DataError, OptionError
from pellucid.methods.passes import sample, within
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.tables import bind

MOST_OWN_ROWS = 100_000
"""Of data that is its own reference. More would move the values by about 0.3%."""


def bind_reference(network: Network, data: Any) -> Rows | None:
    """Like `bind`, for rows that need not be given."""
    with about_reference():
        return None if data is None else bind(network, data)


def find_reference(network: Network, given: Rows | None, data: Rows | None = None) -> Rows:
    """The request's reference rows, else the network's, else `data` unless that is a lone row."""
    if rows := given or network.reference:
        return rows
    if data is None or len(data) < 2:
        raise OptionError(
            "Shapley values compare a row with typical rows, and there are none. Give a "
            "'reference' with the request or with the model: a few hundred rows of the training "
            "data will do.",
            code="reference_required",
        )
    return data if len(data) <= MOST_OWN_ROWS else _sampled(data)


@contextmanager
def about_reference() -> Iterator[None]:
    """Makes an error say which table it is about. Its row is then no row of the data."""
    try:
        yield
    except DataError as error:
        raise DataError(f"In the reference rows: {error}", code=error.code) from None


def _sampled(data: Rows) -> Rows:
    """The same rows in every process, without holding the others. Faulty ones are left out."""
    wanted, start, found = sample(len(data), MOST_OWN_ROWS, 0), 0, []
    for part in data.parts():
        own = within(wanted, start, start + len(part)) - start
        found.append(part.values[own[part.sound[own]]])
        start += len(part)
    return Rows(data.columns, np.vstack(found), data.unknown)
