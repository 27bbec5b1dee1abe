"""A command for any `Analysis`: its flags come from its options, and its output from its result."""

import click

from pellucid.cli.display import print_sheets, progress_bar, write_sheet
from pellucid.cli.invocation import Invocation, method_command
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Analysis, OptionsT, ResultT
from pellucid.sheets import Sheets, filled


def job_command(
    kind: type[Analysis[OptionsT, ResultT]],
    summary: str,
    sheets: Sheets[ResultT],
    *more: click.Option,
) -> click.Command:
    """CSV holds the first of the `sheets`. `more` are flags that `Invocation` knows."""

    def work(run: Invocation[OptionsT]) -> ResultT:
        with progress_bar(kind.kind) as progress:
            network, rows = run.load(lenient=kind.takes_bad_rows)
            other = {"against": run.against(network)} if "against_data" in run.flags else {}
            result = kind(network, rows, run.options, usable_cpus(), **other).run(progress)
            run.draw(result)
        only = run.flags["table"]
        if run.format == "json":
            run.sink.write(result.to_json() + b"\n")
        elif not (made := filled({only: sheets[only]} if only else sheets, result)):
            raise OptionError(f"With these options there is no table '{only}'.")
        elif run.format == "csv":
            write_sheet(made[0], run.sink)
        else:
            print_sheets(made, run.sink)
        return result

    table = click.Option(
        ["--table"],
        type=click.Choice(list(sheets)),
        help="Give only this table. CSV holds one: by default, the first.",
    )
    return method_command(kind.kind, summary, kind.options_type, work, [*more, table])
