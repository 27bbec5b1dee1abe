"""docs/development.md shows the layout that the import contracts keep."""

import re
import tomllib

import pytest

from tests.live import ROOT

PAGE = (ROOT / "docs/development.md").read_text()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def table(heading):
    """Each row's first cell, and the names in its first and in its second."""
    rows = PAGE[PAGE.index(f"| {heading} |") :].partition("\n\n")[0].splitlines()[2:]
    cells = [row.split("|")[1:3] for row in rows]
    return [(row[0].strip(), *(re.findall("`(.+?)`", cell) for cell in row)) for row in cells]


LEVELS = {part: level for level, (_, parts, _) in enumerate(table("Part")) for part in parts}


def test_the_parts_stand_in_the_order_of_the_contracts():
    outer, service = (one["layers"] for one in PROJECT["tool"]["importlinter"]["contracts"][:2])
    order = [part for layer in outer for part in layer.split(" | ")]
    at = order.index("service")
    order[at : at + 1] = [f"service/{part}" for part in service]
    assert list(LEVELS) == order


@pytest.mark.parametrize(("path", "files"), [(path, to) for path, _, to in table("To follow")])
def test_a_reading_order_never_turns_back(path, files):
    for file in (ROOT / "pellucid" / name for name in files):
        assert file.is_dir() or file.with_suffix(".py").is_file()
    levels = [next(LEVELS[part] for part in LEVELS if name.startswith(part)) for name in files]
    assert levels == sorted(levels)
