"""`pellucid shapley`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO, cast

import click

from pellucid.arrays import runs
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
from pellucid.methods.analysis import Progress, describe_input
from pellucid.methods.batch import Batch, BatchOptions
from pellucid.methods.batch.analysis import Format
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import (
    Explainer,
    ShapleyOptions,
    ShapleyResult,
    find_reference,
)
from pellucid.model.columns import Rows
from pellucid.sheets.shapley import reasons

_FORMATS = ("table", "json", "csv", "parquet")
_CHUNK_NUMBERS = 1 << 16


@click.command(
    "shapley",
    params=[
        *FILES,
        REFERENCE,
        *flags_of(ShapleyOptions),
        LIMIT,
        *output_flags(_FORMATS),
        *REPORT_FLAGS,
    ],
    help=f"Say why each row has its prediction, with Shapley values.\n\n{DATA_HELP}",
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
    options = options_from(ShapleyOptions, flags)
    format_ = choose_format(format_, output, _FORMATS)
    loaded = load_model(model, metadata, preprocessor)
    inputs = [*loaded.files, *filter(None, [data, reference])]
    with open_output(output, inputs) as sink, files.open(inputs, output) as write_files:
        network, given = load_rows(loaded.network, data, reference, hashed=bool(files.report))
        explainer = Explainer(network, find_reference(network, None, given.rows), options)
        if files.wanted:
            from pellucid.figures.shapley import MOST_ROWS

            first = given.rows.part(0, limit).part(0, MOST_ROWS)
            write_files("shapley", explainer.explain(first, usable_cpus()), loaded, given)
        rows = given.rows.part(0, limit or (TABLE_ROWS if format_ == "table" else None))
        with progress_bar("shapley", wanted=not sink.isatty()) as progress:
            _write(explainer, rows, len(given.rows), format_, sink, progress)
    report_data(describe_input(network, explainer.head, given.rows))


def _write(
    explainer: Explainer, rows: Rows, total: int, format_: str, sink: BinaryIO, progress: Progress
) -> None:
    if format_ == "json":
        write_replies(_in_chunks(explainer, rows, progress), sink)
    elif format_ == "table":
        more = f"The first {len(rows):,} of {total:,} rows. The other formats have them all."
        sheet = reasons(explainer.explain(rows, usable_cpus(), progress=progress))
        print_sheets([sheet, *(["", more] if len(rows) < total else [])], sink)
    else:
        network = replace(explainer.network, reference=explainer.reference)
        options = BatchOptions(**explainer.options.model_dump(exclude_none=True))
        Batch(network, rows, options, usable_cpus()).write(sink, cast("Format", format_), progress)


def _in_chunks(explainer: Explainer, rows: Rows, progress: Progress) -> Iterator[ShapleyResult]:
    chunks = runs(len(rows), _CHUNK_NUMBERS / len(explainer.players))
    for chunk, stage in zip(chunks, Pool(1, progress).stages([1] * len(chunks)), strict=True):
        part = rows.part(chunk.start, chunk.stop)
        yield explainer.explain(part, usable_cpus(), chunk.start, stage.progress)
