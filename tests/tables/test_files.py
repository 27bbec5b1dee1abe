import csv
import gzip
import io
import json
from decimal import Decimal
from math import nan
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pellucid import DataError, load
from pellucid.errors import LimitError
from pellucid.tables import bind
from pellucid.tables.lookup import column_cells
from pellucid.tables.read import read_table
from pellucid.tables.writing import write_csv
from tests import nets
from tests.tables.models import model, number, text, typed, unnamed
from tests.tables.saving import as_parquet, npy, read, stored, workbook, zipped

NAMED = model(number("age", "integer"), number("spend", missing=nan), text("city", "Zürich", "A B"))
HEADER, BODY = "age,spend,city\n", "42,1234.5,Zürich\n35,,A B\n58,-0.25,A B\n"
CLEAN = HEADER + BODY
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [[42, 1234.5, "Zürich"], [35, None, "A B"], [58, -0.25, "A B"]]
FRAME = pd.DataFrame(ROWS, columns=["age", "spend", "city"])


MARGINED = [[None, *row] for row in (list(FRAME), *ROWS)]
TOTALS = ",,,\nTotal,135,1234.25,\n"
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
    "totals": "id," + HEADER + "".join(f"k,{line}" for line in BODY.splitlines(True)) + TOTALS,
    "totals with a decimal comma": EUROPEAN + "\nSum:;1.234,25;\n",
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
    "names after the data": json.dumps({"data": ROWS, "columns": list(FRAME)}),
    "table": FRAME.to_json(orient="table"),
    "documents end to end": "".join(json.dumps(r, indent=1) for r in FRAME.to_dict("records")),
    "columns with gaps": json.dumps({name: FRAME[name].dropna().to_dict() for name in FRAME}),
    "workbook": workbook([list(FRAME), *ROWS]),
    "workbook with a title": workbook(
        [["Export"], ["by me"]], [[], [None, "Clients"], [], *MARGINED]
    ),
    "zipped parts": zipped(
        {
            "t/part.10": FRAME[1:].drop(columns="city").assign(city="A B").to_parquet(index=False),
            "t/part.9": FRAME[:1].to_parquet(index=False),
            "t/_SUCCESS": "",
        }
    ),
    "lists end to end": "\n".join(map(json.dumps, ROWS)),
    "lines with objects": "\n".join(json.dumps(r | {"m": {}}) for r in FRAME.to_dict("records")),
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
        (NAMED, b"PK\x03\x04", "damaged"),
        (NAMED, b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        (NAMED, zipped({"a.csv": CLEAN}), "'a.csv' is not Parquet"),
        (NAMED, zipped({"1": SAME["parquet"], "2": FRAME[["age"]].to_parquet()}), "only one has"),
        (NAMED, workbook([]), "no rows"),
        (NAMED, workbook([list(FRAME), [1, "#DIV/0!", "A B"]]), "'#DIV/0!' is not a number"),
        (NAMED, workbook([list(FRAME), *ROWS, ["Total", 1]]), "totals"),
        (NAMED, SAME["records"] + "]", "Extra data"),
        (NAMED, '{"columns": ["a"], "data": [[1, 2]]}', "Row 1 has 2 values"),
        (unnamed(2), as_parquet(pa.table({"input": [[1, 2], [1, 2], [1]]})), "Row 3 does not"),
        (NAMED, CLEAN + "1,2\n", "Row 4 has 2 cells"),
        (NAMED, HEADER + "1,2\n" + BODY, "Row 1 has 2 cells"),
        (NAMED, "1,2\n" + BODY, "Row 2 has 3 cells"),
        (NAMED, CLEAN.replace("Zürich", '"Zürich'), "Row 1 has a quote"),
        (NAMED, CLEAN + "Total,1234.5,\n", "Row 4 looks like a row of totals"),
        (NAMED, CLEAN + "Total,1234.25,\nMean,617,\n", "Row 4 looks like a row of totals"),
        (model("a", "b"), "id,a,b\n" + "7,1,0.1\n" * 5 + ",5,0.5\n", "are the sums"),
        (NAMED, CLEAN.replace("1234.5", "#DIV/0!"), "Row 1, column 'spend'"),
        (NAMED, CLEAN.replace("Zürich", "ZÜRICH"), "but 'Zürich' is"),
        (NAMED, "age,age,spend,city\n1,2,3,A B\n", "more than one column for 'age'"),
        (NAMED, '[{"age": 1, "age": 2}]', "more than once"),
        (NAMED, '[{"age": 1},]', "not valid JSON at line 1"),
        (NAMED, npy(np.zeros(100_001)), "limit is 100,000"),
        (NAMED, "[" * 100_000, "too deeply"),
        (NAMED, SAME["parquet"][:-9], "damaged"),
        (NAMED, npy(np.array([{}])), "pickled"),
        (NAMED, npy(MATRIX * 1j), "complex"),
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


@pytest.mark.parametrize(
    "save",
    [
        npy,
        lambda cube: json.dumps(cube.tolist()),
        lambda cube: "\n".join(map(json.dumps, cube.tolist())),
        lambda cube: json.dumps([{"input": row} for row in cube.tolist()]),
    ],
)
def test_nested_rows_have_the_shape_of_the_models_input(save):
    network, cube = unnamed(6, shape=(2, 3)), np.arange(24).reshape(4, 2, 3)
    for shape in [(2, 3), (6,), (1, 2, 3), (6, 1)]:
        assert read(network, save(cube.reshape(4, *shape))) == cube.reshape(4, 6).tolist()
    with pytest.raises(DataError, match=r"shape.*\[2, 3\]"):
        read(network, save(cube.transpose(0, 2, 1)))


def test_categories_are_seen_as_typed():
    words = ["01", "1", "1.0", "true", "NA", "None", "#1", "2024-01-02"]
    network = model(text("c", *words, closed=True, missing=nan), "n")
    content = "c,n\n" + "".join(f"{word},1\n" for word in words)
    assert [word for word, _ in read(network, content)] == words


@pytest.mark.parametrize(
    "content",
    [
        "1,2,x;y\n1,2,x;y\n",
        "a,b,c\n1,2,x|y|z|w\n1,2,x|y|z|w\n",
        "1\t2\tx, y, z, w\n1\t2\tx, y, z, w\n",
        "a;b;c\n1,0;2,0;x, y\n1,0;2,0;x, y\n",
        "a b c\n1 2 x,y\n1 2 z\n1 2 z\n",
        "a,b,c\n" + "1,2,x\n" * 300 + "1,2," + "y" * 3_000_000,
    ],
    ids=range(6),
)
def test_text_in_a_cell_does_not_hide_the_delimiter(content):
    assert read(model("a", "b", text("c")), content)[0][:2] == [1, 2]


def test_numbers_are_a_header_when_they_are_the_models_names():
    assert read(model("400.0", "402"), "id,402,400\na,1,2\nb,3,4\n") == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    "keys", ["abcdef", [f"m{i}" for i in range(12)], ["m1", "m2", "m3", "m4", "m5"]]
)
def test_records_in_their_own_order_go_by_position(keys):
    record = {key: place for place, key in enumerate(keys)}
    assert read(unnamed(len(keys)), json.dumps([record])) == [list(record.values())]


