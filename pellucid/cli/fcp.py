"""`pellucid fcp`."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from pellucid.arrays import runs
from pellucid.cli.display import print_sheets, progress_bar
from pellucid.cli.invocation import REFERENCE, Invocation, method_command
from pellucid.cli.output import LIMIT, TABLE_ROWS, write_replies
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Progress, Result, describe_input
from pellucid.methods.fcp import FcpOptions, FcpResult, cost, explain
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.sheets import Sheet
from pellucid.sheets.fcp import layer_parts, output_parts

if TYPE_CHECKING:
    import pyarrow as pa

_CHUNK_NUMBERS = 1 << 21
"""How many numbers of the result are held at a time."""


def _work(run: Invocation[FcpOptions]) -> Result:
    options, limit = run.options, run.flags["limit"]
    if run.format == "csv" and options.layers != "output":
        raise OptionError("CSV has no place for hidden layers. Use JSON, or leave out --layers.")
    network, rows = run.load()
    if run.wants_figures:
        from pellucid.figures.contents import MOST_ROWS
        from pellucid.methods.shapley import find_reference

        with suppress(OptionError):  # the report says that it has none
            network = replace(network, reference=find_reference(network, None, rows))
        run.draw(explain(network, rows.part(0, limit).part(0, MOST_ROWS), options))
    if run.format == "table":
        first = explain(network, rows.part(0, limit or TABLE_ROWS), options, usable_cpus())
        _print(first, len(rows), run.sink)
    else:
        with progress_bar("fcp", wanted=not run.sink.isatty()) as progress:
            write = write_replies if run.format == "json" else _write_csv
            write(_in_chunks(network, rows.part(0, limit), options, progress), run.sink)
    return describe_input(network, options.find_head(network), rows)


def _in_chunks(
    network: Network, rows: Rows, options: FcpOptions, progress: Progress
) -> Iterator[FcpResult]:
    for chunk in runs(len(rows), _CHUNK_NUMBERS / cost(network, 1, options)[1]):
        part = rows.part(chunk.start, chunk.stop)
        yield explain(network, part, options, usable_cpus(), first_row=chunk.start)
        progress(chunk.stop / len(rows))


def _write_csv(results: Iterable[FcpResult], sink: BinaryIO) -> None:
    from pellucid.tables.writing import write_csv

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


_SUMMARY = "Show what the neurons are made of, in each row (FCP)."
command = method_command("fcp", _SUMMARY, FcpOptions, _work, [REFERENCE, LIMIT])
