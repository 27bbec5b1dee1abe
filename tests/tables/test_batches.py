"""However a table is cut into pieces, and wherever they are kept, its rows are the same."""

import io
import json
import mmap
import resource
import subprocess
import sys
from math import nan

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pellucid import DataError
from pellucid.tables import arrow, bind, spool
from pellucid.tables.bind.batches import Binder
from pellucid.tables.lookup import column_cells
from pellucid.tables.read import body, json_files, json_text, npy_files, parquet_files, read_table
from pellucid.tables.stored import pack_rows, read_stored, unpack_rows, write_stored
from tests.tables.models import model, number, text, typed, unnamed
from tests.tables.saving import as_parquet, npy, read, stored

COUNT = 700
CITIES = ["Paris", "Zürich", 'two\nlines, "quoted"']
NETWORK = model(number("a", missing=nan), number("n", "integer"), text("city", *CITIES))
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "id": [f"{row:05}" for row in range(COUNT)],
        "a": np.where(np.arange(COUNT) % 300 == 299, nan, RANDOM.normal(size=COUNT).round(9)),
        "n": RANDOM.integers(9, size=COUNT),
        "city": RANDOM.choice(CITIES, COUNT),
    }
)
ROWS = [[a if a == a else None, n, city] for _, a, n, city in FRAME.to_numpy().tolist()]
FILES = {
    "csv": FRAME.to_csv(index=False),
    "csv with NA": FRAME.to_csv(index=False, na_rep="NA", lineterminator="\r\n"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "parquet": FRAME.to_parquet(row_group_size=333),
    **{
        way: FRAME.to_json(orient=way, force_ascii=False) for way in ("records", "split", "columns")
    },
    "lines": FRAME.to_json(orient="records", lines=True),
}


@pytest.fixture(autouse=True)
def tiny_pieces(monkeypatch):
    for module in (arrow, npy_files, parquet_files):
        monkeypatch.setattr(module, "BATCH_BYTES", 999)
    monkeypatch.setattr(body, "PIECE_BYTES", 999)
    monkeypatch.setattr(json_text, "WINDOW", 99)
    monkeypatch.setattr(json_files, "PART_CHARACTERS", 999)
    monkeypatch.setattr(spool, "MEMORY_BYTES", 2000)


def preview(network, content, window):
    return Binder(network, stored(content), lenient=True).bind(window.start, window.stop)


@pytest.mark.parametrize("kind", FILES)
def test_a_table_in_pieces_is_read_whole(kind):
    rows = bind(NETWORK, stored(FILES[kind]))
    assert isinstance(rows.values.base.base.obj, mmap.mmap)
    assert typed(rows) == ROWS
    assert column_cells(rows, "id").to_pylist() == list(FRAME["id"])
    assert column_cells(rows.part(690, 692), "id").to_pylist() == ["00690", "00691"]


@pytest.mark.parametrize("window", [range(3), range(120, 400), range(699, 720), range(900, 901)])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_preview_shows_the_rows_of_a_job(kind, window):
    rows = preview(NETWORK, FILES[kind], window)
    assert typed(rows) == ROWS[window.start : window.stop]
    assert rows.unused["id"].to_pylist() == list(FRAME["id"][window.start : window.stop])


def test_a_header_of_numbers_is_no_row_of_a_preview():
    content = "402,400\n" + "".join(f"{row},-{row}\n" for row in range(COUNT))
    binder = Binder(model("400", "402"), stored(content))
    assert (typed(binder.bind(500, 501)), len(binder)) == ([[-500, 500]], COUNT)


@pytest.mark.parametrize("order", "CF")
def test_an_array_in_pieces(order):
    cube = RANDOM.normal(size=(COUNT, 2, 3))
    assert read(unnamed(6), npy(cube.copy(order))) == cube.reshape(COUNT, 6).tolist()


def test_a_wide_table_is_kept_in_few_chunks(monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 100_000)
    values = RANDOM.integers(99, size=(200, arrow.WIDE))
    content = pd.DataFrame(values).add_prefix("c").to_csv(index=False).encode()
    assert read_table(content).column(0).num_chunks < 25
    assert read(unnamed(arrow.WIDE), content) == values.tolist()


def test_many_small_parts_are_combined_before_they_fill_memory(monkeypatch):
    monkeypatch.setattr(spool, "MEMORY_BYTES", 1 << 30)
    monkeypatch.setattr(spool, "_MOST_CHUNKS", 20)
    table = read_table(FILES["lines"].encode())
    assert table.column(0).num_chunks <= 6
    assert typed(bind(NETWORK, table)) == ROWS


def test_stored_pieces_have_one_size_whatever_the_tables_chunks():
    table, sizes = read_table(FILES["parquet"]), []
    write_stored(table, io.BytesIO(), sizes.append)
    assert sizes == [128] * 5 + [60]


def test_a_column_of_lists_in_pieces():
    cube = RANDOM.normal(size=(COUNT, 2, 3))
    content = as_parquet(pa.table({"id": range(COUNT), "input": cube.tolist()}))
    assert read(unnamed(6, shape=(2, 3)), content) == cube.reshape(COUNT, 6).tolist()
    with pytest.raises(DataError, match="shape"):
        read(unnamed(6, shape=(3, 2)), content)


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
def test_a_bad_cell_far_down_holds_up_no_other_row(sep, decimal):
    lines = FRAME.drop(columns="city").to_csv(index=False, sep=sep, decimal=decimal).split("\n")
    lines[400] = sep.join(["00399", "n.a.", "2.5" if sep == "," else "2,5"])
    network, content = model(*NETWORK.columns[:2]), "\n".join(lines)
    with pytest.raises(DataError, match=r"Row 400, column 'a': 'n\.a\.' is not a number"):
        read(network, content)
    rows = bind(network, stored(content), lenient=True)
    assert typed(rows) == [[None, None] if at == 399 else row[:2] for at, row in enumerate(ROWS)]
    assert rows.gaps[0].missing == 2
    for part in (
        rows.part(390).part(5, 15),
        preview(network, content, range(395, 405)),
    ):
        assert [fault[:3] for fault in part.faults] == [(4, 0, "n.a."), (4, 1, f"2{decimal}5")]
        assert part.faults[1].message.startswith("Row 400, column 'n': the model takes a whole")
        assert part.sound.tolist() == [row != 4 for row in range(10)]
    assert rows.part(400).faults == []


@pytest.mark.parametrize(
    ("line", "words"),
    [("1,2,3", "Row 501 has 3 cells"), ('1,"2', "Row 501 has a quote"), (",", "Row 501 has only")],
)
def test_a_fault_is_counted_from_the_top(line, words):
    with pytest.raises(DataError, match=words):
        read(unnamed(2, missing=nan), "a,b\n" + "1,2\n" * 500 + f"{line}\n" + "3,4\n" * 500)


def test_a_quote_inside_a_cell_is_only_a_character():
    content = "n,size\n" + '1,5" disk\n' + '2,"a\nb"\n' * 1 + "3,x\n" * COUNT
    assert [n for [n] in read(model("n"), content)] == [1, 2] + [3] * COUNT


def test_json_types_and_keys_may_change_far_down():
    records = [{"a": 1, "b": None}] * COUNT + [{"a": 2.5, "b": "7", "late": "x"}]
    rows = bind(model("a", number("b", missing=nan, sparse=True)), stored(json.dumps(records)))
    assert typed(rows) == [[1, None]] * COUNT + [[2.5, 7]]
    assert rows.unused["late"].to_pylist() == [None] * COUNT + ["x"]


@pytest.mark.parametrize("numbers", [1, 300])
def test_texts_with_a_decimal_comma_do_not_make_thousands_of_a_json_number(numbers):
    records = [{"a": 1.234}] * numbers + [{"a": "0,5"}] * COUNT
    rows = bind(model("a"), stored(json.dumps(records)), lenient=True)
    assert set(rows.typed(0)) == {None, 0.5}
    assert rows.faults[0].typed == "1.2340"


def test_a_json_error_is_placed_in_the_whole_file():
    content = "[\n" + ' {"a": 1},\n' * COUNT + ' {"a": oops}]'
    with pytest.raises(DataError, match=f"line {COUNT + 2}, character 8"):
        read_table(content.encode())


@pytest.mark.parametrize(
    ("decimal", "cells", "values"),
    [
        ("comma", ["1.250"] * 2, [1250] * 2),
        ("point", ["1,250"] * 2, [1250] * 2),
        ("unknown", ["1,250"] * 300 + ["0,5"], [1.25] * 300 + [0.5]),
    ],
)
def test_a_table_of_the_first_release_is_typed_when_it_is_opened(decimal, cells, values):
    notes = {"header": "yes", "decimal": decimal, "empty_row": None, "ordered": True}
    table = pa.table(
        {"a": cells, "b": [0.5] * len(cells)}, metadata={"pellucid": json.dumps(notes)}
    )
    with pa.ipc.new_stream(sink := io.BytesIO(), table.schema) as writer:
        writer.write_table(table)
    rows = bind(model("a", "b"), read_stored(sink.getvalue()))
    assert rows.typed(0) == values


def test_a_table_that_shrinks_well_is_stored_small():
    table = read_table(npy(np.zeros((1000, 2))))
    write_stored(table.combine_chunks(), sink := io.BytesIO())
    assert sink.tell() < table.nbytes / 2


def test_rows_from_a_request_survive_packing():
    instances = [{"a": 1, "n": 2, "city": "Lyon", "id": "007"}, {"a": 1, "n": "x", "city": "Paris"}]
    rows = bind(NETWORK, instances, lenient=True)
    again = unpack_rows(NETWORK, pack_rows(rows))
    assert typed(again) == [[1, 2, "Lyon"], [1, None, "Paris"]]
    assert (again.faults, again.unused) == (rows.faults, rows.unused)


def test_a_full_temporary_folder_is_named():
    code = "from pellucid.tables.spool import Spool; Spool().write(bytes(9999))"
    ended = subprocess.run(
        [sys.executable, "-B", "-c", code],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
        capture_output=True,
        text=True,
    )
    assert "NoRoomError: A working copy of the data cannot be written" in ended.stderr
