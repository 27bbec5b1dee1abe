"""A damaged file is refused, or gives just what the format's own library finds in it."""

import csv
import gzip
import io
import json
import os
import random
import warnings

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet

from pellucid import PellucidError
from tests.tables.models import model
from tests.tables.saving import npy, read, workbook

SEED = os.environ.get("FUZZ_SEED", "0")
ROUNDS = 150 * int(os.environ.get("FUZZ_SCALE", "1"))
NAMES = ["first", "second", "third"]
FRAME = pd.DataFrame(np.random.default_rng(0).uniform(1, 99, (12, 3)).round(2), columns=NAMES)
TEXT = FRAME.to_csv(index=False).encode()


def of_records(records):
    by_name = ({"".join(filter(str.isalnum, k)).lower(): v for k, v in r.items()} for r in records)
    return [[float(record[name]) for name in NAMES] for record in by_name]


def plain(cell):
    cell = cell.replace(",", ".").strip("$ ")
    return f"-{cell[:-1]}" if cell.endswith("-") else cell


def of_text(data, delimiter=","):
    lines = csv.reader(io.StringIO(data.decode(), newline=""), delimiter=delimiter)
    header, *rows = (line for line in lines if "".join(line).strip())
    cells = (list(map(plain, row)) for row in rows)
    return of_records(dict(zip(header, row, strict=True)) for row in cells)


def of_workbook(data):
    return of_records(pd.read_excel(io.BytesIO(data)).to_dict("records"))


FORMATS = {
    "csv": (TEXT, of_text),
    "semicolons": (TEXT.replace(b",", b";").replace(b".", b","), lambda data: of_text(data, ";")),
    "gzip": (gzip.compress(TEXT, mtime=0), lambda data: of_text(gzip.decompress(data))),
    "parquet": (
        FRAME.to_parquet(),
        lambda data: of_records(parquet.read_table(io.BytesIO(data)).to_pylist()),
    ),
    "json": (FRAME.to_json(orient="records").encode(), lambda data: of_records(json.loads(data))),
    "lines": (
        FRAME.to_json(orient="records", lines=True).encode(),
        lambda data: of_records(json.loads(b"[%s]" % b"},".join(data.split(b"}")).rstrip(b", \n"))),
    ),
    "npy": (npy(FRAME.to_numpy()), lambda data: np.load(io.BytesIO(data)).tolist()),
    "xlsx": (workbook([NAMES, *FRAME.to_numpy().tolist()]), of_workbook),
}


def damaged(data, chance):
    """With a byte changed, dropped or added, or with its end cut off."""
    data, at = bytearray(data), chance.randrange(len(data))
    byte = chance.choice([b'"', b"\n", b",", b"\0", b"9", b"0", b" ", chance.randbytes(1)])
    size, new = chance.choice([(1, byte)] * 4 + [(1, b""), (0, byte), (len(data), b"")])
    data[at : at + size] = new
    return bytes(data)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_damaged_file_is_refused_or_read_as_its_own_library_reads_it(kind):
    (original, oracle), chance, network = FORMATS[kind], random.Random(SEED + kind), model(*NAMES)
    assert read(network, original) == oracle(original) == FRAME.to_numpy().tolist()
    outcomes = []
    for _ in range(ROUNDS):
        data = damaged(original, chance)
        with warnings.catch_warnings(action="ignore"):
            try:
                rows = read(network, data)
            except PellucidError:
                outcomes.append("refused")
            else:
                assert rows == oracle(data), data
                outcomes.append("read")
    assert min(outcomes.count("read"), outcomes.count("refused")) >= 3
