"""A command for any `Analysis`: its flags come from its options, and its output from its result."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from pellucid.cli.display import print_sheets, progress_bar, report_data, write_sheet
from pellucid.cli.flags import flags_of, options_from
from pellucid.cli.inputs import DATA_HELP, FILES, load_model
from pellucid.cli.output import choose_format, open_output, output_flags
from pellucid.cli.reference import REFERENCE, load_rows
from pellucid.cli.reports import REPORT_FLAGS, ReportFiles
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Analysis, OptionsT, ResultT
from pellucid.sheets import Sheet, Sheets, filled

if TYPE_CHECKING:
    from pellucid.methods.repair.result import RepairResult

_SAVE = click.Option(
    ["--save"],
    type=click.Path(path_type=Path, readable=False, dir_okay=False),
    required=True,
    metavar="FILE",
    help="Write the new ONNX model here. If no candidate is good enough, the command fails.",
)


def job_command(
    analysis_type: type[Analysis[OptionsT, ResultT]],
    summary: str,
    sheets: Sheets[ResultT],
    *,
    reference: bool = False,
    saves: bool = False,
) -> click.Command:
    """CSV holds the first of the `sheets`. With `reference`, the command takes such rows.

    One that `saves` writes the model that it makes, and fails if it has made none.
    """
    options_type = analysis_type.options_type

    def run(
        model: Path,
        data: Path,
        metadata: Path | None,
        preprocessor: Path | None,
        output: Path | None,
        format_: str | None,
        table: str | None,
        save: Path | None = None,
        **flags: Any,
    ) -> None:
        files, typical = ReportFiles.take(flags), flags.pop("reference") if reference else None
        options, format_ = options_from(options_type, flags), choose_format(format_, output)
        loaded = load_model(model, metadata, preprocessor)
        inputs = [*loaded.files, *filter(None, [data, typical])]
        if save and save.resolve() in [p.resolve() for p in (output, files.report, Path("-")) if p]:
            raise click.ClickException("The new model needs a file of its own.")
        with open_output(save, inputs) if save else nullcontext() as model_sink:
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
                    analysis = analysis_type(network, given.rows, options, usable_cpus())
                    result = analysis.run(progress)
                    write_files(analysis_type.kind, result, loaded, given)
                if format_ == "json":
                    sink.write(result.to_json() + b"\n")
                elif format_ == "csv":
                    write_sheet(tables_of(result, table)[0], sink)
                else:
                    print_sheets(tables_of(result, table), sink)
            report_data(result)
            if model_sink:
                model_sink.write(cast("RepairResult", result).onnx)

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
            *FILES,
            *[REFERENCE] * reference,
            *[_SAVE] * saves,
            *flags_of(options_type),
            *output_flags(),
            table_flag,
            *REPORT_FLAGS,
        ],
        help=f"{summary}\n\n{DATA_HELP}",
    )
