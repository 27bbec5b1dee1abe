"""A model without names, under the names that a table's header gave its columns."""

import re
from dataclasses import replace

from pellucid.model.columns import Rows
from pellucid.model.network import Network

# A feature is called "x0", "x0=red", "x0 is not red" or "x0 & x1", perhaps with "[2]" after it.
_COLUMN = re.compile(r"(?:^|(?<= & ))[^=]+?(?==| & | is |(?:\[\d+\])?$)")


def relabelled(network: Network, rows: Rows) -> Network:
    """The network with the columns of `rows`, and its features and groups named after them."""
    if rows.columns is network.columns:
        return network
    pairs = zip(network.columns, rows.columns, strict=True)
    names = {old.name: new.name for old, new in pairs if new.former == old.name}
    if not names:
        return network

    def rename(name: str) -> str:
        return _COLUMN.sub(lambda found: names.get(found[0], found[0]), name)

    return replace(
        network,
        columns=tuple(rows.columns),
        features=tuple(map(rename, network.features)),
        groups=tuple(replace(group, name=rename(group.name)) for group in network.groups),
    )
