"""The tables of the importance audit."""

from pellucid.methods.importance.result import ImportanceResult
from pellucid.sheets import Sheet, Sheets

_SHOWN_CLASSES = 10


def _importance(result: ImportanceResult) -> Sheet:
    columns = {"importance": result.group_importance.tolist()}
    for own in result.by_class[:_SHOWN_CLASSES]:
        if own.group_importance is not None:
            columns[f"predicted {own.label}"] = own.group_importance.tolist()
    lines = sorted(zip(result.groups, *columns.values(), strict=True), key=lambda line: -line[1])
    title = f"Feature importance over {result.rows:,} rows"
    return Sheet(title, ["feature", *columns], lines, shown=25)


def _neurons(result: ImportanceResult) -> Sheet:
    lines = [
        (layer.name, neuron, float(layer.active_share[neuron]), ", ".join(groups))
        for layer in result.layers
        for neuron, groups in enumerate(layer.top_groups)
    ]
    header = ["layer", "neuron", "active share", "largest features"]
    return Sheet("What the neurons are made of", header, lines, shown=25)


SHEETS: Sheets[ImportanceResult] = {"importance": _importance, "neurons": _neurons}
