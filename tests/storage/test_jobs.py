"""The lifecycle of a job, with workers in this process."""

import time

import numpy as np
import orjson
import pytest

import pellucid
from pellucid.errors import DataError, LimitError
from pellucid.jobs import kinds, leases, outputs
from pellucid.jobs.leases import Leases, StaleError
from pellucid.jobs.lifecycle import job_key
from pellucid.schemas.errors import ConflictError, StorageFullError
from tests import faulty, nets
from tests.storage.steps import (
    add_data,
    add_model,
    finish,
    result,
    stock,
    stored_bytes,
    submit,
    sweep,
    table,
)


@pytest.fixture(autouse=True)
def toys(monkeypatch):
    monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, *faulty.TOYS])


def test_a_step_has_one_holder_and_a_stale_one_cannot_write(core):
    stock(core), submit(core)
    worker = Leases(core.store, core.settings)
    first = worker.claim()
    assert worker.claim() is None
    worker.release(first)
    second = worker.claim()
    with pytest.raises(StaleError):
        worker.succeed(first, {})
    assert worker.succeed(second, {}).status == "succeeded"


def test_jobs_are_listed_by_status_kind_and_model(core):
    stock(core), add_model(core, name="other")
    done = finish(core, submit(core, "toy")).job_id
    first, second = submit(core).job_id, submit(core, "toy", model="other").job_id

    def listed(limit=10, offset=0, **wanted):
        jobs, total = core.jobs.page(limit, offset, **wanted)
        return [job.job_id for job in jobs], total

    assert listed(status="queued") == ([second, first], 2)
    assert listed(1, 1, kind="toy") == ([done], 2)
    assert listed(name="m", status="succeeded") == ([done], 1)
    assert listed(status="running") == ([], 0)


def test_an_idempotency_key_is_for_one_request(core):
    stock(core)
    job = submit(core, "toy", key="k", blocks=2)
    assert submit(core, "toy", key="k", blocks=2, pause=0).job_id == job.job_id
    for other in ({}, {"blocks": 3}, {"blocks": 2, "reference": "d"}):
        with pytest.raises(ConflictError):
            submit(core, "toy", key="k", **other)


def test_a_job_gets_the_reference_rows_of_its_request_or_else_of_its_model(core):
    stock(core), add_data(core, "typical", rows=3)
    add_model(core, name="with", reference=table(rows=5))
    cases = [({}, 0), ({"model": "with"}, 5), ({"model": "with", "reference": "typical"}, 3)]
    cases.append(({"reference": [[1, 2]]}, 1))
    jobs = [submit(core, "toy", **body) for body, _ in cases]
    with pytest.raises(ConflictError):
        core.store.datasets.delete("typical")
    for job, (_, rows) in zip(jobs, cases, strict=True):
        assert result(core, finish(core, job))["reference_rows"] == rows
    core.store.datasets.delete("typical")


def test_a_job_takes_and_holds_a_second_model_and_data_set(core):
    stock(core), add_data(core, "later", rows=5), add_model(core, nets.mlp([2, 7]), name="next")
    both = submit(core, "pair", against={"model": "next", "dataset": "later"})
    one = submit(core, "pair", against={"dataset": "later"})
    add_data(core, "later", rows=6)
    with pytest.raises(ConflictError):
        core.models.delete("next")
    assert [result(core, finish(core, job))["sums"] for job in (both, one)] == [[7, 5], [2, 5]]
    with pytest.raises(LimitError, match="no part 'bulky'"):
        result(core, core.jobs.get(one.job_id), "bulky")
    for name in ("m", "next"):
        core.models.delete(name)


def test_a_model_that_a_job_makes_is_stored_like_its_original_and_moves_no_name(core):
    encoding = [{"column": "a", "center": 1, "scale": 2}, {"column": "b"}]
    said = {"name": "m", "encoding": encoding, "threshold": 0.2}
    original, _ = add_model(core, reference=table(rows=5), **said), add_data(core, "d")
    job = finish(core, submit(core, "toy", copy_model=True))
    made = core.model(result(core, job)["new_model_id"])
    assert (made.model.id, made.model.name) == (job.new_model_id, None)
    assert (made.model.made_from, made.model.made_by) == (core.model("m").model.id, job.job_id)
    rows = [{"b": 3, "a": 1}]
    expected = pellucid.fcp(core.model(original.id).network, rows).output
    np.testing.assert_allclose(pellucid.fcp(made.network, rows).output, expected, 1e-5)
    assert (made.network.heads[0].threshold, len(made.network.reference)) == (0.2, 5)


