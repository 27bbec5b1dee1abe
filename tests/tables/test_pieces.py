"""Rows that are bound on demand are those that are bound ahead."""

from dataclasses import replace
from math import nan

import numpy as np
import pandas as pd
import pytest

from pellucid import tables
from pellucid.tables import arrow
from pellucid.tables.pieces import PiecewiseRows
from pellucid.tables.read import read_table
from tests.tables.models import model, number, text, typed
from tests.tables.saving import stored

COUNT = 600
NETWORK = model(number("a", missing=nan), number("n", "integer"), text("city", "Oslo", "Rome"))


@pytest.fixture(autouse=True)
def tiny_pieces(monkeypatch):
    monkeypatch.setattr(arrow, "BATCH_BYTES", 999)


def both_ways(network, content, **how):
    pieces = stored(content)
    assert len(pieces.sizes) > 3
    whole = tables.bind(network, read_table(content), sparse=True, **how)
    return PiecewiseRows(network, pieces, **how), whole


@pytest.mark.parametrize("seed", range(4))
def test_any_run_or_sample_in_any_order(seed):
    random = np.random.default_rng(seed)
    cities = random.choice(["Oslo", "Rome", "Bern", "Riga", "Lima", "Baku"], COUNT)
    frame = pd.DataFrame(
        {
            "id": pd.Categorical([f"{row:03}" for row in range(COUNT)]),
            "a": np.where(random.random(COUNT) < 0.02, nan, random.normal(size=COUNT)),
            "n": random.choice(["1", "2", "few"], COUNT, p=[0.5, 0.48, 0.02]),
            "city": pd.Categorical(cities),
        }
    )
    content = frame.to_parquet() if seed % 2 else frame.to_csv(index=False).encode()
    pieces, whole = both_ways(NETWORK, content, lenient=True)
    for start, stop in [*np.sort(random.integers(COUNT, size=(12, 2))).tolist(), (COUNT, 999)]:
        ours, theirs = pieces.part(start, stop), whole.part(start, stop)
        assert (typed(ours), ours.marks()) == (typed(theirs), theirs.marks())
        assert (ours.first_row, ours.faults) == (theirs.first_row, theirs.faults)
        assert ours.unused["id"].to_pylist() == theirs.unused["id"].to_pylist()
    some = random.integers(COUNT, size=50)
    np.testing.assert_array_equal(pieces[some][:, :2], whole[some][:, :2])
    assert pieces.labels(2, pieces[some][:, 2]) == list(cities[some])
    assert (pieces.gaps, pieces.bad_columns) == (whole.gaps, whole.bad_columns)
    assert (len(pieces), typed(pieces), pieces.faults) == (COUNT, typed(whole), whole.faults)


def test_once_all_is_bound_nothing_is_read_again():
    lines = (f"{row % 9 or ''},{row % 50 or 'few'},Oslo\n" for row in range(COUNT))
    pieces, read = stored("a,n,city\n" + "".join(lines)), []
    watched = replace(pieces, read=lambda number: read.append(number) or pieces.read(number))
    rows = PiecewiseRows(NETWORK, watched, lenient=True)
    assert len(rows.values) == COUNT
    assert (rows.gaps[0].missing, rows.bad_columns[0].cells) == (67, 12)
    assert [fault.row for fault in rows.part(101, 301).faults] == [49, 99, 149, 199]
    assert read == list(range(len(pieces.sizes)))


def test_a_header_of_numbers_is_no_row():
    content = "402,400\n" + "".join(f"{row},-{row}\n" for row in range(COUNT))
    pieces, _ = both_ways(model("400", "402"), content.encode())
    assert len(pieces) == COUNT
    assert pieces[np.array([599, 0, 127, 128])].tolist() == [[-n, n] for n in (599, 0, 127, 128)]
    assert pieces[120:300][:, 1].tolist() == list(range(120, 300))