@pytest.mark.parametrize(
    "rows",
    [
        [["a", 1, 2], ["b", 2, 1], ["c", 3, 3]],
        [["a", 0, 0]] * 9,
        [["a", 1, 1], *[["a", 0, 0]] * 9, ["a", 1, 1]],
        [["Total", 1, 1], ["a", 2, 2], ["a", 5, 5], ["Total", 2, 2]],
    ],
)
def test_a_last_row_that_is_data_is_kept(rows):
    content = pd.DataFrame(rows, columns=["kind", "a", "b"]).to_csv(index=False)
    assert read(model("a", "b"), content) == [row[1:] for row in rows]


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


AMOUNTS = (np.random.default_rng(0).normal(size=600) * 90).round(2).tolist()
SPELT = {
    "shortest": ([f"{amount:g}" for amount in AMOUNTS], "double"),
    "as pandas writes": (["12.0", *map(repr, AMOUNTS)], "double"),
    "fixed": ([*map("{:.2f}".format, AMOUNTS), "", "0.125"], "double"),
    "fixed, with commas": ([f"{amount:.4f}".replace(".", ",") for amount in AMOUNTS], "double"),
    "flags": (["0", "1"] * 300 + ["7"], "int8"),
    "flags at first": (["0", "1"] * 300 + ["01", ""], "string"),
    "amounts at first": ([*map("{:.2f}".format, AMOUNTS), "", "V57"], "string"),
    "padded codes": ([f"{abs(amount):06.2f}" for amount in AMOUNTS], "string"),
    "lines of orders": ([f"{order}.{line}" for order in range(50) for line in range(13)], "string"),
    "short orders at first": ([f"{n // 9}.{n % 9 + 1}" for n in range(600)] + ["70.10"], "string"),
    "long ids": ([f"2024000000000001.{n}1" for n in range(600)], "string"),
    "thousands, or not": ([f"{n}.{n + 101}" for n in range(1, 600)], "string"),
}


