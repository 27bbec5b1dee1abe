"""A job on a data set of many pieces gives the library's answer, and binds no more than it must."""

import io

import numpy as np
import orjson
import pandas as pd
import pyarrow.parquet as pq
import pytest

import pellucid
from pellucid.errors import DataError
from pellucid.jobs import findings, vetting
from pellucid.methods import passes
from pellucid.methods.batch import analysis as batch
from pellucid.methods.fairness import carriers, census
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from pellucid.service.operations.uploads import TableFile
from pellucid.tables import arrow
from pellucid.tables.bind.batches import Pieces
from pellucid.tables.pieces import PiecewiseRows
from pellucid.workers.runner import Runner
from tests.methods.audits.models import customers, leaves
from tests.nets import CORPUS
from tests.storage.steps import add_model, result, stored_bytes, submit, sweep

ROWS, PIECES = 1000, 8
NETWORK, CLEAN = customers(ROWS)
TEXT = next(column.name for column in NETWORK.columns if column.kind == "text")
FRAME = CLEAN.assign(id=[f"{row:04}" for row in range(ROWS)])
FRAME.loc[[300, 301, 640, 999], TEXT] = ["mars", "venus", "pluto", "mars"]


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr(arrow, "BATCH_BYTES", 999)
    monkeypatch.setattr(passes, "BLOCK_SECONDS", 1e-4)
    monkeypatch.setattr(batch, "_BLOCK_VALUES", 1500)
    monkeypatch.setattr(vetting, "MOST_VETTED", 500)
    monkeypatch.setattr(findings, "WORTH_SAVING", 0)
    monkeypatch.setattr(vetting, "_GLANCED_ROWS", 100)
    monkeypatch.setattr(vetting, "_RUN_ROWS", 100)


@pytest.fixture
def local(tmp_path):
    (core := Core(Settings(data_dir=tmp_path))).prepare()
    return core


def stock(core, frame=FRAME):
    add_model(core, (CORPUS / "sklearn_columns_onehot/model.onnx").read_bytes(), name="m")
    file = TableFile(io.BytesIO(frame.to_parquet()))
    return core.uploads.add_dataset(file, name="d")[0]


def ended(core, job):
    """Each step is taken by a process that has seen no other."""
    while not (job := core.jobs.get(job.job_id)).ended:
        Runner(core.settings)._take(Runner(core.settings)._leases.claim())
    return job


def download(core, job, format_="parquet"):
    return io.BytesIO(b"".join(core.results.rows(job, format_)[0]))


def test_importance_in_blocks_is_the_librarys(core, monkeypatch):
    assert len(stock(core).pieces) == PIECES
    monkeypatch.delattr(PiecewiseRows, "_whole")
    job = ended(core, submit(core, "importance", shapley_rows=12))
    expected = pellucid.importance(NETWORK, FRAME, shapley_rows=12)
    assert len(job.table) == job.blocks > 2
    assert result(core, job) == orjson.loads(expected.to_json())
    assert [(gap.unknown, gap.examples) for gap in expected.data_gaps] == [
        (4, ["mars", "venus", "pluto"])
    ]

    each, table = pellucid.fcp(NETWORK, FRAME), pq.read_table(download(core, job)).to_pandas()
    assert list(table["row"]) == list(range(1, ROWS + 1))
    assert list(table["prediction"]) == list(each.predictions)
    own = each.head.composition(each.compositions, each.classes)
    np.testing.assert_allclose(table[list(each.features)], own, atol=1e-6)
    as_text = pd.read_csv(download(core, job, "csv"))
    np.testing.assert_allclose(as_text[list(each.features)], own, atol=1e-6)


@pytest.mark.parametrize("method", ["fcp", "shapley"])
def test_a_batch_in_blocks_is_the_librarys(local, method, tmp_path):
    frame = FRAME[:400].astype({"age": str})
    frame.loc[[127, 128, 390], "age"] = "old"
    stock(local, frame)
    job = ended(local, submit(local, "batch", method=method, keep=["id"]))
    expected = pellucid.batch(NETWORK, frame, tmp_path / "t.parquet", method=method, keep=["id"])
    assert [error.row for error in expected.errors] == [128, 129, 391]
    assert result(local, job) == orjson.loads(expected.to_json())
    assert len(job.table) > 1
    assert pq.read_table(download(local, job)).equals(pq.read_table(tmp_path / "t.parquet"))


@pytest.fixture
def read(monkeypatch):
    """The numbers of the pieces that were fetched."""
    numbers = []

    def watched(sizes, fetch, origin):
        return Pieces(sizes, lambda n: numbers.append(n) or fetch(n), origin)

    monkeypatch.setattr("pellucid.loading.rows.Pieces", watched)
    return numbers


@pytest.mark.parametrize("asked", [{}, {"against": {"model": "m"}}])
def test_neither_the_submission_nor_the_last_step_reads_more_than_the_top(local, read, asked):
    stock(local)
    job = submit(local, "compare" if asked else "importance", shapley_rows=12, **asked)
    assert set(read) == {0}
    for _ in range(job.blocks):
        (runner := Runner(local.settings))._take(runner._leases.claim())
    read.clear()
    assert (ended(local, job).status, set(read)) == ("succeeded", {0})


