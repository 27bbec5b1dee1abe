"""What CVT reports."""

from typing import Literal

from pellucid.methods.analysis import Result
from pellucid.methods.cvt.options import CvtOptions, Family
from pellucid.methods.fcp.grid import OnGrid
from pellucid.phrases import show
from pellucid.structs import Matrix, Struct, Vector


class Effect(Struct):
    """What changes when some neurons are held at their means."""

    changed_decisions: int | None
    """In how many of the result's `held_rows`; null for a regression."""
    mean_change: float
    """The mean of each row's largest change in the head's scores, without its sign."""


class Ingredient(Struct):
    """A feature's part in a neuron, by FCP, over the rows in which the neuron fires."""

    name: str
    importance: float
    """The mean absolute composition."""
    composition: float
    """The mean with its sign: positive if more of the feature excites the neuron."""
    direction: Literal["+", "-"] | None
    """That sign, for a number that has it in nearly every row. A category has none."""

    @property
    def share(self) -> str:
        return f"{self.direction or ''}{self.importance:.0%}"


class PathNeuron(Struct):
    """A hidden neuron on one of the best paths."""

    layer: int
    index: int
    name: str
    made_of: list[Ingredient]
    """Its three largest parts; none if it never fires."""

    @property
    def label(self) -> str:
        return ", ".join(f"{part.name} {part.share}" for part in self.made_of)


class CvtPath(Struct):
    """A chain of neurons from a feature to a layer that feeds the output layer."""

    neurons: list[int]
    """Each neuron's index in its layer: the input first, and no output."""
    layers: list[int]
    """Each neuron's layer, as an index into the result's `layers`. A skip leaves some out."""
    names: list[str]
    """The same neurons for people to read."""
    dependences: list[float] = []  # noqa: RUF012
    """Between each of those neurons and the next."""
    ccc: list[float]
    """For each output neuron, the product of the dependences along the path and on to it."""
    variance: float
    """The path's score: the sample variance of `ccc`, or 2 ccc² for a lone output."""
    held: Effect | None = None
    """With all its neurons at their means, the feature included."""
    feature_held: Effect | None = None
    """With the feature alone at its mean. If nothing changes, the path is only a correlation."""


class CvtLayer(Struct):
    """One layer's neurons."""

    name: str
    width: int
    neuron_importance: Vector
    """For each neuron, the share of all paths' total score that passes through it."""
    constant: list[int]
    """The neurons that have one value in every row. Their dependences are 0."""


class LayerPair(Struct):
    """Two connected layers, as indices into the result's `layers`."""

    source: int
    target: int


class EdgeCopula(Struct):
    """The pair copula that was fitted to one edge."""

    layers: tuple[int, int]
    """The layers that the edge leaves and enters."""
    neurons: tuple[int, int]
    """Its neurons in those layers."""
    names: tuple[str, str]
    tau: float
    family: Family
    rotation: int
    """In degrees: 0, 90, 180 or 270."""
    parameters: list[float]
    """Empty for "indep" and for the nonparametric "tll"."""
    tail_dependence: list[list[float]] | None
    """[source low, high][target low, high]: [0][0] is the usual lower coefficient and [1][1] the
    upper. Null for "tll"."""


class CvtResult(Result):
    """The features, neurons, edges and paths that tell the outputs apart."""

    feature_importance: Vector
    """The mean score of each feature's paths (but see `weighing`), scaled to sum to 1; all 0 if no
    path scores."""
    groups: list[str]
    """The features, with the one-hot columns of a category as one; with `by`, an axis's labels."""
    group_importance: Vector
    """The same, with each group as one feature: what it adds to a neuron's weighted sum."""
    grid: OnGrid | None = None
    """`feature_importance` on the metadata's `axes`."""
    paths: list[CvtPath]
    """The best paths, best first."""
    neurons: list[PathNeuron] = []  # noqa: RUF012
    """What the hidden neurons on those paths are made of."""
    held_rows: int = 0
    """How many rows the paths were tested on: all, or a seeded sample of up to 10,000."""
    path_count: int | float
    """How many paths the network has; approximate above 2^53."""
    outputs: list[str]
    """What each output neuron stands for."""
    layers: list[CvtLayer]
    """The input layer first and the output layer last."""
    layer_pairs: list[LayerPair]
    """The connected layers, in the order of `correlations` and `edge_importance`."""
    options: CvtOptions
    weighing: Literal["mean", "shared"] = "mean"
    """How the importances count paths. "mean" is the paper's rule. With "shared", for a network
    with gates, attention, convolution or recurrence, each neuron divides what it carries among
    its senders by their squared dependences, so that a path's length counts for nothing."""
    edge_count: int | None = None
    """How many pairs of neurons are connected. Null in a result from version 0.1."""
    matrices_left_out: str | None = None
    """Why there are no `correlations` and no `edge_importance`, if there are none."""
    copulas: list[EdgeCopula] = []  # noqa: RUF012
    """For the copula estimator: each edge of `paths`, those to the outputs included."""
    correlations: list[Matrix] | None = None
    """For each of `layer_pairs`, the [from][to] dependences."""
    edge_importance: list[Matrix] | None = None
    """For each of `layer_pairs`, the [from][to] sums of the scores of the paths through an edge."""

    def _choice_of_head(self) -> str:
        return (
            "Paths and importances are of all the model's outputs together. What changes when a "
            f"path is held still is measured on {show(self.head)}."
        )
