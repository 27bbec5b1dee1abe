"""An input that is a table of its own, such as months by variables."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from pellucid.errors import OptionError
from pellucid.phrases import listing, show
from pellucid.structs import Options, Struct

if TYPE_CHECKING:
    from pellucid.model.network import Network


class Axis(Options):
    """One axis of an input."""

    name: str = Field(min_length=1)
    labels: list[str] = Field(min_length=1)
    """One for each place along it."""


class Grid(Struct):
    """The columns of an input with two named axes."""

    axes: tuple[Axis, Axis]
    columns: list[list[int]]
    """The index of the column at each place, by the first axis and then by the second."""


def by_axis(network: "Network", name: str | None) -> "Network":
    """The network with a group for each label of an axis, so that answers are summed by it."""
    if name is None:
        return network
    names = [axis.name for axis in network.grid.axes] if network.grid else []
    if not network.grid or name not in names:
        has = f"Its axes are {listing(names)}" if names else "Name them in the metadata's `axes`"
        raise OptionError(f"The model has no axis {show(name)}. {has}.")
    index, others = names.index(name), list(network.groups)
    lines = np.moveaxis(np.array(network.grid.columns), index, 0).tolist()
    summed = []
    for label, line in zip(network.grid.axes[index].labels, lines, strict=True):
        parts = [group for group in others if group.columns and set(line).issuperset(group.columns)]
        others = [group for group in others if group not in parts]
        if features := tuple(sorted(feature for group in parts for feature in group.features)):
            one = replace(parts[0], name=label, features=features, columns=tuple(line))
            summed.append(replace(one, declared=True))
    return replace(network, groups=(*summed, *others))
