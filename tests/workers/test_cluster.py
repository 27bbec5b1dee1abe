"""One API and two workers, each a command of its own."""

import os
import signal

import numpy as np
import orjson
import pytest

import pellucid
from tests import nets
from tests.live import Process, Redis, Service, descendants, frozen, npy, processes, until

WIDTHS = [64, 128, 128, 10]
ROWS = nets.Graph().normal(20_000, WIDTHS[0])
FEW = ROWS[:8].tolist()


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        yield redis


@pytest.fixture(scope="module")
def shared(redis, tmp_path_factory):
    settings = {"redis_url": redis.url, "data_dir": tmp_path_factory.mktemp("data")}
    settings |= {"lease_seconds": 3, "drain_seconds": 2, "module": "tests.faulty"}
    return settings | {"api_processes": 1, "worker_processes": 1, "worker_nice": 0}


@pytest.fixture(scope="module")
def api(shared, tmp_path_factory):
    with Service(tmp_path_factory.mktemp("api"), "api", **shared) as api:
        api.upload(nets.mlp(WIDTHS, "Tanh"), name="m")
        yield api


@pytest.fixture(scope="module")
def pair(shared, tmp_path_factory):
    with (
        Process(tmp_path_factory.mktemp("worker"), "worker", **shared) as first,
        Process(tmp_path_factory.mktemp("worker"), "worker", **shared) as second,
    ):
        yield first, second


@pytest.fixture
def workers(pair):
    """Both running, whatever the last test did to them."""
    return [one if one.process.poll() is None else one.start() for one in pair]


def toy(api, **options):
    return api.submit("toy", model="m", instances=FEW, **options)


def steps(workers, event, job):
    return sorted(line["step"] for one in workers for line in one.events(event, job_id=job))


def busy_with(workers, job, event="block started"):
    """The worker that first logs this event for a job, and then the other."""
    first = until(lambda: next((one for one in workers if steps([one], event, job)), None))
    return first, next(one for one in workers if one is not first)


def test_blocks_spread_over_workers_and_each_runs_once(api, workers):
    job = toy(api, blocks=8, pause=0.2)
    assert api.result(job)["sums"] == pytest.approx(np.sum(FEW, axis=1))
    assert steps(workers, "block started", job) == list(range(9))
    assert all(steps([one], "block started", job) for one in workers)


def test_cvt_is_identical_on_two_workers_on_one_after_a_crash_and_in_the_library(api, workers):
    body = {"model": "m", "dataset": api.upload_data(npy(ROWS))}
    whole = {"include": "correlations,edges"}
    on_two = api.result(api.submit("cvt", **body), **whole)

    job = api.submit("cvt", **body)
    victim, survivor = busy_with(workers, job, "block done")
    victim.kill()
    assert api.result(job, **whole) == on_two
    finished = set(steps([victim], "block done", job))
    assert not finished & set(steps([survivor], "block started", job))

    job = api.submit("cvt", **body)
    assert api.result(job, **whole) == on_two
    assert len(steps([survivor], "block started", job)) > 3
    expected = pellucid.cvt(nets.network(WIDTHS, "Tanh"), pellucid.read_table(npy(ROWS)))
    assert orjson.loads(expected.to_json()) == on_two


def test_a_step_that_outlasts_its_lease_runs_once(api, workers):
    job = toy(api, pause=4)
    assert api.wait(job)["status"] == "succeeded"
    assert steps(workers, "block started", job) == [0]


def test_on_sqlite_a_job_spreads_and_survives_the_process_of_its_task(tmp_path, shared):
    settings = shared | {"redis_url": None, "data_dir": tmp_path / "data", "worker_processes": 2}
    with Service(tmp_path, **settings) as service:
        service.upload(nets.mlp(WIDTHS, "Tanh"), name="m")
        job = toy(service, blocks=2, pause=1)
        until(lambda: steps([service], "block started", job)[:2] == [0, 1])
        os.kill(descendants(service.role_pid("worker"))[0], signal.SIGKILL)
        assert sum(service.result(job)["sums"]) == pytest.approx(np.sum(FEW))


def test_in_a_rolling_upgrade_no_block_is_computed_twice_by_one_release(
    api, workers, shared, tmp_path
):
    with Process(tmp_path, "worker", **shared, fresh=True, toy_release="9") as later:
        job = toy(api, blocks=8, pause=0.2)
        assert api.result(job)["sums"] == pytest.approx(np.sum(FEW, axis=1))
        ran = steps(workers, "block done", job), steps([later], "block done", job)
        assert all(each.count(step) <= 1 for each in ran for step in range(1, 9))

        job = toy(api, blocks=8, pause=0.5)
        until(lambda: steps([*workers, later], "block done", job))
        for one in workers:  # all at once, or the last would finish the job meanwhile
            one.process.terminate()
        for one in workers:
            one.process.wait(60)
        assert sum(api.result(job)["sums"]) == pytest.approx(np.sum(FEW))
        assert api.job(job)["version"] == "9"


def test_a_worker_that_was_given_up_for_dead_changes_nothing(api, workers):
    job = toy(api, pause=1.5)
    sleeper, _ = busy_with(workers, job)
    with frozen(descendants(sleeper.process.pid)):
        ended = api.wait(job)
    until(lambda: steps([sleeper], "block stopped", job) or steps([sleeper], "block done", job))
    assert (api.job(job), ended["status"]) == (ended, "succeeded")


def test_cancel_stops_the_work_and_ends_a_process_that_does_not_listen(api, workers):
    job = toy(api, pause=600)
    busy_with(workers, job)
    assert api.post(f"/jobs/{job}/cancel").json()["status"] == "cancelled"
    busy_with(workers, job, "block stopped")

    job = toy(api, spin=True)
    worker, _ = busy_with(workers, job)
    [spinning] = descendants(worker.role_pid("worker"))
    api.post(f"/jobs/{job}/cancel")
    until(lambda: spinning not in processes())
    assert api.get(f"/jobs/{job}/result").json()["code"] == "job_cancelled"
    assert api.wait(toy(api))["status"] == "succeeded"


def test_sigterm_lets_a_short_block_end_and_hands_a_long_one_back(api, workers):
    long = toy(api, pause=600)
    first, second = busy_with(workers, long)
    assert first.stop() == 0
    until(lambda: steps([second], "block started", long))
    assert first.events("block stopped", job_id=long, cause="InterruptError")
    assert not any(one.events("worker lost", job_id=long) for one in (api, *workers))
    api.post(f"/jobs/{long}/cancel")

    short = toy(api, pause=0.5)
    until(lambda: steps([second], "block started", short))
    assert second.stop() == 0
    assert api.job(short)["status"] == "succeeded"


def test_workers_take_over_from_a_dead_one_with_no_api_running(api, workers):
    job = toy(api, pause=1.5)
    victim, survivor = busy_with(workers, job)
    victim.kill()
    api.kill()
    try:
        until(lambda: survivor.events("block done", job_id=job, status="succeeded"))
    finally:
        api.start()
    assert api.result(job)["sums"] == [pytest.approx(np.sum(FEW))]
