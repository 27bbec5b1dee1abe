"""What belongs to a team, and its quotas."""

import pytest

from pellucid.jobs.leases import Leases
from pellucid.schemas.errors import NotFoundError, QueueFullError, StorageFullError
from tests.storage.steps import add_data, finish, result, stock, stored_bytes, submit


@pytest.mark.parametrize(("one", "other"), [("default", "risk"), ("risk", "default"), ("a:b", "a")])
def test_a_team_sees_nothing_of_another(core, one, other):
    ours, theirs = core.for_team(one), core.for_team(other)
    model, dataset = stock(ours)
    job = finish(ours, submit(ours, key="nightly"))
    ours.model("m")
    for ask, references in [
        (theirs.model, ["m", model.id]),
        (theirs.store.datasets.delete, ["d", dataset.id]),
        (theirs.jobs.get, [job.job_id]),
    ]:
        for reference in references:
            with pytest.raises(NotFoundError):
                ask(reference)
    assert theirs.jobs.page(10, 0) == theirs.store.models.page(10, 0) == ([], 0)

    stock(theirs)
    twin = finish(theirs, submit(theirs, key="nightly"))
    assert twin.job_id != job.job_id
    theirs.models.delete("m")
    assert ours.model("m").model.id == model.id
    assert result(ours, job) == result(theirs, twin)


def test_a_backlog_holds_up_no_other_team_and_fills_only_its_own_queue(make_core):
    core = make_core(max_queued_jobs=4)
    busy, calm = core.for_team("busy"), core.for_team("calm")
    stock(busy), stock(calm)
    for _ in range(4):
        submit(busy)
    before = stored_bytes(busy)
    with pytest.raises(QueueFullError):
        submit(busy)
    assert stored_bytes(busy) == before
    submit(calm), submit(calm)
    leases = Leases(core.store, core.settings)
    assert [leases.claim().store.team for _ in range(6)] == ["busy", "calm"] * 2 + ["busy"] * 2


def test_a_team_is_held_to_its_bytes_and_gets_back_what_it_deletes(make_core):
    core = make_core(max_team_bytes=25_000)
    ours, theirs = core.for_team("ours"), core.for_team("theirs")
    first = add_data(ours, "a", rows=1000)
    with pytest.raises(StorageFullError, match="PELLUCID_MAX_TEAM_BYTES") as refusal:
        add_data(ours, "b", seed=1, rows=1000)
    assert (refusal.value.code, stored_bytes(ours)) == ("quota_exceeded", first.file.size)
    add_data(theirs, "b", seed=1, rows=1000)
    ours.store.datasets.delete("a")
    assert add_data(ours, "b", seed=1, rows=1000).rows == 1000
