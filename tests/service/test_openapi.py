"""The OpenAPI document's examples work, and what it does not list is refused."""

import json
import re

import pytest


def test_every_example_body_is_served(shared_service):
    document, tried = shared_service.get("/openapi.json").json(), 0
    schemas = document["components"]["schemas"]
    assert set(re.findall(r'#/components/schemas/(\w+)"', json.dumps(document))) <= set(schemas)
    for path, operations in document["paths"].items():
        operation = operations.get("post", {})
        content = operation.get("requestBody", {}).get("content", {}).get("application/json")
        parts = {
            one["name"]: (
                one["schema"].get("examples")
                or one["schema"].get("enum")
                or [one["schema"].get("const")]
            )[0]
            for one in operation.get("parameters", [])
        }
        for name in re.findall(r'schemas/(\w+)"', json.dumps(content)):
            examples = schemas[name].get("examples", [])
            assert examples or not path.startswith(("/explain", "/repair")), path
            for example in examples:
                reply = shared_service.post(path.format(**parts), json=example)
                assert reply.ok, (path, reply.text)
                if reply.status_code == 202:
                    assert shared_service.wait(reply.json()["job_id"])["error"] is None
                tried += 1
    assert tried >= 15


@pytest.mark.parametrize(
    ("verb", "path", "cause"),
    [
        ("GET", "/jobs?state=failed", "'status'"),
        ("GET", "/jobs?status=broken", "'failed'"),
        ("GET", "/jobs?kind=lime", "'cvt'"),
        ("GET", "/jobs?status=failed&status=queued", "more than once"),
        ("GET", "/models/iris?limit=1", "takes none"),
        ("POST", "/datasets?nmae=x", "'name'"),
        ("POST", "/explain/fcp?threshold=0.1", "'threshold'"),
    ],
)
def test_a_wrong_query_parameter_is_refused(shared_service, verb, path, cause):
    refused = shared_service.request(verb, path)
    assert (refused.status_code, cause in refused.json()["error"]) == (422, True), refused.text


def test_kserves_clients_may_add_query_parameters(shared_service):
    body = {"instances": [[5, 3.5, 1.4, 0.2]]}
    assert shared_service.post("/v1/models/iris:predict?via=gateway", json=body).ok
