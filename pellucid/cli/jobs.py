"""A command for any `Analysis`: its flags come from its options, and its output from its result."""

from pkgutil import resolve_name
from typing import Any

import click

from pellucid.cli.display import print_sheets, progress_bar, write_sheet
from pellucid.cli.invocation import AGAINST, REFERENCE, SAVE, Invocation, method_command
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Analysis, Result
from pellucid.sheets import Sheets, filled

# Its analysis in `methods`, its tables in `sheets`, and its further flags. Only one is imported.
_JOBS: dict[str, tuple[str, str, list[click.Option]]] = {
    "cvt": ("cvt:Cvt", "cvt:SHEETS", []),
    "importance": ("importance:Importance", "importance:SHEETS", [REFERENCE]),
    "fairness": ("fairness:Fairness", "fairness:SHEETS", []),
    "faithfulness": ("faithfulness:Faithfulness", "faithfulness:SHEETS", [REFERENCE]),
    "validation": ("validation:Validation", "validation:SHEETS", []),
    "compare": ("compare:Compare", "compare:SHEETS", AGAINST),
    "mitigate": ("repair:Mitigate", "repair:MITIGATE_SHEETS", [SAVE]),
    "prune": ("repair:Prune", "repair:PRUNE_SHEETS", [SAVE]),
}


def job_command(name: str, summary: str) -> click.Command:
    """CSV holds the first of its tables."""
    analysis, tables, more = _JOBS[name]
    kind: type[Analysis[Any, Result]] = resolve_name(f"pellucid.methods.{analysis}")
    sheets: Sheets[Result] = resolve_name(f"pellucid.sheets.{tables}")

    def work(run: Invocation[Any]) -> Result:
        with progress_bar(name) as progress:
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
    built = method_command(name, summary, kind.options_type, work, [*more, table])
    if "protected" in kind.options_type.model_fields:
        from pellucid.cli.protected import key_flags

        key_flags(built)
    return built
