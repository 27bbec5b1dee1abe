"""Large data sets give the rows that `bind` gives, and leave no file behind."""

import os
import signal
from multiprocessing import get_context

import numpy as np
import pyarrow as pa
import pytest

from pellucid import tables
from pellucid.errors import DataError
from pellucid.schemas.settings import Settings
from pellucid.storage import mapped
from pellucid.storage.store import Store
from tests import nets
from tests.live import until

NAMES = ["1", "2"]
A, B = nets.Graph().normal(2, 1000)
NETWORK = nets.network([2, 3, 2], features=NAMES)
UNNAMED = nets.network([2, 3, 2])
HEADLESS = tables.read_table(b"1,2\n3,4\n").schema.metadata


@pytest.fixture
def bind_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "LARGE_BYTES", 0)
    monkeypatch.setattr(mapped, "_PIECE_VALUES", 1)
    store = Store(Settings(data_dir=tmp_path))
    store.create()

    def bind_stored(network, table):
        with store.blobs.drafting() as drafts:
            return mapped.bind_stored(network, store.blobs, drafts.write(tables.to_bytes(table)))

    return bind_stored


@pytest.mark.parametrize(
    ("network", "table"),
    [
        (NETWORK, pa.table({"2": B, "label": A.astype(str), "1": A})),
        (NETWORK, pa.table({"2": B, "label": ["x"] * 1000, "1": ["1,250"] * 999 + ["0,5"]})),
        (NETWORK, pa.table({"0": [2] * 1000, "1": [1] * 1000}, metadata=HEADLESS)),
        (UNNAMED, pa.table({"index": range(1000), "a": A, "b": B})),
    ],
    ids=["by name", "a late decimal comma", "a header of numbers", "an index"],
)
def test_the_rows_are_those_of_the_whole_table(bind_stored, tmp_path, network, table):
    expected = tables.bind(network, table)
    found = mapped.SharedRows(tmp_path / "rows").get(
        "a", network, lambda: bind_stored(network, table)
    )
    np.testing.assert_array_equal(found.values, expected.values)
    assert (found.sources, found.unused) == (expected.sources, expected.unused)


def test_a_bad_row_is_counted_from_the_top(bind_stored):
    with pytest.raises(DataError) as refusal:
        bind_stored(NETWORK, pa.table({"1": A, "2": np.where(np.arange(1000) == 899, np.inf, B)}))
    assert refusal.value.details == {"row": 900, "column": "2"}


def bind():
    return tables.bind(NETWORK, np.ones((5, 2)))


def test_rows_are_bound_once_and_kept_just_while_they_are_used(tmp_path):
    shared = mapped.SharedRows(tmp_path)
    rows = shared.get("a", NETWORK, bind)
    shared.sweep()
    assert len(shared.get("a", NETWORK, pytest.fail)) == len(rows)
    del rows
    until(lambda: shared.sweep() or not list(tmp_path.glob("*.rows")))


def test_the_files_of_a_killed_process_are_swept(tmp_path):
    def die():
        _ = shared.get("a", NETWORK, bind)
        shared.get("b", NETWORK, lambda: os.kill(os.getpid(), signal.SIGKILL))

    shared = mapped.SharedRows(tmp_path)
    (child := get_context("fork").Process(target=die)).start()
    child.join()
    assert len(list(tmp_path.glob("*.rows"))) == 2
    shared.sweep()
    assert not list(tmp_path.glob("*.rows"))
