"""`--reference`, for every command that takes Shapley values."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pellucid.cli.inputs import Data, load_data
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled

REFERENCE = click.Option(
    ["--reference"],
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Typical rows to compare with, such as a sample of the training data.  [default: DATA]",
)


def load_rows(
    network: Network, data: Path, reference: Path | None, **how: Any
) -> tuple[Network, Data]:
    """The data, and the network under the data's names and with the reference rows."""
    given = load_data(network, data, **how)
    network = relabelled(network, given.rows)
    if reference:
        from pellucid.methods.shapley import about_reference

        with about_reference():
            network = replace(network, reference=load_data(network, reference, hashed=False).rows)
    return network, given
