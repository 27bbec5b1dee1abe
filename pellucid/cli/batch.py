"""`pellucid batch`."""

import sys
from pathlib import Path
from typing import Any, cast

import click

from pellucid.cli.display import print_sheets, progress_bar, report_data
from pellucid.cli.flags import flags_of, options_from
from pellucid.cli.inputs import DATA_HELP, FILES, load_model
from pellucid.cli.output import choose_format, open_output
from pellucid.cli.reference import REFERENCE, load_rows
from pellucid.cli.reports import REPORT_FLAGS, ReportFiles
from pellucid.cpus import usable_cpus
from pellucid.methods.batch import Batch, BatchOptions
from pellucid.methods.batch.analysis import Format
from pellucid.sheets import filled
from pellucid.sheets.batch import SHEETS

_FORMATS = ("parquet", "csv")
_OUTPUT = [
    click.Option(
        ["-o", "--output"],
        type=click.Path(path_type=Path, readable=False, allow_dash=True),
        required=True,
        metavar="FILE",
        help="The table to write, or - for standard output.",
    ),
    click.Option(
        ["-f", "--format", "format_"],
        type=click.Choice(_FORMATS),
        help="[default: from the output file's ending; CSV on standard output]",
    ),
]


@click.command(
    "batch",
    params=[
        *FILES,
        REFERENCE,
        *flags_of(BatchOptions),
        *_OUTPUT,
        *REPORT_FLAGS,
    ],
    help="Explain every row into a Parquet or CSV file. A bad row gets an error, and the others "
    f"are explained.\n\n{DATA_HELP}",
)
def command(
    model: Path,
    data: Path,
    metadata: Path | None,
    preprocessor: Path | None,
    reference: Path | None,
    output: Path,
    format_: str | None,
    **flags: Any,
) -> None:
    files = ReportFiles.take(flags)
    options, piped = options_from(BatchOptions, flags), str(output) == "-"
    format_ = choose_format(format_ or ("csv" if piped else None), output, _FORMATS)
    loaded = load_model(model, metadata, preprocessor)
    inputs = [*loaded.files, *filter(None, [data, reference])]
    with open_output(output, inputs) as sink, files.open(inputs, output) as write_files:
        network, given = load_rows(
            loaded.network,
            data,
            reference,
            hashed=bool(files.report),
            aside=options.keep,
            lenient=True,
        )
        with progress_bar("batch", wanted=not sink.isatty()) as progress:
            analysis = Batch(network, given.rows, options, usable_cpus())
            result = analysis.write(sink, cast("Format", format_), progress)
        write_files("batch", result, loaded, given)
    summary = f"Explained: {result.explained:,}. With an error: {result.failed:,}."
    stream = (sys.stderr if piped else sys.stdout).buffer
    print_sheets([summary, *filled(SHEETS, result)], stream)
    report_data(result)
