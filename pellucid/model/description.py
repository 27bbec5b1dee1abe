"""How a model was read, for people and programs to check."""

from typing import Literal

from pellucid.model.grid import Grid
from pellucid.model.heads import Scale, Task
from pellucid.model.network import Network
from pellucid.structs import Label, Struct


class LayerDescription(Struct):
    """A layer of neurons."""

    name: str
    width: int
    activation: str
    """The operators that follow the weighted sum."""
    sources: list[str]
    """The layers that it reads."""


class InputDescription(Struct):
    """An ONNX input."""

    name: str
    dtype: str
    shape: list[int]
    """Of one instance, without the batch axis."""


class ColumnDescription(Struct):
    """One value of an instance."""

    name: str
    kind: Literal["number", "integer", "boolean", "text"]
    categories: list[Label] | None
    """The values that the model's encoder knows."""
    accepts_missing: bool
    """Whether the model imputes a missing value."""
    named: bool = True
    """False when the name is made up, since neither the file nor the metadata gave one."""
    used: bool = True
    """False when the model never reads it, so that an instance may leave it out."""


class GroupDescription(Struct):
    """Features that are reported as one, such as the one-hot columns of a category."""

    name: str
    features: list[int]


class HeadDescription(Struct):
    """One prediction that the model makes."""

    name: str
    neurons: list[int]
    """Its neurons in the output layer."""
    classes: list[Label] | None
    """Null for a regression. With one neuron and two classes, the neuron stands for the second."""
    task: Task | None = None
    rule: str | None = None
    """How the prediction is made. Like `task`, it is null in what release 0.1.0 stored."""
    threshold: float | None = None
    """Null unless a threshold decides."""
    favourable: list[Label] = []  # noqa: RUF012
    scale: Scale | None = None
    parts: list[str] = []  # noqa: RUF012
    """The names under which its labels, or its numbers, can be explained one at a time."""


class Description(Struct):
    """A network without its weights."""

    features: list[str]
    """The columns that enter the first dense layer, after the model's own preprocessing."""
    layers: list[LayerDescription]
    """The input layer first, the output layer last."""
    inputs: list[InputDescription]
    columns: list[ColumnDescription]
    """What an instance holds, in order."""
    groups: list[GroupDescription]
    heads: list[HeadDescription]
    output_names: list[str]
    """What each output neuron stands for."""
    left_out: dict[str, str] = {}  # noqa: RUF012
    """The file's outputs that cannot be explained, each with the reason."""
    grid: Grid | None = None


def describe(network: Network) -> Description:
    """What users need to know to call a model and to read its explanations."""
    layers = network.layers
    return Description(
        features=list(network.features),
        layers=[
            LayerDescription(
                name=layer.name,
                width=layer.width,
                activation=layer.activation,
                sources=[layers[source].name for source in layer.sources],
            )
            for layer in layers
        ],
        inputs=[
            InputDescription(name=entry.name, dtype=entry.dtype, shape=list(entry.shape))
            for entry in network.inputs
        ],
        columns=[
            ColumnDescription(
                name=column.name,
                kind=column.kind,
                categories=list(column.categories) or None,
                accepts_missing=column.missing is not None,
                named=column.named,
                used=column.used,
            )
            for column in network.columns
        ],
        groups=[GroupDescription(name=g.name, features=list(g.features)) for g in network.groups],
        heads=[
            HeadDescription(
                name=head.name,
                neurons=list(head.neurons),
                classes=None if head.classes is None else list(head.classes),
                task=head.task,
                rule=head.rule,
                threshold=head.threshold,
                favourable=list(head.favourable),
                scale=head.scale,
                parts=[part.name for part in head.parts if part is not head],
            )
            for head in network.heads
        ],
        output_names=list(network.output_names),
        grid=network.grid,
        left_out=dict(network.left_out),
    )