def test_a_row_that_overflows_is_refused_at_submission_wherever_it_is(core):
    add_model(core, nets.chain([(np.full((2, 2), 1e6), np.zeros(2))], last=None), name="m")
    for extreme in (1e36, -1e36):
        rows = [[0, 1]] * 2000 + [[extreme, 0], [1, 1]]
        with pytest.raises(DataError, match=r"Row 2,?001"):
            submit(core, dataset=None, instances=rows)


def test_large_arrays_are_stored_compactly_served_on_request_and_drawn(core, monkeypatch):
    monkeypatch.setattr(outputs, "_HUGE_NUMBERS", 10_000)
    monkeypatch.setattr(outputs, "_PIECE_NUMBERS", 999)
    widths = [80, 90, 70, 3]
    add_model(core, nets.mlp(widths), name="m")
    rows = nets.Graph().normal(10, 80).tolist()
    before = stored_bytes(core)
    job = finish(core, submit(core, "importance", dataset=None, instances=rows))
    expected = pellucid.importance(nets.network(widths), rows).to_json()

    assert result(core, job, "all") == orjson.loads(expected)
    brief = result(core, job)
    assert (brief["layers"][0]["feature_importance"], "all" in brief["omitted"]) == (None, True)
    assert brief["feature_importance"] == orjson.loads(expected)["feature_importance"]
    whole = core.results.result(job)
    assert np.shape(whole.layers[0].feature_importance) == (90, 80)
    assert "hidden_1" in pellucid.report(whole).html
    sweep(core)
    assert stored_bytes(core) - before < len(expected) / 2
    core.jobs.delete(job.job_id)
    assert stored_bytes(core) == before


def test_a_job_that_could_not_be_stored_is_refused_at_once(make_core):
    core = make_core(max_team_bytes=1_000_000)
    stock(core)
    with pytest.raises(StorageFullError, match="would store about 2,000,000 bytes"):
        submit(core, "toy", bulk=2_000_000)
    assert core.jobs.page(10, 0) == ([], 0)


class Release:
    """The side of a worker of some release that talks to storage."""

    def __init__(self, core, version, monkeypatch):
        self.core, self.version, self.monkeypatch = core, version, monkeypatch
        self.leases = Leases(core.store, core.settings)

    def claim(self):
        self.monkeypatch.setattr(leases, "__version__", self.version)
        return self.leases.claim()

    def compute(self):
        claim = self.claim()
        with self.core.store.blobs.drafting() as drafts:
            return self.leases.keep_part(claim, drafts.write(b"part"), {})


def test_a_job_stays_with_its_release_until_those_workers_are_gone(core, monkeypatch):
    stock(core), submit(core, "toy", blocks=3)
    own, other = (Release(core, version, monkeypatch) for version in (pellucid.__version__, "9"))
    for done in (1, 2):
        assert len(own.compute().parts) == done
        assert other.claim() is None
    later = core.store.shared.now() + core.settings.lease_seconds + 1
    monkeypatch.setattr(core.store.shared, "now", lambda: later)
    other = Release(core, "9", monkeypatch)
    claim = other.claim()
    assert (claim.job.version, claim.job.parts) == ("9", {})
    other.leases.replan(claim, 2)
    assert len(other.compute().parts) == 1
    assert own.claim() is None


def test_a_job_that_only_a_later_release_understands_waits_for_one_and_then_fails(
    core, monkeypatch
):
    stock(core)
    job = submit(core)
    job.version, job.a_later_field = "9", True
    core.store.backend.transact(lambda transaction: transaction.put(job_key(job.job_id), job))
    worker = Leases(core.store, core.settings)
    assert (worker.claim(), core.jobs.get(job.job_id).status) == (None, "queued")
    monkeypatch.setattr(core.store.shared, "now", lambda: time.time() + 4000)
    assert worker.claim() is None
    assert "worker of release 9" in core.jobs.get(job.job_id).error
