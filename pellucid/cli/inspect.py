"""`pellucid inspect`."""

from collections.abc import Iterator
from pathlib import Path

import click

from pellucid.cli.display import listed, print_sheets
from pellucid.cli.inputs import METADATA, MODEL, PREPROCESSOR, load_model
from pellucid.cli.output import choose_format, open_output, output_flags
from pellucid.model.description import ColumnDescription, Description, HeadDescription, describe
from pellucid.phrases import show
from pellucid.sheets import Sheet

_FORMATS = ("table", "json")


@click.command("inspect", params=[MODEL, METADATA, PREPROCESSOR, *output_flags(_FORMATS)])
def command(
    model: Path,
    metadata: Path | None,
    preprocessor: Path | None,
    output: Path | None,
    format_: str | None,
) -> None:
    """Show how a model's graph was read: its columns, layers and outputs.

    MODEL is an ONNX file, with any external weights beside it.
    """
    format_ = choose_format(format_, output, _FORMATS)
    loaded = load_model(model, metadata, preprocessor)
    description = describe(loaded.network)
    with open_output(output, loaded.files) as sink:
        if format_ == "json":
            sink.write(description.to_json() + b"\n")
        else:
            print_sheets(_parts(description), sink)


def _parts(model: Description) -> Iterator[Sheet | str]:
    widths = "-".join(str(layer.width) for layer in model.layers)
    widths = widths if len(model.layers) <= 12 else f"{len(model.layers)}-layer"
    inputs = [f"{entry.name} ({entry.dtype}{entry.shape})" for entry in model.inputs]
    yield f"A {widths} network. Inputs: {listed(inputs)}."
    columns = [
        (c.name, c.kind, _when_missing(c), listed(c.categories or ())) for c in model.columns
    ]
    yield Sheet("Columns", ["name", "kind", "missing value", "categories"], columns, shown=50)
    if groups := [
        (group.name, listed([model.features[index] for index in group.features]))
        for group in model.groups
        if len(group.features) > 1
    ]:
        yield Sheet("Features that are reported as one", ["name", "features"], groups, shown=50)
    layers = [(one.name, one.width, one.activation, listed(one.sources)) for one in model.layers]
    yield Sheet("Layers", ["name", "width", "activation", "reads"], layers)
    heads = [(head.name, len(head.neurons), _meaning(head)) for head in model.heads]
    yield Sheet("Outputs", ["name", "neurons", "predicts"], heads)
    yield from (head.rule for head in model.heads if head.rule)
    for name, reason in model.left_out.items():
        yield f"Output {show(name)} is left out. {reason}"


def _when_missing(column: ColumnDescription) -> str:
    return "unused" if not column.used else "imputed" if column.accepts_missing else "refused"


def _meaning(head: HeadDescription) -> str:
    if head.classes is None:
        return "a number"
    if head.task == "multilabel":
        return f"any of {listed(head.classes)}"
    lone = f" (the neuron stands for {head.classes[-1]})" if len(head.neurons) == 1 else ""
    return f"one of {listed(head.classes)}{lone}"
