"""`pellucid shapley`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from pellucid.arrays import runs
from pellucid.cli.display import print_sheets, progress_bar
from pellucid.cli.invocation import REFERENCE, Invocation, method_command
from pellucid.cli.output import FORMATS, LIMIT, TABLE_ROWS, write_replies
from pellucid.cpus import usable_cpus
from pellucid.methods.analysis import Progress, Result, describe_input
from pellucid.methods.batch import Batch, BatchOptions
from pellucid.methods.lines import Format
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import Explainer, ShapleyOptions, ShapleyResult, find_reference
from pellucid.model.columns import Rows
from pellucid.sheets.shapley import reasons

_CHUNK_NUMBERS = 1 << 16


def _work(run: Invocation[ShapleyOptions]) -> Result:
    (network, every), limit, sink = run.load(), run.flags["limit"], run.sink
    network = replace(network, reference=(reference := find_reference(network, None, every)))
    explainer = Explainer(network, reference, run.options)
    if run.wants_figures:
        from pellucid.figures.contents import MOST_ROWS

        run.draw(explainer.explain(every.part(0, limit).part(0, MOST_ROWS), usable_cpus()))
    rows = every.part(0, limit or (TABLE_ROWS if run.format == "table" else None))
    with progress_bar("shapley", wanted=not sink.isatty()) as progress:
        if run.format == "json":
            write_replies(_in_chunks(explainer, rows, progress), sink)
        elif run.format == "table":
            more = f"The first {len(rows):,} of {len(every):,} rows. Other formats have them all."
            sheet = reasons(explainer.explain(rows, usable_cpus(), progress=progress))
            print_sheets([sheet, *(["", more] if len(rows) < len(every) else [])], sink)
        else:
            options = BatchOptions(**run.options.model_dump(exclude_none=True))
            batch = Batch(network, rows, options, usable_cpus())
            batch.write(sink, cast("Format", run.format), progress)
    return describe_input(network, explainer.head, every)


def _in_chunks(explainer: Explainer, rows: Rows, progress: Progress) -> Iterator[ShapleyResult]:
    chunks = runs(len(rows), _CHUNK_NUMBERS / len(explainer.players))
    for chunk, stage in zip(chunks, Pool(1, progress).stages([1] * len(chunks)), strict=True):
        part = rows.part(chunk.start, chunk.stop)
        yield explainer.explain(part, usable_cpus(), chunk.start, stage.progress)


_SUMMARY, _FORMATS = "Say why each row has its prediction (Shapley values).", (*FORMATS, "parquet")
command = method_command("shapley", _SUMMARY, ShapleyOptions, _work, [REFERENCE, LIMIT], _FORMATS)
