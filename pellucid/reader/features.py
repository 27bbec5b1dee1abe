"""The input layer: its wires, and the names and groups of its features."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from pellucid.arrays import Indices
from pellucid.errors import invalid_metadata
from pellucid.model.columns import Column, Input
from pellucid.model.grid import Axis, Grid
from pellucid.model.layers import Group
from pellucid.model.metadata import Metadata, Reason
from pellucid.model.program import Step
from pellucid.phrases import listing, show
from pellucid.reader.columns import label_of
from pellucid.reader.origins import Origin, Origins


@dataclass(frozen=True)
class Wiring:
    """The cells of preprocessing that layers read, ordered as `Network.wires` requires."""

    cells: Indices
    features: Indices
    origins: list[Origin]
    """One for each feature."""


def find_wiring(sources: list[Step], origins: Origins, *, by_column: bool) -> Wiring:
    """Each cell is a feature, except that all the cells of an embedded column are one.

    Features come in the order in which they are read, unless that is scrambled by windows or by
    time, and the order of the columns is asked for.
    """
    found = {c: o for step in sources for c, o in zip(step.cells, origins[step], strict=True)}
    embedded = {origin.columns for origin in found.values() if origin.embedded}
    for cell, origin in found.items():
        if origin.columns in embedded and origin.category is None:
            found[cell] = replace(origin, embedded=True)
    if by_column:
        found = dict(sorted(found.items(), key=lambda item: (sorted(item[1].columns), item[0])))
    features: dict[object, int] = {}
    firsts: list[tuple[int, int]] = []
    others: list[tuple[int, int]] = []
    for cell, origin in found.items():
        key = origin.columns if origin.embedded else cell
        (others if key in features else firsts).append(
            (cell, features.setdefault(key, len(features)))
        )
    cells, owners = np.array(firsts + others).T
    return Wiring(cells, owners, [found[cell] for cell, _ in firsts])


def find_grid(inputs: tuple[Input, ...], axes: list[Axis] | None) -> Grid | None:
    """The one input whose shape the metadata's axes have. Axes of length 1 do not count."""
    if not axes:
        return None
    first, second = axes
    shape = (len(first.labels), len(second.labels))
    fitting = [one for one in inputs if _long(one.shape) == _long(shape)]
    if len(fitting) != 1:
        shapes = ", ".join(f"{show(one.name)} is {list(one.shape)}" for one in inputs[:8])
        raise invalid_metadata(
            f"The metadata's `axes` need one input of shape {list(shape)}: {shapes}."
        )
    if first.name == second.name or any(len(set(a.labels)) < len(a.labels) for a in axes):
        raise invalid_metadata("The metadata's `axes` repeat a name or a label.")
    columns = fitting[0].start + np.arange(shape[0] * shape[1]).reshape(shape)
    return Grid(axes=(first, second), columns=columns.tolist())


def name_by_grid(columns: list[Column], grid: Grid | None) -> list[Column]:
    """A column of the grid is called by its two labels: "march.balance"."""
    if grid is None:
        return columns
    names = map(".".join, product(*(axis.labels for axis in grid.axes)))
    named = dict(zip(np.ravel(grid.columns).tolist(), names, strict=True))
    return [
        replace(c, name=named[i], named=True) if i in named else c for i, c in enumerate(columns)
    ]


def _long(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size > 1]


def name_features(
    columns: list[Column],
    origins: list[Origin],
    words: list[str],
    given: Metadata,
    stored: Metadata,
) -> tuple[list[Column], list[str]]:
    """The columns and the features under their final names."""
    names, known = given.features, stored.features or []
    if names is None and not given.axes and len(set(known)) == len(known) == len(columns):
        names = known
    if names is not None:
        _check_names(names, len(columns), len(origins))
        if len(names) != len(columns):
            return columns, names
        if given.features:  # scikit-learn's names for a transformer's outputs are like "num__age"
            bare = [name.rpartition("__")[2] for name in names]
            check_order("features", bare, [column.name for column in columns if column.named])
        columns = [replace(c, name=n, named=True) for c, n in zip(columns, names, strict=True)]
    return columns, _numbered([_feature_name(origin, columns, words) for origin in origins])


def check_order(key: str, given: list[str], own: list[str]) -> None:
    """Names that the model has too must be in its order, or values would change places."""
    shared = set(given) & set(own)
    listed, wanted = ([*dict.fromkeys(n for n in names if n in shared)] for names in (given, own))
    if listed != wanted:
        raise invalid_metadata(
            f"The metadata's `{key}` has the order {listing(listed)}, but the model takes these "
            f"columns in the order {listing(wanted)}."
        )


