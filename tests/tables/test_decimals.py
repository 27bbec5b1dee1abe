"""The quick way to read numbers gives the very floats of Python, or stands back."""

import numpy as np
import pyarrow as pa
import pytest

from pellucid import DataError
from pellucid.tables.decimals import read_decimals
from tests.tables.models import model
from tests.tables.saving import read


@pytest.mark.parametrize("mark", ".,")
def test_every_length_is_rounded_as_python_does(mark):
    random = np.random.default_rng(0)
    texts = ["-0", "-0.0", "007", "5.", "-.5", "9" * 15]
    for length in random.integers(1, 16, 20_000):
        digits, point = "".join(map(str, random.integers(10, size=length))), random.integers(length)
        texts.append(f"{'-' * random.integers(2)}{digits[:point]}.{digits[point:]}")
    cells = pa.array(["x", *(text.replace(".", mark) for text in texts)])
    numbers = read_decimals(pa.chunked_array([cells[1:99], cells[:0], cells[99:]]), mark)
    assert numbers.to_numpy().tobytes() == np.array(list(map(float, texts))).tobytes()


@pytest.mark.parametrize(
    "odd", ["-", ".", "-.", "1.2.3", "1,5", "1-", "--1", "1e3", " 1", "½", "9" * 16, "9" * 99, None]
)
def test_anything_else_is_left_to_the_full_rules(odd):
    assert read_decimals(pa.chunked_array([["1", odd, "2"]]), ".") is None


def test_an_empty_cell_is_missing():
    assert read_decimals(pa.chunked_array([["1", ""], [""]]), ".").to_pylist() == [1, None, None]


def test_a_long_column_keeps_the_rules_for_marks():
    assert read(model("a"), "a;b\n" + "2,5;x\n" * 2000) == [[2.5]] * 2000
    with pytest.raises(DataError, match=r"Row 2001.*could be"):
        read(model("a"), "a;b\n" + "2;x\n" * 2000 + "1.234;x\n")
