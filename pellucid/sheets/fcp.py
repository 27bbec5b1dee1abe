"""The tables of FCP."""

import numpy as np

from pellucid.methods.fcp import FcpResult
from pellucid.sheets import Cell, Sheet, value_text


def output_parts(result: FcpResult, count: int | None = None) -> Sheet:
    predictions, marks, lines = result.predictions, result.marks, []
    for row, features in enumerate(result.top_features(count)):
        lead: tuple[Cell, Cell] = (
            result.rows.first_row + row + 1,
            value_text(np.asarray(predictions[row]).tolist(), 6),
        )
        for feature in features:
            part = float(feature["composition"])
            value = value_text(feature["value"]) + " (unknown)" * (
                marks[row].get(feature["name"]) == "unknown"
            )
            lines.append((*lead, feature["name"], value, part, _bar(part)))
            lead = None, None
    target = result.options.target
    neuron = "each prediction's output neuron" if target is None else f"the neuron of {target}"
    title = f"What {neuron} is made of"
    return Sheet(title, ["row", "prediction", "feature", "value", "composition", ""], lines)


def layer_parts(result: FcpResult, name: str) -> Sheet:
    activations, compositions = result.layers[name]
    grouped = result.network.sum_groups(compositions)
    largest = np.abs(grouped).argmax(axis=2)
    lines = []
    for (row, neuron), group in np.ndenumerate(largest):
        part = float(grouped[row, neuron, group])
        feature = result.network.groups[group].name if part else None
        lines.append((row + 1, neuron, float(activations[row, neuron]), feature, part))
    header = ["row", "neuron", "activation", "largest feature", "composition"]
    return Sheet(f"Layer {name}", header, lines, shown=50)


def _bar(part: float) -> str:
    return ("+" if part > 0 else "-") * round(20 * abs(part))
