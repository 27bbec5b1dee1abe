"""The tables of FCP."""

from itertools import islice

import numpy as np

from pellucid.methods.fcp import FcpResult
from pellucid.sheets import Cell, Sheet, value_text

_LISTED = 50


def output_parts(result: FcpResult, count: int | None = None) -> Sheet:
    predictions, marks, lines = result.predictions, result.marks, []
    for row, features in enumerate(result.top_features(count)):
        lead: tuple[Cell, Cell] = result.rows.first_row + row + 1, value_text(predictions[row], 6)
        for feature in features:
            name, part = feature["name"], float(feature["composition"])
            value = value_text(feature["value"], mark=marks[row].get(name))
            lines.append((*lead, name, value, part, _bar(part)))
            lead = None, None
    target = result.options.target
    neuron = "each prediction's output neuron" if target is None else f"the neuron of {target}"
    title = f"What {neuron} is made of"
    return Sheet(title, ["row", "prediction", "feature", "value", "composition", ""], lines)


def layer_parts(result: FcpResult, name: str) -> Sheet:
    activations, compositions = result.layers[name]
    grouped = result.network.sum_groups(
        compositions[: 1 + _LISTED // compositions.shape[1], :_LISTED]
    )
    lines = []
    for (row, neuron), group in islice(np.ndenumerate(np.abs(grouped).argmax(axis=2)), _LISTED):
        part = float(grouped[row, neuron, group])
        feature = result.network.groups[group].name if part else None
        lines.append((row + 1, neuron, float(activations[row, neuron]), feature, part))
    header = ["row", "neuron", "activation", "largest feature", "composition"]
    more = activations.size - len(lines)
    return Sheet(
        f"Layer {name}",
        header,
        lines,
        note=f"and {more:,} more, which are in the JSON" * (more > 0),
    )


def _bar(part: float) -> str:
    return ("+" if part > 0 else "-") * round(20 * abs(part))
