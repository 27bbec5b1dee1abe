"""Two `pellucid api` commands on one store, with no worker: names, caches and lifetimes."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from tests import nets
from tests.live import Service, until

ROWS = [[1, 2], [3, 5], [4, 1]]
LIFETIME = 2
MISSES = 'pellucid_model_cache_lookups_total{outcome="miss"}'


@pytest.fixture(scope="module")
def apis(redis_url, tmp_path_factory):
    shared = {"redis_url": redis_url, "data_dir": tmp_path_factory.mktemp("data")}
    shared |= {"api_processes": 1, "model_cache_size": 2}
    shared |= {"dataset_ttl_seconds": LIFETIME, "job_ttl_seconds": LIFETIME}
    with (
        Service(tmp_path_factory.mktemp("api"), "api", **shared) as first,
        Service(tmp_path_factory.mktemp("api"), "api", **shared) as second,
    ):
        yield first, second


def explain(api, model):
    return api.post("/explain/fcp", json={"model": model, "instance": ROWS[0]}).json()


def lifetime(reply, since):
    return datetime.fromisoformat(reply["expires_at"]) - datetime.fromisoformat(reply[since])


def test_a_replica_follows_a_name_and_forgets_a_deleted_model(apis):
    here, there = apis
    old = here.upload(nets.mlp([2, 3, 2], seed=1), name="m")
    assert explain(there, "m")["model_id"] == old
    new = here.upload(nets.mlp([2, 3, 2], seed=2), name="m")
    until(lambda: explain(there, "m")["model_id"] == new)
    assert explain(there, old)["model_id"] == old
    assert here.delete(f"/models/{new}").status_code == 204
    for reference in (new, "m"):
        until(lambda gone=reference: explain(there, gone).get("code") == "model_not_found")


def test_the_model_used_longest_ago_is_evicted_and_comes_back_the_same(apis):
    here, there = apis
    a, b, c = (here.upload(nets.mlp([2, 4, 2], seed=seed)) for seed in range(3))
    answers = {model: explain(there, model) for model in (a, b, c)}
    misses = there.metric(MISSES)
    assert (explain(there, c), there.metric(MISSES)) == (answers[c], misses)
    assert (explain(there, a), there.metric(MISSES)) == (answers[a], misses + 1)


def test_racing_requests_with_one_key_make_one_job(apis):
    body = {"model": apis[0].upload(nets.mlp([2, 2])), "instances": ROWS}

    def post(api):
        return api.post("/explain/cvt", json=body, headers={"Idempotency-Key": "race"}).json()

    with ThreadPoolExecutor(12) as pool:
        [job] = {reply["job_id"] for reply in pool.map(post, apis * 6)}
    assert apis[1].metric("pellucid_jobs_unfinished") == 1
    assert apis[1].delete(f"/jobs/{job}").status_code == 204


def test_data_and_jobs_expire_but_not_while_needed_and_models_stay(apis):
    here, there = apis
    model = here.upload(nets.mlp([2, 2]))
    needed = here.upload_data("a,b\n1,2\n3,5\n")
    job = here.submit("cvt", model=model, dataset=needed)
    idle = here.post("/datasets", data="a,b\n1,2\n").json()
    assert lifetime(idle, "created_at") == timedelta(seconds=LIFETIME)
    until(lambda: there.get(f"/datasets/{idle['dataset_id']}").status_code == 404)

    assert there.job(job)["expires_at"] is None
    for path in (f"/datasets/{needed}", f"/models/{model}"):
        refused = there.delete(path)
        assert (refused.status_code, refused.json()["jobs"]) == (409, [job])
    ended = there.post(f"/jobs/{job}/cancel").json()
    assert lifetime(ended, "finished_at") == timedelta(seconds=LIFETIME)
    until(lambda: here.get("/jobs").json()["total"] == here.get("/datasets").json()["total"] == 0)
    assert here.get(f"/models/{model}").ok
