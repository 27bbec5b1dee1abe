"""The tables of the importance audit."""

from pellucid.methods.audit.yardstick import CheckedResult
from pellucid.methods.importance.result import ImportanceResult
from pellucid.sheets import Sheet, Sheets

_SHOWN_CLASSES = 10


def _frequent_classes(result: ImportanceResult) -> tuple[list[int], str]:
    """The places of the classes that get a column, and a note if any others were predicted."""
    sizes = [own.rows for own in result.by_class]
    places = sorted(range(len(sizes)), key=lambda place: -sizes[place])
    note = f"Only the {_SHOWN_CLASSES} most frequent classes have a column. The JSON has them all."
    return sorted(places[:_SHOWN_CLASSES]), note * any(sizes[k] for k in places[_SHOWN_CLASSES:])


def _importance(result: ImportanceResult) -> Sheet:
    columns = {"importance": result.group_importance.tolist()}
    if result.shapley:
        columns["mean absolute Shapley value"] = result.shapley.importance.tolist()
    places, note = _frequent_classes(result)
    for own in (result.by_class[place] for place in places):
        if own.group_importance is not None:
            columns[f"predicted {own.label}"] = own.group_importance.tolist()
    lines = sorted(zip(result.groups, *columns.values(), strict=True), key=lambda line: -line[1])
    title = f"What the predicted output's neuron is made of (FCP), over {result.rows:,} rows"
    return Sheet(title, ["feature", *columns], lines, shown=25, note=note)


def _levels(result: ImportanceResult) -> Sheet:
    places, note = _frequent_classes(result)
    classes = [f"predicted {result.by_class[place].label}" for place in places] or ["composition"]
    lines = [
        (one.group, one.level, sum(one.rows), *(one.composition[place] for place in places or [0]))
        for one in result.levels
    ]
    title = "The mean composition of each level of a category"
    return Sheet(title, ["category", "level", "rows", *classes], lines, shown=25, note=note)


def disagreements(result: CheckedResult) -> Sheet:
    lines = (
        [(d.name, d.fcp, d.shapley) for d in result.shapley.disagreements] if result.shapley else []
    )
    return Sheet(
        "Where FCP and the Shapley values disagree",
        ["feature", "share by FCP", "share by Shapley"],
        lines,
    )


def _neurons(result: ImportanceResult) -> Sheet:
    lines = [
        (layer.name, neuron, float(layer.active_share[neuron]), ", ".join(groups))
        for layer in result.layers
        for neuron, groups in enumerate(layer.top_groups)
    ]
    header = ["layer", "neuron", "active share", "largest features"]
    return Sheet("What the neurons are made of", header, lines, shown=25)


SHEETS: Sheets[ImportanceResult] = {
    "importance": _importance,
    "levels": _levels,
    "disagreements": disagreements,
    "neurons": _neurons,
}
