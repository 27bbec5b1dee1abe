from hashlib import sha256
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pellucid
from pellucid.cli import main
from pellucid.figures import contents_of
from pellucid.reader import read_network
from tests import nets
from tests.figures.shown import random_rows, results_of
from tests.methods.audits.models import linear

MODEL = nets.CORPUS / "torch_default" / "model.onnx"
MARKUP = '<img src=x onerror="alert(1)">'


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def digest(path):
    return sha256(path.read_bytes()).hexdigest()


@pytest.fixture
def data(tmp_path):
    rows = random_rows(pellucid.load(MODEL), 30).drop(columns="team")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_a_report_stands_alone_and_keeps_names_as_text():
    network = nets.network([2, 3, 2], features=[MARKUP, "{{ 7 * 7 }}"], classes=[MARKUP, "b"])
    for result in results_of(network, random_rows(network)).values():
        page = Parsed(pellucid.report(result).html)
        assert MARKUP in page.text
        assert page.tags.count("svg") == len(pellucid.plots(result))
        assert not {"script", "img", "link", "a"} & set(page.tags)
        assert not {"style", "src", "onerror"} & {name for name, _ in page.attributes}
        ids = [value for name, value in page.attributes if name == "id"]
        assert len(ids) == len(set(ids))
        assert {value[1:] for name, value in page.attributes if name == "href"} <= set(ids)


def test_a_report_records_its_files_options_and_version(data):
    result = pellucid.cvt(
        pellucid.load(MODEL), data, top_k=3, estimator="copula", families=["frank"]
    )
    text = Parsed(pellucid.report(result, model=MODEL, data=data).html).text
    for file in (MODEL, MODEL.with_suffix(".onnx.data"), data):
        assert digest(file) in text
    assert "top_k = 3" in text
    assert "Copulas on those paths" in text
    assert f"Pellucid {pellucid.__version__}" in text
    assert Parsed(pellucid.report(result).html).text.count("Not recorded") == 2


def test_findings_name_the_feature_that_decides():
    weights = np.array([[0, 0], [-3, 3], [0, 0]], np.float32)
    metadata = nets.Metadata(features=["a", "decisive", "c"])
    network = read_network(nets.chain([(weights, np.zeros(2, np.float32))]), metadata=metadata)
    for kind, result in results_of(network, random_rows(network)).items():
        if kind != "fairness":
            findings = " ".join(contents_of(result).findings)
            assert "“decisive”" in findings.partition("“a”")[0].partition("“c”")[0], kind


@pytest.mark.parametrize(
    ("granted", "rows", "verdict"),
    [(0.4, 1000, "), below the"), (0.78, 1000, "not below the"), (0.6, 20, "leaves open")],
)
def test_the_four_fifths_verdict_follows_the_interval(granted, rows, verdict):
    layer = np.ones((1, 1), np.float32), np.zeros(1, np.float32)
    network = read_network(
        nets.chain([layer], last="Sigmoid"), metadata=nets.Metadata(features=["x"])
    )
    scores = [np.where(np.arange(rows) < rate * rows, 1.0, -1.0) for rate in (granted, 0.8)]
    frame = pd.DataFrame({"x": np.concatenate(scores), "team": ["few"] * rows + ["many"] * rows})
    finding = contents_of(
        pellucid.fairness(network, frame, protected="team", favourable=1)
    ).findings[0]
    assert f"{granted:.1%} of “few” and 80.0% of “many”" in finding
    assert f"impact ratio of {granted / 0.8:.3f}" in finding
    assert verdict in finding


def run(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False, **options)


@pytest.mark.parametrize("command", ["fcp", "cvt"])
def test_commands_write_reports_and_figures(command, data, tmp_path):
    report, folder = tmp_path / "report.html", tmp_path / "new" / "figures"
    ran = run(command, MODEL, "-", "--report", report, "--figures", folder, input=data.read_bytes())
    assert (ran.exit_code, ran.stdout) == (0, run(command, MODEL, data).stdout)
    html = report.read_text("utf-8")
    assert digest(data) in html
    assert digest(MODEL.with_suffix(".onnx.data")) in html
    assert ("The first 10 of 30" in html) == (command == "fcp")
    assert (folder / f"{command}-network.svg").read_text("utf-8") in html


def test_a_command_writes_png(data, tmp_path):
    run("fcp", MODEL, data, "-n", 1, "--figures", tmp_path / "out", "--figure-format", "png")
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == [
        "fcp-network.png",
        "fcp-outputs.png",
        "fcp-waterfall.png",
    ]
    assert files[0].read_bytes().startswith(b"\x89PNG")


def test_a_report_never_replaces_an_input_or_the_output(data, tmp_path):
    before, out = data.read_bytes(), tmp_path / "out.json"
    assert "one of the inputs" in run("cvt", MODEL, data, "--report", data).stderr
    assert "a file of its own" in run("cvt", MODEL, data, "--report", out, "-o", out).stderr
    assert "Cannot write" in run("cvt", MODEL, data, "--report", tmp_path / "no" / "r.html").stderr
    assert (data.read_bytes(), list(tmp_path.iterdir())) == (before, [data])


def test_findings_say_who_fares_worse_and_by_which_measure():
    network = linear([[1]], None, "Sigmoid", features=["x"], classes=["no", "yes"])
    granted = {"few": 100, "some": 300, "many": 310}
    frame = pd.DataFrame(
        {"x": 1.0 if row < count else -1.0, "team": team, "outcome": "yes" if row < 320 else "no"}
        for team, count in granted.items()
        for row in range(400)
    )
    result = pellucid.fairness(
        network, frame, protected="team", favourable="yes", label="outcome", reference="some"
    )
    findings = " ".join(contents_of(result).findings)
    assert "Beyond chance, “few” fares worse than “many”." in findings
    assert "against “some”, “few” is below the mark" in findings
    assert "“few” is given it less often than “many”: a gap of \N{MINUS SIGN}0.656" in findings
    assert "false positive rate" not in findings


def test_a_rows_report_leads_with_why():
    """Not being verified causes the decline, and FCP gives a 0 no share."""
    names = {"features": ["verified", "debt"], "classes": ["approve", "decline"]}
    network = linear([[-4], [0.2]], [2], "Sigmoid", **names)
    result = pellucid.fcp(network, [[0, 1]])

    text = Parsed(pellucid.report(result, reference=[[1, 1], [1, 0.5]]).html).text

    assert text.index("raised most by “verified”") < text.index("Only “debt” (+1.00) reaches")
    assert text.index("Row 1: Why this prediction") < text.index("Row 1: What the neurons are")
    assert "need 'reference' rows" in Parsed(pellucid.report(result).html).text
    assert (
        "What the neurons are made of"
        in pellucid.report(pellucid.shapley(network, [[0, 1], [1, 1]])).html
    )