@pytest.mark.parametrize("piece", [999, 1 << 20])
@pytest.mark.parametrize("kind", SPELT)
def test_what_is_parsed_on_reading_still_comes_back_as_typed(kind, piece, monkeypatch):
    monkeypatch.setattr("pellucid.tables.read.body.PIECE_BYTES", piece)
    cells, type_ = SPELT[kind]
    content = "n;c\n" + "".join(f"2;{cell}\n" for cell in cells)
    assert read_table(content.encode())["c"].type == type_
    assert column_cells(bind(model("n"), stored(content)), "c").to_pylist() == cells
    assert read(model(text("c", *cells)), content) == [[cell] for cell in cells]


def test_a_flag_is_no_twin_of_a_padded_category():
    with pytest.raises(DataError, match="but '01' is"):
        read(model(text("c", "00", "01")), "c,n\n" + "1,2\n" * 300)


@pytest.mark.parametrize(("last", "rows"), [("NA,NA", 601), (",", 600)])
def test_among_measurements_only_an_empty_row_is_left_out(last, rows):
    content = "a,b\n" + "".join(f"{amount},{amount}\n" for amount in AMOUNTS) + last
    assert len(read(unnamed(2, missing=nan), content)) == rows


def test_a_long_column_keeps_the_rules_for_marks():
    assert read(model("a"), "a;b\n" + "2,5;x\n" * 2000) == [[2.5]] * 2000
    with pytest.raises(DataError, match=r"Row 2001.*could be"):
        read(model("a"), "a;b\n" + "2;x\n" * 2000 + "1.234;x\n")


def test_parquet_decimals_become_the_nearest_floats():
    table = pa.table({"a": [Decimal(cents) / 100 for cents in range(999)]})
    assert read(model("a"), as_parquet(table)) == [[cents / 100] for cents in range(999)]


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


SAMPLES = Path(__file__).parent / "files"


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        ("table.xlsx", 2),
        ("twin_columns.csv", 2),
        ("folder.parquet", 2),
        ("late_comma.csv", "Row 301, column 'a': '2,5' has a decimal comma"),
        ("headerless_label.data", "no header.*takes 2 columns and the data has 3, 1 more"),
        ("damaged_footer.parquet", "damaged.*histogram"),
        ("table.arff", "ARFF"),
    ],
)
def test_sample_files(name, outcome):
    network = load(SAMPLES / "model.onnx", json.loads((SAMPLES / "meta.json").read_text()))
    if isinstance(outcome, str):
        with pytest.raises(DataError, match=outcome):
            bind(network, SAMPLES / name)
    else:
        rows, by_pandas = bind(network, SAMPLES / name), READERS[Path(name).suffix](SAMPLES / name)
        assert rows.values.tolist() == by_pandas[["a", "b"]].to_numpy().tolist()
        assert len(rows) == outcome
        assert "a" not in rows.unused_names


READERS = {".xlsx": pd.read_excel, ".csv": pd.read_csv, ".parquet": pd.read_parquet}


def test_a_partition_is_a_column(tmp_path):
    FRAME.to_parquet(tmp_path, partition_cols=["city"], index=False)
    assert sorted(typed(bind(NAMED, tmp_path))) == sorted(ROWS)


