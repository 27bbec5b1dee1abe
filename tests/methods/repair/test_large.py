"""A repair of a stored table of many pieces is the library's, and never binds all of it."""

import io

import orjson
import pytest

import pellucid
from pellucid.errors import DataError
from pellucid.methods.repair import holdout
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from pellucid.service.operations.uploads import TableFile
from pellucid.tables import arrow
from pellucid.tables.pieces import PiecewiseRows
from pellucid.workers.runner import Runner
from tests.methods.audits.models import customers
from tests.nets import CORPUS
from tests.storage.steps import add_model, result, submit

NETWORK, FRAME = customers(1000)
FRAME = FRAME.assign(outcome=["stays", "leaves"] * 500)
FRAME.loc[::9, "region"] = "mars"
OPTIONS = {
    "prune": {"keep": 0.5},
    "mitigate": {"protected": "region", "favourable": "stays", "strengths": [3], "min_ratio": 0},
}


@pytest.fixture
def stocked(tmp_path, monkeypatch):
    monkeypatch.setattr(arrow, "BATCH_BYTES", 999)
    monkeypatch.setattr(holdout, "_LONGEST_RUN", 300)
    monkeypatch.delattr(PiecewiseRows, "_whole")
    monkeypatch.setattr(
        PiecewiseRows, "parts", lambda s: (s.part(k, k + 300) for k in range(0, len(s), 300))
    )

    def stock(frame):
        (core := Core(Settings(data_dir=tmp_path))).prepare()
        add_model(core, (CORPUS / "sklearn_columns_onehot/model.onnx").read_bytes(), name="m")
        core.uploads.add_dataset(TableFile(io.BytesIO(frame.to_parquet())), name="d")
        return core

    return stock


@pytest.mark.parametrize("kind", OPTIONS)
def test_a_job_gives_the_librarys_file_and_figures(stocked, kind):
    core, options = stocked(FRAME), OPTIONS[kind] | {"steps": 5, "label": "outcome"}

    job = submit(core, kind, **options)
    while not (job := core.jobs.get(job.job_id)).ended:
        (runner := Runner(core.settings))._take(runner._leases.claim())

    found, expected = result(core, job), getattr(pellucid, kind)(NETWORK, FRAME, **options)
    for name in ("sha256", "original", "candidates", "comparison"):
        assert found[name] == orjson.loads(expected.to_json())[name]
    mars = sum(FRAME["region"].iloc[expected.held_out] == "mars")
    assert [(gap.unknown, gap.examples) for gap in expected.comparison.data_gaps] == [
        (mars, ["mars"])
    ]


def test_a_bad_label_far_down_is_refused_at_submission(stocked):
    core = stocked(FRAME.assign(outcome=["stays"] * 999 + ["maybe"]))

    with pytest.raises(DataError, match="Row 1000, column 'outcome'"):
        submit(core, "prune", keep=0.5, label="outcome")
