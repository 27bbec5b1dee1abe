"""`pellucid batch`."""

import sys
from typing import cast

from pellucid.cli.display import print_sheets, progress_bar
from pellucid.cli.invocation import REFERENCE, Invocation, method_command
from pellucid.cpus import usable_cpus
from pellucid.methods.batch import Batch, BatchOptions, BatchResult
from pellucid.methods.lines import Format
from pellucid.sheets import filled
from pellucid.sheets.batch import SHEETS


def _work(run: Invocation[BatchOptions]) -> BatchResult:
    with progress_bar("batch", wanted=not run.sink.isatty()) as progress:
        analysis = Batch(*run.load(lenient=True), run.options, usable_cpus())
        result = analysis.write(run.sink, cast("Format", run.format), progress)
    run.draw(result)
    summary = f"Explained: {result.explained:,}. With an error: {result.failed:,}."
    stream = sys.stderr if run.sink is sys.stdout.buffer else sys.stdout
    print_sheets([summary, *filled(SHEETS, result)], stream.buffer)
    return result


_SUMMARY = (
    "Explain every row into a Parquet or CSV file. A bad row gets an error, and the others are "
    "explained."
)
command = method_command("batch", _SUMMARY, BatchOptions, _work, [REFERENCE], ("csv", "parquet"))