@pytest.mark.parametrize("rows", [5, 300])
@pytest.mark.parametrize(
    ("separator", "usual", "odd", "other"),
    [
        (",", "1.137", '"2,5"', "0.5"),
        (",", "1.137", '"2,5"', "7"),
        (",", "1.137", '"1.234,5"', "7"),
        ("\t", "1.137", "2,5", "7"),
        (";", "1.137", "2,5", "0.5"),
        (";", "1,137", "2.5", "0,5"),
        (";", "1,137", "2.5", "7"),
    ],
)
def test_one_odd_cell_is_refused_and_changes_no_other(rows, separator, usual, odd, other):
    lines = [("a", "b"), *[(usual, other)] * rows, (odd, other)]
    table = read_table("\n".join(map(separator.join, lines)).encode())
    bound = bind(model("a", "b"), table, lenient=True, sparse=True)
    assert bound.values[:-1, 0].tolist() == [1.137] * rows or not bound.sound[:-1].any()
    with pytest.raises(DataError):
        bind(model("a", "b"), table)
    if other != "7" or separator != ";":
        assert [fault.row for fault in bound.faults] == [rows]


@pytest.mark.parametrize(
    "content",
    [
        "a;b\n" + "1.137;7\n" * 300 + "2,5;7\n",
        "a;b\n" + "1.137;7\n" * 300 + "1.137;2,5\n",
        "a,b\n" + "1.137,7\n" * 9 + '1.137,"2,5"\n',
        "a,b\n" + '"1,137",7\n' * 300 + "2.5,7\n",
    ],
    ids=range(4),
)
def test_a_few_cells_do_not_make_thousands_of_many(content):
    with pytest.raises(DataError, match=r"Row 1, column 'a': .* could be"):
        read(model("a", "b"), content)


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("a,b\n" + '"52,000",7\n' * 300 + '"1,200,000",7\n', [52000, 7]),
        ("a,b\n" + '"52,000",0.5\n' * 300, [52000, 0.5]),
        ("a,b\n" + '"52,000",0.512345\n' + "".join(f"1,{i / 7}\n" for i in range(300)), None),
        ("a,b\n" + '"1,250","0,5"\n' * 9, [1.25, 0.5]),
        ("a;b\n" + "1,250;7\n" * 300 + "0,5;7\n", [1.25, 7]),
        ("a;b\n" + "52.000;7\n812,5;7\n" * 9, [52000, 7]),
        (workbook([["a", "b"], *[[1.137, "0,5"]] * 9]), [1.137, 0.5]),
        ('a,b\n"1,5",2.5\n"2,25",0.5\n', [1.5, 2.5]),
        ("a,b\n2.194.010,7\n", [2194010, 7]),
        ("a,b\n52\uff0c000,0.5\n", [52000, 0.5]),
    ],
    ids=range(10),
)
def test_what_the_table_shows_settles_the_mark(content, first):
    assert read(model("a", "b"), content)[0] == (first or [52000, 0.512345])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("+1.", 1),
        (".5e1", 5),
        ("1'234.5", 1234.5),
        ("12-", -12),
        ("(€ 12)", -12),
        ("\uff11\uff12", 12),
        ("TRUE", 1),
        ("10²", None),
        ("1 2", None),
        ("1$2", None),
        ("--1", None),
        ("5%", None),
    ],
)
def test_numerals(text, value):
    rows = bind(model("a"), pa.table({"a": ["0.5", text]}), lenient=True)
    assert typed(rows) == [[0.5], [value]]


def test_a_file_that_gives_few_bytes_at_a_time_is_read_whole():
    class Trickle(io.BytesIO):
        def read(self, size=-1):
            return super().read(min(size, 90))

    assert len(read_table(Trickle(b'{"a": 1}\n' * 100))) == 100


def test_a_table_of_many_short_chunks_binds_as_one_chunk_does():
    values = np.random.default_rng(0).normal(size=(900, 3))
    table = pa.table([*values.T, np.arange(900)], ["x0", "x1", "x2", "id"])
    rows = bind(
        nets.network([3, 4, 2]), pa.concat_tables(table[k : k + 2] for k in range(0, 900, 2))
    )
    assert (rows.values == values).all()
    assert rows.unused["id"].to_pylist() == list(range(900))
