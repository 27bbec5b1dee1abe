"""`pellucid compare`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from pellucid.cli.display import print_sheets, progress_bar, report_data, write_sheet
from pellucid.cli.flags import flags_of, options_from
from pellucid.cli.inputs import (
    DATA_HELP,
    FILES,
    load_data,
    load_model,
)
from pellucid.cli.output import choose_format, open_output, output_flags
from pellucid.cli.reports import REPORT_FLAGS, ReportFiles
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.compare import Compare, CompareOptions
from pellucid.model.relabel import relabelled
from pellucid.sheets import filled
from pellucid.sheets.compare import SHEETS

_AGAINST = {
    "model": "The other model.",
    "data": "The other data set.",
    "metadata": "The other model's metadata.  [default: --metadata]",
    "preprocessor": "The other model's preprocessor.  [default: --preprocessor]",
}
_FLAGS = [
    click.Option(
        [f"--against-{name}"],
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        help=text,
    )
    for name, text in _AGAINST.items()
]


@click.command(
    "compare",
    params=[
        *FILES,
        *_FLAGS,
        *flags_of(CompareOptions),
        *output_flags(),
        *REPORT_FLAGS,
    ],
    help=f"Find what differs with another model, another data set or both.\n\n{DATA_HELP}",
)
def command(
    model: Path,
    data: Path,
    metadata: Path | None,
    preprocessor: Path | None,
    output: Path | None,
    format_: str | None,
    **flags: Any,
) -> None:
    files, against = (
        ReportFiles.take(flags),
        {name: flags.pop(f"against_{name}") for name in _AGAINST},
    )
    options, format_ = options_from(CompareOptions, flags), choose_format(format_, output)
    if not any(against.values()):
        raise OptionError("Give --against-model, --against-data or both.")
    if str(data) == "-" and not against["data"]:
        raise OptionError("Each model reads the data for itself, so it cannot be standard input.")
    loaded, other = load_model(model, metadata, preprocessor), None
    if any(path for name, path in against.items() if name != "data"):
        other = load_model(
            against["model"] or model,
            against["metadata"] or metadata,
            against["preprocessor"] or preprocessor,
        )
    inputs = [*loaded.files, *(other.files if other else []), data, against["data"] or data]
    with open_output(output, inputs) as sink:
        with files.open(inputs, output) as write_files, progress_bar("compare") as progress:
            given = load_data(loaded.network, data, hashed=bool(files.report))
            network = other.network if other else relabelled(loaded.network, given.rows)
            second = load_data(network, against["data"] or data, hashed=bool(files.report))
            sides = loaded.network, given.rows, options, usable_cpus()
            result = Compare(*sides, against=(network, second.rows)).run(progress)
            if other:
                theirs = {f"{name} (against)": file for name, file in other.contents.items()}
                loaded = replace(loaded, contents=loaded.contents | theirs)
            if against["data"]:
                name, digest = (
                    f"{given.name} against {second.name}",
                    f"{given.sha256} against {second.sha256}",
                )
                given = replace(given, name=name, sha256=digest)
            write_files("compare", result, loaded, given)
        if format_ == "json":
            sink.write(result.to_json() + b"\n")
        elif format_ == "csv":
            write_sheet(SHEETS["changes"](result), sink)
        else:
            print_sheets(filled(SHEETS, result), sink)
    report_data(result)
