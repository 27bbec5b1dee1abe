import csv
import gzip
import io
import json
import random
from concurrent.futures import ThreadPoolExecutor
from math import nan

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from pellucid import DataError, PellucidError
from pellucid.errors import LimitError
from pellucid.tables import bind, from_bytes, read_table, to_bytes, write_csv
from tests.tables.models import model, number, text, typed, unnamed

NAMED = model(number("age", "integer"), number("spend", missing=nan), text("city", "Zürich", "A B"))
HEADER, BODY = "age,spend,city\n", "42,1234.5,Zürich\n35,,A B\n58,-0.25,A B\n"
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [[42, 1234.5, "Zürich"], [35, None, "A B"], [58, -0.25, "A B"]]
FRAME = pd.DataFrame(ROWS, columns=["age", "spend", "city"])


def read(network, content):
    """As the service does: a data set is stored first, and meets a model later."""
    data = content.encode() if isinstance(content, str) else content
    return typed(bind(network, from_bytes(to_bytes(read_table(data, max_bytes=1 << 30)))))


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def as_parquet(table, **options):
    parquet.write_table(table, file := io.BytesIO(), compression="zstd", **options)
    return file.getvalue()


DELTA = {"use_dictionary": False, "column_encoding": {"city": "DELTA_BYTE_ARRAY"}}
SAME = {
    "clean": CLEAN,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2).rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas, no header": EUROPEAN.partition("\n")[2],
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u202f234"),
    "accounting": CLEAN.replace("-0.25", "($0.25)"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "na": CLEAN.replace(",,", ",NA,"),
    "accents apart": CLEAN.replace("ü", "u\u0308"),
    "empty rows": "\n" + CLEAN.replace("35", "\n,,\n  \n35") + ",,\n\n",
    "title": "Clients, 2024\n\n" + EUROPEAN,
    "padded title": "Clients,,\n,,\n" + CLEAN,
    "export details": "Source,CRM,\nBy,me,\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "no header": BODY,
    "title, no header": "Clients\n" + BODY,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators, no header": BODY.replace("\n", ",\n"),
    "pandas index": FRAME.to_csv(),
    "reordered and quoted": FRAME.iloc[:, ::-1].rename(columns=str.upper).to_csv(quoting=1),
    "gzip": gzip.compress(CLEAN.encode()),
    "parquet": FRAME.to_parquet(),
    "parquet, as Spark writes it": as_parquet(pa.table(FRAME), **DELTA),
    "records": FRAME.to_json(orient="records", indent=2),
    "records with NaN": json.dumps(FRAME.to_dict("records")),
    "lines": FRAME.to_json(orient="records", lines=True),
    "columns": FRAME.to_json(),
    "split": FRAME.to_json(orient="split"),
    "values": FRAME.to_json(orient="values"),
    "request": json.dumps({"instances": ROWS}),
}