@pytest.mark.parametrize("kind", ["cvt", "faithfulness", "validation"])
def test_a_job_that_ranks_all_rows_binds_them_only_in_its_workers(local, read, kind):
    stock(local)
    options = {} if kind == "cvt" else {"shapley_rows": 0}
    job = submit(local, kind, **options)
    assert set(read) == {0}
    expected = getattr(pellucid, kind)(NETWORK, FRAME, **options)
    given = result(local, ended(local, job))
    assert given == {name: orjson.loads(expected.to_json())[name] for name in given}
    assert given["data_gaps"][0]["unknown"] == 4


def test_a_bad_cell_far_down_fails_the_job_with_its_place_and_leaves_nothing(local, monkeypatch):
    frame = FRAME.astype({"age": str})
    frame.loc[900, "age"] = "old"
    stock(local, frame)
    job = submit(local, "importance", shapley_rows=0)
    before, job = stored_bytes(local) - job.work[0].size, ended(local, job)
    with pytest.raises(DataError, match="Row 901, column 'age'") as refusal:
        pellucid.importance(NETWORK, frame)
    assert (job.status, job.error) == ("failed", str(refusal.value))
    sweep(local)
    assert stored_bytes(local) == before

    monkeypatch.setattr(vetting, "MOST_VETTED", ROWS)
    with pytest.raises(DataError, match="Row 901, column 'age'"):
        submit(local, "importance")


@pytest.mark.parametrize(
    ("unknown", "status"), [(range(200), "succeeded"), (range(400, 1000), "failed")]
)
def test_a_column_is_judged_on_all_its_rows(local, unknown, status):
    frame = FRAME.copy()
    frame.loc[list(unknown), TEXT] = "mars"
    stock(local, frame)
    job = ended(local, submit(local, "importance", shapley_rows=0))
    assert job.status == status
    assert status == "succeeded" or "of 1,000 values, 602 are unknown" in job.error


def test_the_other_side_of_a_comparison_is_judged_on_all_its_rows_too(local):
    stock(local)
    later = FRAME.assign(**{TEXT: [*FRAME[TEXT][:300], *["mars"] * 700]})
    local.uploads.add_dataset(TableFile(io.BytesIO(later.to_parquet())), name="e")
    job = ended(local, submit(local, "compare", against={"dataset": "e"}, shapley_rows=10))
    assert (job.status, "of 1,000 values, 700 are unknown" in job.error) == ("failed", True)


def forbid_binding_all(monkeypatch):
    """A table as short as this one would be its own only part."""
    monkeypatch.delattr(PiecewiseRows, "_whole")
    monkeypatch.setattr(
        PiecewiseRows, "parts", lambda s: (s.part(k, k + 300) for k in range(0, len(s), 300))
    )


@pytest.mark.parametrize("sample", [ROWS, 100])
def test_fairness_in_blocks_is_the_librarys(local, monkeypatch, sample):
    monkeypatch.setattr(census, "SAMPLE_ROWS", sample)
    monkeypatch.setattr(carriers, "_MOST_PAIRS", 32)
    monkeypatch.setattr(passes, "BLOCK_SECONDS", 1e-3)
    frame = FRAME.assign(sex=["f", "m", None, "m"] * 250, y=["stays", "leaves"] * 500, w=1.5)
    options = {"protected": [TEXT, ["sex", "age"]], "label": "y", "weight": "w"}
    stock(local, frame)
    forbid_binding_all(monkeypatch)
    job = ended(local, submit(local, "fairness", favourable="stays", **options))
    expected = pellucid.fairness(NETWORK, frame, favourable="stays", **options)
    assert job.blocks > 2
    assert result(local, job) == orjson.loads(expected.to_json())


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("fairness", {"protected": [TEXT, ["age", TEXT]], "favourable": "stays"}),
        ("compare", {"against": {"model": "m"}, "protected": [TEXT], "shapley_rows": 10}),
    ],
)
def test_no_worker_scans_again_what_the_submission_did(local, monkeypatch, read, kind, options):
    monkeypatch.setattr(census, "SAMPLE_ROWS", 100)
    stock(local)
    forbid_binding_all(monkeypatch)
    before, job = stored_bytes(local), submit(local, kind, **options)
    assert set(read) == set(range(PIECES))
    read.clear()
    (runner := Runner(local.settings))._take(runner._leases.claim())
    assert (len(local.jobs.get(job.job_id).parts), set(read)) == (1, {0})
    local.jobs.delete(job.job_id)
    sweep(local)
    assert stored_bytes(local) == before


@pytest.mark.parametrize("against", ["model", "dataset"])
def test_a_comparison_in_blocks_is_the_librarys(local, monkeypatch, against):
    stock(local)
    later = FRAME[::-1][:700].assign(**{TEXT: ["pluto"] * 100 + list(FRAME[TEXT][:600])})
    local.uploads.add_dataset(TableFile(io.BytesIO(later.to_parquet(index=False))), name="e")
    forbid_binding_all(monkeypatch)
    paired = against == "model"
    options = {"shapley_rows": 10, "protected": [TEXT] * paired}
    job = ended(local, submit(local, "compare", against={against: "em"[paired]}, **options))
    expected = pellucid.compare(NETWORK, FRAME, against_data=FRAME if paired else later, **options)
    assert job.blocks > 2
    assert leaves(result(local, job)) == leaves(expected)
    assert paired or expected.changes[0].input.where.startswith("'pluto': 0.1% against 14.3%")
