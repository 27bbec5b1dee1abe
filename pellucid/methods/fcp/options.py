"""What a caller of FCP may choose, and what the reply holds."""

from typing import Literal

from pydantic import Field

from pellucid.errors import OptionError
from pellucid.methods.analysis import AxisOptions
from pellucid.model.columns import Mark
from pellucid.model.heads import Head
from pellucid.model.network import Network
from pellucid.structs import Label, Matrix, Struct, Vector


class FcpOptions(AxisOptions):
    """Options of Forward Composition Propagation."""

    layers: Literal["output", "all"] | list[str] = "output"
    """Whose compositions to give beside the output neurons': every hidden layer's with "all", or
    those of the hidden layers named."""
    top: int | None = Field(None, ge=1)
    """Also list this many features by name, the largest part of the class's composition first."""
    target: Label | None = None
    """The class whose top features to list, 5 unless `top` is given. By default, the predicted
    class; of several labels, the one with the highest score. For a regression with
    several outputs, the index of one."""

    def hidden_layers(self, network: Network) -> list[int]:
        """The indices of the hidden layers asked for."""
        if self.layers == "output":
            return []
        known = {layer.name: index for index, layer in enumerate(network.layers[1:], start=1)}
        names = known if self.layers == "all" else self.layers
        if unknown := [name for name in names if name not in known]:
            raise OptionError(f"The model has no layer '{unknown[0]}'. Choose from {list(known)}.")
        return sorted({known[name] for name in names if name != "output"})

    def target_index(self, head: Head) -> int | None:
        """The class, or the output of a regression, that was asked for."""
        return None if self.target is None else head.find_class(self.target)


class TopFeature(Struct):
    """A feature's part in a class's composition. One-hot columns are summed into their source."""

    name: str
    value: Label | list[Label | None] | None
    """As it was typed; null if it was missing, a list if the feature draws on several columns."""
    composition: float
    """Positive when more of the feature excites the class's neuron."""


class HiddenLayer(Struct):
    """The neurons of one hidden layer."""

    name: str
    activations: Vector
    compositions: Matrix
    """[width][N]"""


class Explanation(Struct):
    """FCP for one instance."""

    prediction: Label | list[int] | list[float]
    """The predicted class, a 0 or 1 for each of several labels, or a regression's value."""
    output: Vector
    """The model's own output; those of several heads side by side."""
    compositions: Matrix
    """[M output neurons][N features]. The absolute values of each row sum to 1, or all are 0."""
    values: list[Label | None]
    """The instance as it was typed, one value for each of `columns`."""
    marks: dict[str, Mark] | None = None
    """Only if there are any: the columns whose value the model does not know, or filled in."""
    inputs: Vector
    """The N features as the network saw them, after its preprocessing; 1 if embedded."""
    target: Label | None = None
    """With `top`: the class that `top_features` explains."""
    top_features: list[TopFeature] | None = None
    scores: Vector | None = None
    """With `top`: the activations of the M output neurons."""
    layers: list[HiddenLayer] | None = None


class FcpReply(Struct):
    """FCP for some instances."""

    features: list[str]
    """The N columns that enter the first dense layer."""
    columns: list[str]
    """The model's raw input columns."""
    output_names: list[str]
    """What each of the M output neurons stands for."""
    rule: str
    """How the model's scores became its predictions."""
    left_out: dict[str, str]
    """The file's outputs that are not explained, each with the reason."""
    explanations: list[Explanation]
