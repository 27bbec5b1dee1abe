"""One team's things do not exist for another, on every route that the service documents."""

import json
import re

import pytest

from tests import nets

ROWS = [[number, number % 2] for number in range(24)]
CSV = "a,b\n" + "".join(f"{a},{b}\n" for a, b in ROWS)
MODEL = nets.mlp([2, 3, 2])
OPTIONS = {"protected": ["b"], "favourable": 1, "keep": 0.5, "title": "Mine"}


def fill(service, name, seed=0):
    model = service.upload(nets.mlp([2, 3, 2], seed=seed), name=name, features=["a", "b"])
    dataset = service.post(f"/datasets?name={name}", data=CSV + f"{seed},0\n").json()["dataset_id"]
    service.result(job := service.submit("importance", model=model, dataset=dataset))
    return {"model": model, "dataset": dataset, "job_id": job}


@pytest.fixture(scope="module")
def theirs(team):
    return fill(team, "theirs")


@pytest.fixture(scope="module")
def stranger(shared_service):
    return shared_service.new_team()


def requests_for(document, things):
    """For each route, a sound request about these things, with the places that name one."""
    schemas = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for verb, operation in operations.items():
            parameters = operation.get("parameters", [])
            inside = {p["name"] for p in parameters if p["in"] == "path"}
            query = {p["name"] for p in parameters if p["in"] == "query"} & things.keys()
            content = operation.get("requestBody", {}).get("content", {})
            names = re.findall(r'schemas/(\w+)"', json.dumps(content.get("application/json")))
            fields = {field for name in names[:1] for field in schemas[name]["properties"]}
            if "protected" in fields or "location" in fields:
                fields.discard("reference")  # there it is a group, or a URL
            required = {field for name in names[:1] for field in schemas[name].get("required", [])}
            figure = next((p["schema"] for p in parameters if p["name"] == "figure"), {})
            fixed = {"version": "1", "file": "index.html"}
            fixed["figure"] = figure.get("const") or figure.get("enum", ["importance"])[0]
            places = (inside | query | fields) & things.keys()
            yield verb.upper(), path, fixed, query, fields, required, places


def send(service, route, named):
    verb, path, fixed, query, fields, required, _ = route
    body = {name: named[name] for name in fields & named.keys()}
    body |= {
        name: OPTIONS[name]
        for name in fields & OPTIONS.keys()
        if name in required or name == "favourable"
    }
    if "against" in body:
        body["against"] = {"model": body["against"]}
    if "dataset" not in fields:
        body |= (
            {"instances": ROWS}
            if "instances" in fields
            else {"instance": ROWS[0]}
            if "instance" in fields
            else {}
        )
    if path.endswith(":explain"):
        body["method"] = "shapley"
    if "inputs" in fields:
        body["inputs"] = [{"name": "x", "datatype": "FP32", "shape": [1, 2], "data": ROWS[0]}]
    sent = {"params": {name: named[name] for name in query}, "json": body or None}
    if path == "/models":
        sent["files"] = {"model": MODEL}
    return service.request(verb, path.format(**named, **fixed), **sent)


def with_aliases(things):
    return things | {
        "reference": things["dataset"],
        "against": things["model"],
        "base": things["model"],
    }


def test_every_route_answers_404_for_another_teams_ids_and_names(team, theirs, stranger):
    own = with_aliases(fill(stranger, "own", seed=1))
    routes = list(requests_for(team.get("/openapi.json").json(), with_aliases(theirs)))
    by_name = with_aliases(theirs | {"model": "theirs", "dataset": "theirs"})
    walked = set()
    for route in sorted(routes, key=lambda route: route[0] == "DELETE" or "unload" in route[1]):
        for place in route[-1]:
            for foreign in (with_aliases(theirs), by_name):
                reply = send(stranger, route, own | {place: foreign[place]})
                assert reply.status_code == 404, (route[:2], place, reply.text)
                assert reply.json()["code"] in (
                    "model_not_found",
                    "dataset_not_found",
                    "job_not_found",
                )
        if route[-1]:
            walked.add(route[:2])
            if route[0] != "DELETE" and "unload" not in route[1]:  # so the 404 was for the id alone
                reply = send(stranger, route, own)
                assert reply.ok, (route[:2], reply.text)
                if reply.status_code == 202:
                    stranger.post(f"{reply.headers['Location']}/cancel")

    # A new route must name a thing in one of the ways above, or be listed here as naming none.
    assert {
        path for verb, path, *_ in routes if (verb, path) not in walked and "/ui" not in path
    } <= {
        *("/", "/me", "/metrics", "/v2", "/v2/health/live", "/v2/health/ready"),
        *("/models", "/datasets", "/jobs", "/v1/models", "/v2/models", "/v2/repository/index"),
        *("/models/register", "/datasets/register"),
    }
    for path in (
        "/models/{model}",
        "/datasets/{dataset}",
        "/jobs/{job_id}/result",
        "/v2/models/{model}",
    ):
        assert team.get(path.format(**theirs)).ok


def test_lists_hold_only_ones_own(theirs, shared_service):
    empty = shared_service.new_team()
    for what in ("models", "datasets", "jobs"):
        for query in ("", "?name=theirs"):
            assert empty.get(f"/{what}{query}").json() == {
                "total": 0,
                "next_offset": None,
                what: [],
            }
    assert empty.get("/v1/models").json() == empty.get("/v2/models").json() == {"models": []}
    assert empty.post("/v2/repository/index").json() == []
    assert theirs["model"] not in shared_service.get("/models").text


def test_the_same_content_name_and_idempotency_key_are_each_teams_own(shared_service):
    first, second = shared_service.new_team(), shared_service.new_team()
    jobs = set()
    for each in (first, second):
        assert each.post("/models?name=m", data=MODEL).status_code == 201
        assert each.post("/datasets?name=d", data=CSV).status_code == 201
        sent = {"json": {"model": "m", "dataset": "d"}, "headers": {"Idempotency-Key": "k"}}
        job = each.wait(each.post("/explain/cvt", **sent).json()["job_id"])
        assert job["submitted_by"] == f"of-{each.team}"
        jobs.add(job["job_id"])
    assert len(jobs) == 2
    assert second.post("/v2/repository/models/m/unload").ok
    assert second.delete("/models/m").ok
    assert first.post("/v1/models/m:explain", json={"instances": ROWS}).ok
