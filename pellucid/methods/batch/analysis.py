"""The batch as a job."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from pellucid.arrays import runs
from pellucid.cpus import usable_cpus
from pellucid.errors import OptionError
from pellucid.methods.analysis import Analysis, Part, Progress, ignore_progress
from pellucid.methods.batch.counts import count, summary
from pellucid.methods.batch.methods import Fcp, Lines, Shapley
from pellucid.methods.batch.result import BatchOptions, BatchResult
from pellucid.methods.batch.table import BatchTable
from pellucid.methods.lines import Format, writing
from pellucid.methods.passes import gather, spans
from pellucid.methods.pool import Pool
from pellucid.methods.shapley import bind_reference
from pellucid.methods.shapley.explainer import abandoning
from pellucid.model.columns import Rows
from pellucid.model.network import Network
from pellucid.model.relabel import relabelled

_BLOCK_SECONDS, _BLOCK_VALUES, _MOST_BLOCKS = 2, 1 << 20, 256


class Batch(Analysis[BatchOptions, BatchResult]):
    """Each block explains a run of rows. Neither the split nor a bad row changes another row."""

    kind = "batch"
    title = "Batch"
    question = "Why does each row have its prediction, as a table?"
    options_type = BatchOptions
    result_type = BatchResult
    takes_bad_rows = True

    def __init__(
        self, network: Network, rows: Rows, options: BatchOptions, threads: int = 1
    ) -> None:
        super().__init__(network, rows, options, threads)
        self._method = (Fcp if options.method == "fcp" else Shapley)(self.network, rows, options)
        self._table = BatchTable(self._method)
        by_time = max(_BLOCK_SECONDS / self._method.seconds, len(rows) / _MOST_BLOCKS)
        self._spans = runs(len(rows), min(by_time, _BLOCK_VALUES / len(self._method.players)))

    @property
    def seconds(self) -> float:
        return len(self.rows) * self._method.seconds

    @property
    def stored_bytes(self) -> int:
        return len(self.rows) * 8 * (len(self._method.players) + 2 * self._method.top + 6)

    @property
    def cheaper(self) -> str:
        split = "Split the rows over several jobs"
        return (
            f"{split}." if self.options.method == "fcp" else f"{split}, or allow a larger 'error'."
        )

    @property
    def blocks(self) -> int:
        return len(self._spans)

    def compute(self, block: int, progress: Progress) -> Part:
        span, failed = self._spans[block], dict[int, str]()
        own = self.rows.part(span.start, span.stop)
        for fault in own.faults:
            failed.setdefault(span.start + fault.row, fault.message)
        rows = span.start + np.flatnonzero(own.sound)
        tasks = [rows[task] for task in spans(len(rows), self._method.seconds)]
        with abandoning() as tick:
            work = partial(self._method.explain, failed=failed, tick=tick)
            done = Pool(self.threads, progress).map(work, tasks)
        found = [lines for task in done for lines in task] or [self._method.no_lines()]
        lines = Lines(*map(np.concatenate, zip(*found, strict=True)))
        if self.write_lines:
            self.write_lines(self._table.part(span, own, lines, failed))
        return count(self._method, lines, failed)

    def finish(self, parts: Sequence[Part], progress: Progress) -> BatchResult:
        progress(1.0)
        return summary(self._method, gather(parts), self.describe_input())

    def write(
        self, sink: BinaryIO, format_: Format, progress: Progress = ignore_progress
    ) -> BatchResult:
        """All the work in this process, with one block in memory at a time."""
        with writing(lambda: sink, format_) as self.write_lines:
            return self.run(progress)


def batch(
    network: Network,
    data: object,
    output: str | os.PathLike[str],
    reference: object = None,
    *,
    progress: Progress = ignore_progress,
    **options: object,
) -> BatchResult:
    """Explain every row of `data`, and write the table to a .parquet or .csv file.

    The options are those of `BatchOptions`. The file appears only when it is whole.

    >>> pellucid.batch(network, iris, "why.parquet", keep=["species"]).failed
    0
    """
    chosen, path = BatchOptions.of(**options), Path(output)
    if (ending := path.suffix.lower()) not in (".parquet", ".csv"):
        raise OptionError(f"The name '{path}' shows no format. End it in .parquet or .csv.")
    if path.exists() and any(_is_file(given, path) for given in (data, reference)):
        raise OptionError(f"'{path}' is one of the inputs. Choose another output file.")
    rows = Batch.bind(network, data, chosen)
    network = relabelled(network, rows)
    network = replace(network, reference=bind_reference(network, reference) or network.reference)
    analysis = Batch(network, rows, chosen, usable_cpus())
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        with draft.open("xb") as sink:
            result = analysis.write(sink, "csv" if ending == ".csv" else "parquet", progress)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return result


def _is_file(given: object, path: Path) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).resolve() == path.resolve()
