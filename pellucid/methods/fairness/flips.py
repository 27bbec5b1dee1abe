"""What the model would have said if only the protected value had been different."""

from typing import NamedTuple

import numpy as np

from pellucid.arrays import Array, Floats
from pellucid.methods.cost import forward_seconds
from pellucid.methods.fairness.protected import Protected
from pellucid.methods.passes import chunks, spans, sweep
from pellucid.methods.pool import Pool
from pellucid.model.columns import Rows
from pellucid.model.heads import Head
from pellucid.model.network import Network


class Counterfactuals(NamedTuple):
    as_reference: Array
    """Each row's prediction with the reference group's value."""
    change: Floats
    """Each row's largest change over the other groups' values; not 0 if a class flips."""


def row_seconds(network: Network, protected: Protected) -> float:
    return len(protected.labels) * forward_seconds(network) if protected.columns else 0


def try_other_values(
    network: Network,
    head: Head,
    rows: Rows,
    protected: Protected,
    reference: int,
    predicted: Array,
    pool: Pool,
) -> Counterfactuals:
    """Run every row with the value of each group but its own."""
    found = Counterfactuals(predicted.copy(), np.zeros(len(rows)))
    stand_ins = protected.stand_ins(rows)

    def visit(span: slice) -> None:
        for chunk in chunks(network, span):
            values, before = rows.values[chunk].copy(), predicted[chunk]
            for code, stand_in in enumerate(stand_ins):
                values[:, protected.columns] = stand_in
                after = head.predict(network.run(values, chunk.start))
                after = np.where(protected.codes[chunk] == code, before, after)
                found.change[chunk] = np.maximum(found.change[chunk], np.abs(after - before))
                if code == reference:
                    found.as_reference[chunk] = after

    list(sweep(pool, visit, spans(len(rows), row_seconds(network, protected))))
    return found
