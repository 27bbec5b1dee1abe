"""A command for any `Analysis`: its flags come from its options, and its output from its result."""

from pathlib import Path
from typing import Any

import click

from pellucid.cli.display import print_sheets, progress_bar, report_data, write_sheet
from pellucid.cli.flags import flags_of, options_from
from pellucid.cli.inputs import (
    DATA,
    DATA_HELP,
    METADATA,
    MODEL,
    PREPROCESSOR,
    load_model,
)
from pellucid.cli.output import choose_format, open_output, output_flags
from pellucid.cli.reference import REFERENCE, load_rows
from pellucid.cli.reports import REPORT_FLAGS, ReportFiles
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Analysis, OptionsT, ResultT
from pellucid.sheets import Sheet, Sheets, filled


def job_command(
    analysis_type: type[Analysis[OptionsT, ResultT]],
    summary: str,
    sheets: Sheets[ResultT],
    *,
    reference: bool = False,
) -> click.Command:
    """CSV holds the first of the `sheets`. With `reference`, the command takes such rows."""
    options_type = analysis_type.options_type

    def run(
        model: Path,
        data: Path,
        metadata: Path | None,
        preprocessor: Path | None,
        output: Path | None,
        format_: str | None,
        table: str | None,
        **flags: Any,
    ) -> None:
        files, typical = ReportFiles.take(flags), flags.pop("reference") if reference else None
        options, format_ = options_from(options_type, flags), choose_format(format_, output)
        loaded = load_model(model, metadata, preprocessor)
        inputs = [*loaded.files, *filter(None, [data, typical])]
        with open_output(output, inputs) as sink:
            with (
                files.open(inputs, output) as write_files,
                progress_bar(analysis_type.kind) as progress,
            ):
                network, given = load_rows(
                    loaded.network,
                    data,
                    typical,
                    hashed=bool(files.report),
                    aside=options.other_columns,
                    lenient=analysis_type.takes_bad_rows,
                )
                result = analysis_type(network, given.rows, options, usable_cpus()).run(progress)
                write_files(analysis_type.kind, result, loaded, given)
            if format_ == "json":
                sink.write(result.to_json() + b"\n")
            elif format_ == "csv":
                write_sheet(tables_of(result, table)[0], sink)
            else:
                print_sheets(tables_of(result, table), sink)
        report_data(result)

    def tables_of(result: ResultT, only: str | None) -> list[Sheet]:
        if not (made := filled({only: sheets[only]} if only else sheets, result)):
            raise OptionError(f"With these options there is no table '{only}'.")
        return made

    table_flag = click.Option(
        ["--table"],
        type=click.Choice(list(sheets)),
        help="Give only this table. CSV holds one: by default, the first.",
    )
    return click.Command(
        analysis_type.kind,
        callback=run,
        params=[
            MODEL,
            DATA,
            METADATA,
            PREPROCESSOR,
            *[REFERENCE] * reference,
            *flags_of(options_type),
            *output_flags(),
            table_flag,
            *REPORT_FLAGS,
        ],
        help=f"{summary}\n\n{DATA_HELP}",
    )
