"""`pellucid fcp`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click
import numpy as np

from pellucid.cli.display import Sheet, print_sheets, progress_bar, report_data
from pellucid.cli.evidence import EVIDENCE_FLAGS, Evidence
from pellucid.cli.flags import flags_of, options_from
from pellucid.cli.inputs import DATA, DATA_HELP, METADATA, MODEL, load_data, load_model
from pellucid.cli.output import choose_format, open_output, output_flags
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Progress
from pellucid.methods.fcp import FcpOptions, FcpResult, cost, explain
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.sheets import Cell
from pellucid.structs import to_json

if TYPE_CHECKING:
    import pyarrow as pa

_CHUNK_NUMBERS = 1 << 21
"""How many numbers of the result are held at a time."""

_LIMIT = click.Option(
    ["-n", "--limit"],
    type=click.IntRange(min=1),
    metavar="N",
    help="Explain only the first N rows.  [default: 20 for a table, else all]",
)
_TABLE_ROWS = 20


@click.command(
    "fcp",
    params=[MODEL, DATA, METADATA, *flags_of(FcpOptions), _LIMIT, *output_flags(), *EVIDENCE_FLAGS],
    help=f"Explain each row's prediction by its features (FCP).\n\n{DATA_HELP}",
)
def command(
    model: Path,
    data: Path,
    metadata: Path | None,
    limit: int | None,
    output: Path | None,
    format_: str | None,
    **flags: Any,
) -> None:
    evidence = Evidence.take(flags)
    options, format_ = options_from(FcpOptions, flags), choose_format(format_, output)
    if format_ == "csv" and options.layers != "output":
        raise OptionError("CSV has no place for hidden layers. Use JSON, or leave out --layers.")
    loaded = load_model(model, metadata)
    network, inputs = loaded.network, [*loaded.files, data]
    with open_output(output, inputs) as sink:
        with evidence.open(inputs, output) as write_evidence:
            given = load_data(network, data, hashed=bool(evidence.report))
            rows = given.rows
            if evidence.wanted:
                from pellucid.figures.fcp import MOST_ROWS

                first = replace(rows, values=rows.values[:limit][:MOST_ROWS])
                write_evidence("fcp", explain(network, first, options), loaded, given)
        limit = limit or (_TABLE_ROWS if format_ == "table" else len(rows))
        wanted = replace(rows, values=rows.values[:limit])
        if format_ == "table":
            _print(explain(network, wanted, options, usable_cpus()), len(rows), sink)
        else:
            with progress_bar("fcp", wanted=not sink.isatty()) as progress:
                write = _write_json if format_ == "json" else _write_csv
                write(_in_chunks(network, wanted, options, progress), sink)
    report_data(rows)


def _in_chunks(
    network: Network, rows: Rows, options: FcpOptions, progress: Progress
) -> Iterator[FcpResult]:
    step = max(1, _CHUNK_NUMBERS // cost(network, 1, options)[1])
    for start in range(0, len(rows), step):
        chunk = replace(rows, values=rows.values[start : start + step])
        yield explain(network, chunk, options, usable_cpus(), first_row=start)
        progress((start + len(chunk)) / len(rows))


def _write_json(results: Iterable[FcpResult], sink: BinaryIO) -> None:
    """The service's reply, with what the table's columns were used for."""
    for number, result in enumerate(results):
        reply, rows = result.reply(), result.rows
        explanations = reply.pop("explanations")
        if number == 0:
            reply["sources"] = rows.sources
            reply["unused_columns"] = [] if rows.unused is None else rows.unused.column_names
            sink.write(to_json(reply)[:-1] + b',"explanations":[')
        sink.writelines([b"," * (number > 0), memoryview(to_json(explanations))[1:-1]])
    sink.write(b"]}\n")


def _write_csv(results: Iterable[FcpResult], sink: BinaryIO) -> None:
    from pellucid.tables import write_csv

    write_csv(_batches(results), sink)


def _batches(results: Iterable[FcpResult]) -> Iterator["pa.RecordBatch"]:
    """A line for each row: what the model gave, and each feature's part in the explained class."""
    import pyarrow as pa

    done = 0
    for result in results:
        network, head = result.network, result.head
        columns = {"row": np.arange(done + 1, (done := done + len(result.rows)) + 1)}
        if head.classes is not None:
            labels = np.array(list(map(str, head.classes)))
            if head.task == "multilabel":
                columns |= {
                    f"prediction {n}": p for n, p in zip(labels, result.predicted.T, strict=True)
                }
            else:
                columns["prediction"] = labels[result.predicted]
            columns["explains"] = labels[result.targets]
        names = head.classes if len(head.classes or ()) == len(head.outputs) else None
        outputs = [f"output {name}" for name in names or range(len(head.outputs))]
        parts = [f"composition {group.name}" for group in network.groups]
        numbers = np.hstack([result.output[:, head.outputs], result.grouped])
        yield pa.record_batch(
            [*columns.values(), *np.ascontiguousarray(numbers.T)], [*columns, *outputs, *parts]
        )


def _print(result: FcpResult, total: int, sink: BinaryIO) -> None:
    parts: list[Sheet | str] = [_top_features(result)]
    parts += [_layer(result, name) for name in result.layers]
    if (shown := len(result.rows)) < total:
        parts += ["", f"The first {shown:,} of {total:,} rows. JSON and CSV have them all."]
    print_sheets(parts, sink)


def _top_features(result: FcpResult) -> Sheet:
    predictions, lines = result.predictions, []
    for row, features in enumerate(result.top_features()):
        lead: tuple[Cell, Cell] = row + 1, _value(np.asarray(predictions[row]).tolist(), 6)
        for feature in features:
            part = float(feature["composition"])
            lines.append((*lead, feature["name"], _value(feature["value"]), part, _bar(part)))
            lead = None, None
    target = result.options.target
    title = f"The features that make up {'each prediction' if target is None else target}"
    return Sheet(title, ["row", "prediction", "feature", "value", "composition", ""], lines)


def _layer(result: FcpResult, name: str) -> Sheet:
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


def _value(value: object, digits: int = 10) -> str:
    if isinstance(value, list):
        return ", ".join(_value(entry, digits) for entry in value)
    if isinstance(value, float):
        return f"{value:.{digits}g}"
    return "(missing)" if value is None else str(value)


def _bar(part: float) -> str:
    return ("+" if part > 0 else "-") * round(20 * abs(part))
