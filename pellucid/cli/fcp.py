"""`pellucid fcp`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click
import numpy as np

from pellucid.cli.display import print_sheets, progress_bar, report_data
from pellucid.cli.flags import flags_of, options_from
from pellucid.cli.inputs import DATA_HELP, FILES, load_model
from pellucid.cli.output import (
    LIMIT,
    TABLE_ROWS,
    choose_format,
    open_output,
    output_flags,
    write_replies,
)
from pellucid.cli.reference import REFERENCE, load_rows
from pellucid.cli.reports import REPORT_FLAGS, ReportFiles
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Progress, describe_input
from pellucid.methods.fcp import FcpOptions, FcpResult, cost, explain
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.sheets import Sheet
from pellucid.sheets.fcp import layer_parts, output_parts

if TYPE_CHECKING:
    import pyarrow as pa

_CHUNK_NUMBERS = 1 << 21
"""How many numbers of the result are held at a time."""


@click.command(
    "fcp",
    params=[
        *FILES,
        REFERENCE,
        *flags_of(FcpOptions),
        LIMIT,
        *output_flags(),
        *REPORT_FLAGS,
    ],
    help=f"Show what the neurons are made of, in each row (FCP).\n\n{DATA_HELP}",
)
def command(
    model: Path,
    data: Path,
    metadata: Path | None,
    preprocessor: Path | None,
    reference: Path | None,
    limit: int | None,
    output: Path | None,
    format_: str | None,
    **flags: Any,
) -> None:
    files = ReportFiles.take(flags)
    options, format_ = options_from(FcpOptions, flags), choose_format(format_, output)
    if format_ == "csv" and options.layers != "output":
        raise OptionError("CSV has no place for hidden layers. Use JSON, or leave out --layers.")
    loaded = load_model(model, metadata, preprocessor)
    inputs = [*loaded.files, *filter(None, [data, reference])]
    with open_output(output, inputs) as sink:
        with files.open(inputs, output) as write_files:
            network, given = load_rows(loaded.network, data, reference, hashed=bool(files.report))
            rows = given.rows
            if files.wanted:
                from pellucid.figures.fcp import MOST_ROWS

                first = rows.part(0, limit).part(0, MOST_ROWS)
                typical = network.reference or (rows if len(rows) > 1 else None)
                write_files(
                    "fcp",
                    explain(replace(network, reference=typical), first, options),
                    loaded,
                    given,
                )
        limit = limit or (TABLE_ROWS if format_ == "table" else len(rows))
        wanted = rows.part(0, limit)
        if format_ == "table":
            _print(explain(network, wanted, options, usable_cpus()), len(rows), sink)
        else:
            with progress_bar("fcp", wanted=not sink.isatty()) as progress:
                write = write_replies if format_ == "json" else _write_csv
                write(_in_chunks(network, wanted, options, progress), sink)
    report_data(describe_input(network, options.find_head(network), rows))


def _in_chunks(
    network: Network, rows: Rows, options: FcpOptions, progress: Progress
) -> Iterator[FcpResult]:
    step = max(1, _CHUNK_NUMBERS // cost(network, 1, options)[1])
    for start in range(0, len(rows), step):
        chunk = rows.part(start, start + step)
        yield explain(network, chunk, options, usable_cpus(), first_row=start)
        progress((start + len(chunk)) / len(rows))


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
    parts: list[Sheet | str] = [output_parts(result)]
    parts += [layer_parts(result, name) for name in result.layers]
    if (shown := len(result.rows)) < total:
        parts += ["", f"The first {shown:,} of {total:,} rows. JSON and CSV have them all."]
    print_sheets(parts, sink)
