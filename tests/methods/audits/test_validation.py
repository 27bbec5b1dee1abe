"""The validation pack gives what its four analyses give alone, in one report."""

import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pellucid
from pellucid.cli import main
from pellucid.figures import contents_of
from pellucid.methods.audit import base
from pellucid.methods.cvt import Cvt
from pellucid.methods.cvt.cost import Cost
from pellucid.methods.validation import Validation, ValidationResult
from tests import nets

NAMES = ["age", "income", "debt"]
ASKED = {"protected": ["age"], "cuts": [0], "favourable": 1, "label": "repaid", "threshold": 0.45}


@pytest.fixture(scope="module")
def network():
    return nets.network([3, 5, 2], "Tanh", features=NAMES)


@pytest.fixture(scope="module")
def table():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), columns=NAMES)
    return rows.assign(repaid=(rows.income > rows.debt).astype(int))


@pytest.fixture(scope="module")
def pack(network, table):
    return pellucid.validation(network, table, **ASKED)


def test_each_result_is_that_of_the_analysis_alone(network, table, pack):
    alone = {
        "fairness": ASKED,
        "importance": {"threshold": 0.45},
        "cvt": {"threshold": 0.45},
        "faithfulness": {"threshold": 0.45, "label": "repaid"},
    }
    for kind, options in alone.items():
        expected = getattr(pellucid, kind)(network, table, **options)
        assert getattr(pack, kind).to_json() == expected.to_json()


def test_its_blocks_are_those_of_its_analyses(network, table, pack, monkeypatch):
    monkeypatch.setattr(base, "row_blocks", lambda rows, *_: [slice(0, 50), slice(50, rows)])
    monkeypatch.setattr(Cost, "block_load", lambda _, load: load / 3)
    analysis = Validation.of(network, table, **ASKED)
    assert analysis.blocks == 6 + Cvt.of(network, table).blocks > 7
    shares = []
    split = analysis.run(shares.append)
    assert shares[-1] == pytest.approx(1)
    assert split.importance.group_importance == pytest.approx(pack.importance.group_importance)
    assert (
        split.faithfulness.rankings[1].importance.tolist()
        == pack.faithfulness.rankings[1].importance.tolist()
    )
    assert split.fairness.protected[0].widest == pack.fairness.protected[0].widest


def test_the_report_has_every_finding_before_any_figure(pack):
    stored = ValidationResult.model_validate_json(pack.to_json())
    members = [stored.fairness, stored.importance, stored.cvt, stored.faithfulness]
    found = contents_of(stored).all_findings
    assert set(found) == {line for member in members for line in contents_of(member).findings}
    assert found.count(pack.rule) == 1

    html = pellucid.report(stored).html
    topics = re.findall(r'class="topic">(\w+)', html[: html.index("<svg")])
    assert topics == ["Fairness", "Importance", "CVT", "Faithfulness"]
    assert html.count("<svg") == sum(len(pellucid.plots(member)) for member in members)


def test_without_protected_columns_it_says_that_fairness_was_not_audited(network, table):
    pack = pellucid.validation(network, table)
    assert pack.fairness is None
    assert contents_of(pack).findings[0].startswith("Fairness was not audited")


@pytest.mark.parametrize("options", [{"cuts": [0]}, {"favourable": 1, "weight": "debt"}])
def test_options_of_the_fairness_audit_need_a_protected_column(network, table, options):
    with pytest.raises(pellucid.OptionError, match="'protected'"):
        pellucid.validation(network, table, **options)


def test_one_command_writes_the_report(table, tmp_path):
    model, data, report = (tmp_path / name for name in ("m.onnx", "rows.csv", "pack.html"))
    model.write_bytes(nets.mlp([3, 5, 2], "Tanh"))
    table.to_csv(data, index=False)
    flags = ["--protected", "age", "--cuts", "age=0", "--favourable", "1", "--label", "repaid"]
    arguments = ["validation", str(model), str(data), *flags, "--report", str(report)]
    ran = CliRunner().invoke(main, arguments)
    assert ran.exit_code == 0, ran.output
    assert "income" in ran.output
    assert "Fairness: How the model treats protected groups" in report.read_text()
