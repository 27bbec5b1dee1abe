"""Reading, uploading and binding tables, and the memory that files at the limit take."""

import io
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

import pellucid
from benchmarks.common import Line, random_rows, wall_time
from pellucid import tables
from tests import nets
from tests.live import Service
from tests.tables.memory import added_mib, write_zeros

WIDTH = 20


def lines():
    with TemporaryDirectory() as name, Service(folder := Path(name), api_processes=1) as service:
        yield from _speeds(service)
        model = service.upload(nets.mlp([WIDTH, 8, 2]), features=[f"c{c}" for c in range(WIDTH)])
        zeros = write_zeros(folder / "zeros.parquet", 13, WIDTH)
        yield _memory(service, model, zeros, "1 MB Parquet of 13,000,000 rows of zeros")
        yield _memory(service, model, _write_csv(folder / "large.csv"), "400 MB CSV")


def _table(rows):
    return pa.table({f"c{place}": column for place, column in enumerate(rows.T)})


def _speeds(service):
    rows = random_rows(100_000, 90).astype(float)
    network, model = nets.network([90, 2, 2]), service.upload(nets.mlp([90, 2, 2]))

    def upload(content, values):
        """Each is deleted, since the same file is not stored twice."""
        seconds, dataset = wall_time(partial(service.upload_data, content), budget=1e-9)
        query = {"model": model, "offset": len(values) - 50}
        page = service.get(f"/datasets/{dataset}/instances", params=query).json()
        assert page["instances"] == values[-50:].tolist()
        assert service.delete(f"/datasets/{dataset}").ok
        return seconds

    kinds = {"4 decimals": rows.round(4), "2 decimals": rows.round(2), "0 and 1": 1 * (rows > 1)}
    for kind, values in kinds.items():
        csv.write_csv(table := _table(values), text := io.BytesIO())
        parquet.write_table(table, packed := io.BytesIO())
        text, packed, size = text.getvalue(), packed.getvalue(), f"100,000 x 90, {kind}"
        by_pandas, frame = wall_time(lambda text=text: pd.read_csv(io.BytesIO(text)))
        by_library, unpacked = wall_time(partial(pellucid.read_table, packed))
        reading, read = wall_time(partial(pellucid.read_table, text))
        binding, bound = wall_time(partial(tables.bind, network, read))
        copying, _ = wall_time(bound.values.copy)
        assert np.allclose(frame, values)
        assert np.array_equal(bound.values, values)
        assert unpacked.equals(table)
        of_text, of_packed = (min(upload(c, values) for _ in range(3)) for c in (text, packed))
        yield Line(f"Read CSV, {size}; pandas", reading, by_pandas)
        yield Line(f"Upload CSV, {size}; pandas", of_text, by_pandas)
        yield Line(f"Upload Parquet, {size}; the library", of_packed, by_library)
        yield Line(f"Bind what was read from CSV, {size}; copying the rows", binding, copying)


def _write_csv(path):
    table = _table(random_rows(100_000, WIDTH).astype(float).round(4))
    table = table.append_column("id", pa.array(map("k{}".format, range(len(table)))))
    with csv.CSVWriter(path, table.schema) as writer:
        while path.stat().st_size < 400e6:
            writer.write_table(table)
    return path


def _memory(service, model, path, title):
    def preview():
        query = {"model": model, "offset": 2_000_000}
        assert service.get(f"/datasets/{dataset}/instances", params=query).json()["instances"]

    def run():
        job = service.submit("importance", model=model, dataset=dataset)
        assert service.wait(job, 1800)["status"] == "succeeded"

    with path.open("rb") as file:
        uploading, dataset = added_mib(service, lambda: service.upload_data(file))
    peaks = [uploading, added_mib(service, preview)[0], added_mib(service, run)[0]]
    return Line(
        f"Most memory added to a process by upload, preview, job: {title}",
        f"{' / '.join(map(str, peaks))} MiB",
    )
