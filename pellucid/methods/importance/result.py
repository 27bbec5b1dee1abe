"""What a caller of the importance audit may choose, and what it reports."""

from pellucid.methods.audit.yardstick import CheckedResult, YardstickOptions
from pellucid.methods.fcp.grid import OnGrid
from pellucid.structs import Label, Matrix, Struct, Vector


class ImportanceOptions(YardstickOptions):
    """Which prediction to explain."""


class ClassImportance(Struct):
    """The rows that were predicted as one class. With no such row, the vectors are null."""

    label: Label
    rows: int
    feature_importance: Vector | None = None
    """[N]: the mean absolute composition of the class's neuron."""
    group_importance: Vector | None = None
    """[groups]: the same, with each row's one-hot columns summed first."""
    feature_composition: Vector | None = None
    """[N]: the mean composition with its sign; positive if more of the feature excites."""
    group_composition: Vector | None = None
    """[groups]"""


class Level(Struct):
    """The rows that have one level of a category. The lists are by predicted class."""

    group: str
    level: Label
    rows: list[int]
    composition: list[float | None]
    """The category's mean composition in the class's neuron; positive if this level excites."""


class LayerImportance(Struct):
    """What the neurons of one layer are made of, on average over the rows."""

    name: str
    width: int
    active_share: Vector
    """[width]: the share of rows in which a neuron's activation is not 0."""
    top_groups: list[list[str]]
    """For each neuron, up to three of `groups`, the most important first."""
    feature_importance: Matrix
    """[width][N]: the mean absolute composition."""
    group_importance: Matrix
    """[width][groups]"""
    feature_composition: Matrix
    """[width][N]: the mean composition with its sign."""
    group_composition: Matrix
    """[width][groups]"""


class ImportanceResult(CheckedResult):
    """The features that the neurons are made of, and those that move the predictions."""

    feature_importance: Vector
    """[N]: the mean absolute composition of the predicted class's neuron."""
    groups: list[str]
    """The features, with the one-hot columns of a category as one."""
    group_importance: Vector
    """[groups]: like `feature_importance`, with each row's one-hot columns summed first."""
    grid: OnGrid | None = None
    """`feature_importance`, for an input of time steps by variables."""
    by_class: list[ClassImportance]
    """One for each of `classes`; none for a regression."""
    quantities: list[int] | None = None
    """The features that belong to no category, so that there can be more or less of them."""
    levels: list[Level] = []  # noqa: RUF012
    """For each category, the most important first, its 20 most frequent levels."""
    layers: list[LayerImportance]
    """The hidden layers, and last the output layer."""
    outputs: list[str]
    """What each neuron of the output layer stands for."""
    options: ImportanceOptions
