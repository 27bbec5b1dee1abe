"""How much memory some work adds to a running service, and large files to try it with."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from tests.live import descendants


def added_mib(service, work):
    """The most that any one process grew by at its peak, and what `work` returned."""
    folders = [Path(f"/proc/{pid}") for pid in descendants(service.process.pid)]
    for folder in folders:
        (folder / "clear_refs").write_text("5")  # the peak starts again from the present size
    before = list(map(_peak, folders))
    answer = work()
    return max(_peak(folder) - start for folder, start in zip(folders, before, strict=True)), answer


def write_zeros(path, millions, width):
    """A Parquet file that is some 2,000 times smaller than its table."""
    table = pa.table({f"c{column}": np.zeros(1_000_000) for column in range(width)})
    with parquet.ParquetWriter(path, table.schema, compression="zstd") as writer:
        for _ in range(millions):
            writer.write_table(table)
    return path


def _peak(folder):
    return int(re.search(r"VmHWM:\s+(\d+)", (folder / "status").read_text())[1]) >> 10