def find_groups(
    columns: list[Column], origins: list[Origin], features: list[str], given: Metadata
) -> tuple[Group, ...]:
    """The metadata's groups, and for the other features, one group for each source column."""
    assigned: dict[int, str] = {}
    by_column: list[list[int]] = [[] for _ in columns]
    for feature, origin in enumerate(origins):
        if len(origin.columns) == 1:
            by_column[origin.column].append(feature)
    alone = [[feature] for feature in range(len(features))]
    encoded = given.features is not None and len(given.features) != len(columns)
    known: dict[str | int, list[int]] = {
        **dict(enumerate(alone if encoded else by_column)),
        **{column.name: own for column, own in zip(columns, by_column, strict=True)},
        **dict(zip(features, alone, strict=True)),
    }
    for name, members in (given.groups or {}).items():
        for member in members:
            if member not in known:
                raise invalid_metadata(
                    f"The metadata's `groups` lists {member!r}, which is not a feature or a "
                    "column of the model."
                )
            if any(assigned.setdefault(feature, name) != name for feature in known[member]):
                raise invalid_metadata(f"The metadata puts feature {member!r} in two groups.")
    groups: dict[str | frozenset[int], list[int]] = {}
    for feature, origin in enumerate(origins):
        groups.setdefault(assigned.get(feature, origin.columns), []).append(feature)
    names = _numbered([k if isinstance(k, str) else _source_name(k, columns) for k in groups])
    return tuple(
        Group(
            name,
            tuple(members),
            tuple(sorted({column for member in members for column in origins[member].columns})),
            declared=isinstance(key, str),
        )
        for name, (key, members) in zip(names, groups.items(), strict=True)
    )


def mark_sparse(columns: list[Column], given: Metadata) -> tuple[Column, ...]:
    sparse = given.sparse or []
    _check_columns("sparse", sparse, [column.name for column in columns])
    return tuple(replace(one, sparse=True) if one.name in sparse else one for one in columns)


def check_reasons(
    columns: list[Column], groups: tuple[Group, ...], given: Metadata
) -> tuple[Reason, ...]:
    reasons = tuple(given.reasons or ())
    cited = [name for reason in reasons for name in reason.columns]
    declared = [group.name for group in groups if group.declared]
    _check_columns("reasons", cited, [*(column.name for column in columns), *declared])
    if twice := [name for name, count in Counter(cited).items() if count > 1]:
        raise invalid_metadata(f"The metadata's `reasons` lists {show(twice[0])} twice.")
    for group in (group for group in groups if group.declared):
        members = {columns[index].name for index in group.columns}
        for reason in reasons:
            if part := members.intersection(reason.columns) and members - {*reason.columns}:
                raise invalid_metadata(
                    f"The metadata's `reasons` cites group {show(group.name)} without its column "
                    f"{show(min(part))}. A group has one contribution, so cite it by its name."
                )
    return reasons


def _check_columns(key: str, listed: list[str], names: list[str]) -> None:
    if unknown := [name for name in listed if name not in names]:
        raise invalid_metadata(
            f"The metadata's `{key}` lists {show(unknown[0])}, which is not a column of the "
            f"model. Its columns are {listing(names)}."
        )


def _feature_name(origin: Origin, columns: list[Column], words: list[str]) -> str:
    name = _source_name(origin.columns, columns)
    if origin.category is None:
        return name
    missing = np.isnan(origin.category)
    level = "missing" if missing else label_of(columns[origin.column], origin.category, words)
    return f"{name}{' is not ' if origin.negated else ' is ' if missing else '='}{level}"


def _source_name(sources: frozenset[int], columns: list[Column]) -> str:
    names = [columns[index].name for index in sorted(sources)]
    shown = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    return " & ".join(shown) or "constant"


def _numbered(names: list[str]) -> list[str]:
    counts, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        numbered.append(name if counts[name] == 1 else f"{name}[{seen[name]}]")
        seen[name] += 1
    return numbered


def _check_names(names: list[str], columns: int, features: int) -> None:
    if len(names) not in (columns, features):
        raise invalid_metadata(
            f"The metadata names {len(names)} `features`, but the model takes {columns} columns."
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise invalid_metadata(f"The metadata gives the name '{name}' to {count} features.")
    if not all(name.strip() for name in names):
        raise invalid_metadata("The metadata gives a feature an empty name.")
