"""Runs docs/reasons.md on a generated table in the form of the German Credit file.

The step that needs PyTorch is replaced by its export. To make that again, install the `examples`
extra and run `python -m tests.guide.test_reasons`.
"""

import re
import shlex
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner

from pellucid.cli import main

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "reasons.md"
EXPORT = Path(__file__).resolve().with_name("credit.onnx")
LEVELS = {1: 4, 3: 5, 4: 10, 6: 5, 7: 5, 9: 4, 10: 3, 12: 4, 14: 3, 15: 3, 17: 4, 19: 2, 20: 2}
RANGES = {2: (4, 72), 5: (250, 18000), 8: (1, 5), 11: (1, 5), 13: (19, 75), 16: (1, 5), 18: (1, 3)}


def write_table():
    """An empty checking account, "A11", is the largest risk, and a long term the next."""
    random = np.random.RandomState(0)  # its stream never changes
    numbers = {c: random.randint(*RANGES[c], 1000) for c in RANGES}
    levels = {c: random.randint(1, LEVELS[c] + 1, 1000) for c in LEVELS}
    risk = 5 * (levels[1] == 1) + numbers[2] / 30 + (levels[3] == 2) + numbers[8] / 3 - 5
    cells = {c: [f"A{c}{level}" for level in levels[c]] for c in levels} | numbers
    cells[21] = 1 + (risk + random.logistic(size=1000) > 0)
    lines = zip(*(cells[column] for column in sorted(cells)), strict=True)
    Path("german.data").write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))


def follow_guide(train):
    names = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        if language == "sh":
            ran = CliRunner().invoke(main, shlex.split(code)[1:], catch_exceptions=False)
            assert ran.exit_code == 0, ran.stderr
        elif "import torch" in code and not train:
            shutil.copy(EXPORT, "credit.onnx")
        else:
            exec(code, names)
    return names


def test_each_decline_gets_four_reasons(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_table()
    names = follow_guide(train=False)
    lines, declines, raw = names["lines"], names["declines"], names["raw"]

    session = onnxruntime.InferenceSession("credit.onnx")
    pairs = names["inputs"][800:].to_numpy().reshape(100, 2, -1)
    feed = session.get_inputs()[0].name
    risk = np.concatenate([session.run(None, {feed: pair})[0][:, 0] for pair in pairs])
    assert list(declines["id"]) == list(800 + np.flatnonzero(risk > 0.3))
    assert declines["score"].to_numpy() == pytest.approx(risk[risk > 0.3], abs=1e-5)
    assert lines[list(raw)].sum(axis=1).to_numpy() == pytest.approx(lines["score"] - lines["base"])

    assert len(declines) > 40
    assert declines["reason_4"].notna().mean() > 0.9
    empty = declines[raw["checking"][declines["id"]].to_numpy() == "A11"]
    assert set(empty["reason_1_code"]) == {"R1"}
    assert empty["reason_1_value"].str.startswith("A11").all()
    alone = [reason["name"] for reason in names["why"].reasons()[0]]
    assert alone == [declines[f"reason_{place}"].iloc[0] for place in range(1, 5)]


if __name__ == "__main__":
    import onnx

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_table()
        follow_guide(train=True)
        model = onnx.load("credit.onnx")
    for part in (model.graph, *model.graph.node, *model.graph.value_info):
        part.ClearField("metadata_props")  # they hold the paths of the exporter's source files
    onnx.save(model, EXPORT)
