"""`pellucid importance`."""

from pellucid.cli.display import Sheet
from pellucid.cli.jobs import job_command
from pellucid.methods.importance import Importance, ImportanceResult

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


command = job_command(
    Importance,
    "Find the features that a model's decisions and neurons are made of, over a data set.",
    {"importance": _importance, "neurons": _neurons},
)