@pytest.mark.parametrize("variant", SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(variant):
    assert read(NAMED, SAME[variant]) == ROWS


MATRIX = np.array([[1.5, 2, 3], [4, 5.25, 6]])


@pytest.mark.parametrize(
    "content",
    [
        "1.5,2,3\n4,5.25,6\n",
        "p,q,r\n1.5,2,3\n4,5.25,6\n",
        "1,5;2;3\n4;5,25;6\n",
        "1.5 2 3\n4 5.25 6\n",
        '"p, cm";"q, cm";r\n1.5;2;3\n4;5.25;6\n',
        pd.DataFrame(MATRIX).to_csv(),
        pd.DataFrame(MATRIX).to_csv(index=False),
        pd.DataFrame(MATRIX).reset_index().to_csv(index=False),
        pd.DataFrame(MATRIX, index=[7, 3]).to_parquet(),
        json.dumps([{"input": row} for row in MATRIX.tolist()]),
        npy(MATRIX),
        npy(np.asfortranarray(MATRIX, ">f4")),
        npy(MATRIX[:, None]),
    ],
)
def test_an_unnamed_model_takes_columns_by_position(content):
    assert read(unnamed(3), content) == MATRIX.tolist()


@pytest.mark.parametrize(
    ("network", "content", "words"),
    [
        (NAMED, "", "empty"),
        (NAMED, HEADER, "no rows"),
        (NAMED, CLEAN.encode("cp1252"), "UTF-8"),
        (NAMED, CLEAN.encode("utf-16"), "UTF-8"),
        (NAMED, (CLEAN + "1,2,A B\n" * 400_000).encode() + b"1,2,\xfc\n", "UTF-8"),
        (NAMED, b"PK\x03\x04", "workbook"),
        (NAMED, CLEAN + "1,2\n", "Row 4 has 2 cells"),
        (NAMED, HEADER + "1,2\n" + BODY, "Row 1 has 2 cells"),
        (NAMED, "1,2\n" + BODY, "Row 2 has 3 cells"),
        (NAMED, CLEAN.replace("Zürich", '"Zürich'), "Row 1 has a quote"),
        (NAMED, CLEAN + "Total,1234.25,\n", "totals"),
        (NAMED, CLEAN.replace("1234.5", "#DIV/0!"), "Row 1, column 'spend'"),
        (NAMED, CLEAN.replace("Zürich", "ZÜRICH"), "but 'Zürich' is"),
        (NAMED, "age,age,spend,city\n1,2,3,A B\n", "more than one column for 'age'"),
        (NAMED, '[{"age": 1, "age": 2}]', "more than once"),
        (NAMED, '[{"age": 1},]', "not valid JSON at line 1"),
        (NAMED, npy(np.zeros(100_001)), "limit is 100,000"),
        (NAMED, "[" * 100_000, "too deeply"),
        (NAMED, SAME["parquet"][:-9], "damaged"),
        (NAMED, npy(np.array([{}])), "pickled"),
        (NAMED, npy(MATRIX)[:-8], "damaged"),
        (model("a", "b"), 'a,b\n"1,234",2\n', "could be 1234 or 1.234"),
        (model("a", "b"), "a;b\n1.234;2\n", "could be 1.234 or 1234"),
        (model("a", "b"), "a;b\n1.5;2\n1,5;2\n", "Row 2, column 'a'"),
        (model("a"), "a\n1\n\n2\n", "Row 2"),
        (unnamed(3), "x,2,3\n4,5,6\n7,8,9\n", "header or data"),
        (unnamed(3), "0,1,2\n4,5,6\n", "column numbers or data"),
        (unnamed(3), "1,,\n4,5,6\n7,8,9\n", "Row 1, column 'column 2'"),
        (unnamed(2), '[{"p": 1, "q": 2}, {"q": 2, "p": 1}]', "no fixed order"),
        (unnamed(12), json.dumps({f"m{i}": i for i in range(12)}, sort_keys=True), "sorted"),
        (NAMED, "// clients\n" + SAME["records"], "not valid JSON"),
        (NAMED, "age,spend\n1,2\n", "lacks the model's column 'city'"),
        (unnamed(3), "1,2,3,4\n", "no header"),
        (unnamed(2, missing=nan), "a,b\n1,2\n,\n3,4\n", "Row 2 has only empty cells"),
        (model(text("c", "x", "y", named=False)), "x\ny\n", "header or data"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_broken_or_ambiguous_is_refused_with_its_cause(network, content, words):
    with pytest.raises(DataError) as caught:
        read(network, content)
    assert words in str(caught.value)


def test_categories_are_seen_as_typed():
    words = ["01", "1", "1.0", "true", "NA", "None", "#1", "2024-01-02"]
    network = model(text("c", *words, closed=True, missing=nan), "n")
    content = "c,n\n" + "".join(f"{word},1\n" for word in words)
    assert [word for word, _ in read(network, content)] == words


def test_numbers_are_a_header_when_they_are_the_models_names():
    assert read(model("400.0", "402"), "id,402,400\na,1,2\nb,3,4\n") == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    "keys", ["abcdef", [f"m{i}" for i in range(12)], ["m1", "m2", "m3", "m4", "m5"]]
)
def test_records_in_their_own_order_go_by_position(keys):
    record = {key: place for place, key in enumerate(keys)}
    assert read(unnamed(len(keys)), json.dumps([record])) == [list(record.values())]


def test_a_row_of_missing_values_is_a_row():
    assert read(unnamed(2, missing=nan), "?,NA\n1,2\n") == [[None, None], [1, 2]]


def test_other_columns_settle_the_decimal_mark():
    assert read(model("a", "b"), "a;b\n1.234;0,5\n") == [[1234, 0.5]]
    assert read(model("a", "b"), "a;b\n1.234;0.5\n") == [[1.234, 0.5]]


@pytest.mark.parametrize("late", ["NA", '"1,000.5"', "7e0"])
def test_a_value_far_below_the_sample_is_read(late):
    lines = [f"{i / 8},{i}" for i in range(5000)]
    rows = read(unnamed(2, missing=nan), "\n".join(["a,b", *lines, f"{late},0.5"]))
    assert rows[:-1] == [[i / 8, i] for i in range(5000)]
    assert rows[-1] == [{"NA": None, "7e0": 7}.get(late, 1000.5), 0.5]


@pytest.mark.parametrize("seed", range(60))
def test_random_tables_come_back_whole(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 5, 300]), rng.integers(2, 7)
    values = (rng.normal(size=shape) * 100).round(rng.choice([0, 2, 9]))
    sep, decimal = [(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")][seed % 5]
    header = bool(rng.integers(2))
    content = (
        pd.DataFrame(values)
        .add_prefix("c ")
        .to_csv(sep=sep, decimal=decimal, header=header, index=header and bool(rng.integers(2)))
    )
    title = rng.choice(["", "Report\n\n", f"Report{sep * (shape[1] - 1)}\n"]) if header else ""
    assert read(unnamed(shape[1]), title + content) == values.tolist()


@pytest.mark.filterwarnings("ignore:Reading `.npy`")
@pytest.mark.parametrize("variant", ["clean", "title", "parquet", "records", "gzip", "npy"])
def test_a_damaged_file_gives_rows_or_a_clean_refusal(variant):
    original = SAME.get(variant) or npy(MATRIX)
    original = original.encode() if isinstance(original, str) else original
    rng, refused = random.Random(variant), 0
    for _ in range(60):
        data, place = bytearray(original), rng.randrange(len(original))
        data[place : place + rng.randrange(3)] = rng.choice([b"", b'"', b"\n", b",", b"\0", b"9"])
        try:
            bind(NAMED, read_table(bytes(data), max_bytes=1 << 20))
        except PellucidError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    "make",
    [
        lambda: b"1,2\n" * 300_000,
        lambda: gzip.compress(b"1,2\n" * 300_000),
        lambda: as_parquet(pa.table({"a": np.zeros(200_000)})),
        lambda: as_parquet(pa.table({"a": ["x" * 2000] * 1000})),
        lambda: as_parquet(pa.table({"a": [{"b": ["x" * 2000] * 1000}]})),
        lambda: as_parquet(pa.table({"city": ["x" * 2000] * 1000}), **DELTA),
    ],
)
def test_the_limit_is_on_the_decompressed_size(make):
    with pytest.raises(LimitError, match="1,000,000 bytes"):
        read_table(make(), max_bytes=1_000_000)


def test_a_path_is_never_a_pattern(tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    (tmp_path / "[a].csv").write_text("n\n2\n")
    assert typed(bind(model("n"), tmp_path / "[a].csv")) == [[2]]
    with pytest.raises(DataError, match="cannot be read"):
        read_table(tmp_path / "*.csv")


def test_threads_can_sniff_at_once():
    with ThreadPoolExecutor(4) as pool:
        tables = list(pool.map(read_table, [b"a;b\nx, y;1\nz;2\n"] * 8))
    assert [table.column_names for table in tables] == [["a", "b"]] * 8


def test_text_stays_text_in_a_spreadsheet():
    words = ["=1+1", " @x", "-2+3", "+x", "-1.5", 'a,"b"', None]
    table = pa.table({"=h": pa.array(words).dictionary_encode(), "n": [-1.5] * 7})
    write_csv(table.to_reader(3), sink := io.BytesIO())
    header, *rows = csv.reader(io.StringIO(sink.getvalue().decode()))
    assert header == ["'=h", "n"]
    assert [word for word, _ in rows] == ["'=1+1", "' @x", "'-2+3", "'+x", "-1.5", 'a,"b"', ""]
    assert {n for _, n in rows} == {"-1.5"}


def test_nan_among_words_is_a_missing_value():
    table = read_table(b'[{"sex": "f", "age": 30}, {"sex": NaN, "age": 40}]')
    assert table.column("sex").to_pylist() == ["f", None]
