"""The V1 and V2 protocols on a real service. tests/clients runs the stock clients."""

import base64
import gzip
import json
import struct

import numpy as np
import pytest

from tests.live import Redis, Service, until
from tests.nets import CORPUS, Graph, mlp

CASES = {path.parent.name: json.loads(path.read_text()) for path in CORPUS.glob("*/case.json")}
PLAIN, COLUMNS, HEADS = "sklearn_multiclass", "sklearn_columns_onehot", "extend_two_heads"
MODELS = [PLAIN, COLUMNS, HEADS, "extend_embeddings", "sklearn_imputer", "torch_flatten"]
MODELS += ["torch_float16", "torch_float64", "torch_rank1_regression"]
LENGTH = "Inference-Header-Content-Length"
INFER = "/v2/models/small/infer"
X = {"name": "x", "datatype": "FP32", "shape": [2, 3], "data": [1, 2, 3, 4, 5, 6]}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    keys = {"api_keys": "both", "explain_keys": "explain", "manage_keys": "manage"}
    limits = {"max_fcp_work": 10_000_000, "max_json_bytes": 2_000_000}
    with Service(tmp_path_factory.mktemp("kserve"), "api", **keys, **limits) as service:
        service.upload(mlp([3, 64, 64, 2]), name="small", features=["a", "b", "c"])
        for name in MODELS:
            service.upload(name, name=name)
        yield service


def dtype_of(datatype):
    return np.dtype(datatype.lower().replace("fp", "float").replace("bytes", "object"))


def as_bytes(tensor):
    if tensor["datatype"] != "BYTES":
        return np.array(tensor["data"], dtype_of(tensor["datatype"])).tobytes()
    return b"".join(struct.pack("<I", len(w.encode())) + w.encode() for w in tensor["data"])


def post_binary(service, path, inputs, raws=None, **fields):
    raws = raws or list(map(as_bytes, inputs))
    bare = [
        {**tensor, "data": None, "parameters": {"binary_data_size": len(raw)}}
        for tensor, raw in zip(inputs, raws, strict=True)
    ]
    header = json.dumps({"inputs": bare, **fields}).encode()
    return service.post(path, data=header + b"".join(raws), headers={LENGTH: str(len(header))})


def outputs_of(reply):
    assert reply.status_code == 200, reply.text
    at, arrays = int(reply.headers.get(LENGTH, len(reply.content))), {}
    for output in json.loads(reply.content[:at])["outputs"]:
        if (data := output.get("data")) is None:
            raw = reply.content[at : (at := at + output["parameters"]["binary_data_size"])]
            text = output["datatype"] == "BYTES"
            data = list(words_of(raw)) if text else np.frombuffer(raw, dtype_of(output["datatype"]))
        arrays[output["name"]] = np.reshape(data, output["shape"])
    assert at == len(reply.content)
    return arrays


def words_of(raw):
    while raw:
        end = 4 + int.from_bytes(raw[:4], "little")
        yield raw[4:end].decode()
        raw = raw[end:]


def native(service, name, instances, **options):
    reply = service.post("/explain/fcp", json={"model": name, "instances": instances, **options})
    return reply.json()["explanations"]


def tensors_for(metadata, explanations):
    """The rows of a native reply, cut into the inputs that the metadata announces."""
    rows, start = np.array([each["values"] for each in explanations], object), 0
    for entry in metadata["inputs"]:
        cells = rows[:, start : (start := start + int(np.prod(entry["shape"][1:])))]
        yield {**entry, "shape": [len(rows), *entry["shape"][1:]], "data": cells.ravel().tolist()}


@pytest.mark.parametrize("name", MODELS)
def test_explain_gives_the_native_explanations(service, name):
    body = {"instances": CASES[name]["instances"], "layers": "all", "top": 2}

    explained = service.post(f"/v1/models/{name}:explain", json=body).json()
    predicted = service.post(f"/v1/models/{name}:predict", json=body).json()

    assert explained["explanations"] == native(service, name, **body)
    assert predicted.items() <= explained.items()
    if name != HEADS:
        assert predicted["predictions"] == [each["output"] for each in explained["explanations"]]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_infer_gives_the_native_compositions_in_the_shapes_announced(service, name, binary):
    expected = native(service, name, CASES[name]["instances"])
    metadata, path = service.get(f"/v2/models/{name}").json(), f"/v2/models/{name}/infer"
    inputs = list(tensors_for(metadata, expected))[::-1]

    if binary:
        reply = post_binary(service, path, inputs, parameters={"binary_data_output": True})
    else:
        reply = service.post(path, json={"inputs": inputs})

    outputs = outputs_of(reply)
    assert (LENGTH in reply.headers) == binary
    assert {key: [-1, *array.shape[1:]] for key, array in outputs.items()} == {
        entry["name"]: entry["shape"] for entry in metadata["outputs"]
    }
    compositions = np.array([each["compositions"] for each in expected])
    assert outputs.pop("compositions") == pytest.approx(compositions, abs=1e-6)
    for label in [key for key in outputs if key.endswith("label")]:
        assert outputs.pop(label).tolist() == [each["prediction"] for each in expected]
    own = np.array([each["output"] for each in expected])
    assert np.hstack([*outputs.values()]) == pytest.approx(own, abs=1e-6)


def test_several_heads_are_keyed_by_name(service):
    case = CASES[HEADS]

    reply = service.post(f"/v1/models/{HEADS}:predict", json={"inputs": case["instances"]}).json()

    assert reply["labels"] == [{"logits": np.argmax(row["logits"])} for row in case["output"]]
    for found, row in zip(reply["predictions"], case["output"], strict=True):
        assert found == {head: pytest.approx(values, abs=1e-4) for head, values in row.items()}


def test_tensors_may_be_nested_renamed_retyped_or_one_for_each_column(service):
    expected = outputs_of(service.post(INFER, json={"inputs": [X]}))["compositions"]
    by_column = [
        {"name": name, "datatype": "INT64", "shape": [2], "data": data}
        for name, data in {"c": [3, 6], "A": [1, 4], "b": [2, 5]}.items()
    ]

    replies = [
        service.post(INFER, json={"inputs": [{**X, "data": [[1, 2, 3], [4, 5, 6]]}]}),
        service.post("/v2/models/small/versions/1/infer", json={"inputs": [{**X, "name": "in-0"}]}),
        service.post(INFER, json={"inputs": by_column, "model_name": "small"}),
        post_binary(service, INFER, by_column),
        *(post_binary(service, INFER, [{**X, "datatype": kind}]) for kind in ("UINT8", "FP16")),
    ]

    for reply in replies:
        assert (outputs_of(reply)["compositions"] == expected).all()


def test_each_output_chooses_its_own_encoding(service):
    wanted = [{"name": "label", "parameters": {"binary_data": False}}, {"name": "compositions"}]
    body = {"id": "7", "inputs": [X], "outputs": wanted, "parameters": {"binary_data_output": True}}

    reply = service.post(INFER, json=body)

    header = json.loads(reply.content[: int(reply.headers[LENGTH])])
    assert header["id"] == "7"
    assert ["data" in output for output in header["outputs"]] == [True, False]
    assert list(outputs_of(reply)) == ["label", "compositions"]


def test_the_models_own_output_keeps_a_name_that_pellucid_wants(service):
    g = Graph()
    g.Softmax(g.dense(g.input(3), 3, 2))
    g.nodes[-1].output[0] = "compositions"
    service.upload(g.model("compositions"), name="clash")

    outputs = outputs_of(service.post("/v2/models/clash/infer", json={"inputs": [X]}))

    assert outputs["compositions"].shape == (2, 2)
    assert outputs["pellucid_compositions"].shape == (2, 2, 3)


def test_a_prediction_does_not_pay_for_fcp_but_has_a_limit_too(service):
    def ask(rows, output):
        tensor = {**X, "shape": [rows, 3], "data": [1] * 3 * rows}
        return service.post(INFER, json={"inputs": [tensor], "outputs": [{"name": output}]})

    assert ask(1000, "compositions").json()["setting"] == "PELLUCID_MAX_FCP_WORK"
    assert outputs_of(ask(1000, "label"))["label"].shape == (1000,)
    assert service.post("/v1/models/small:predict", json={"instances": [[1, 2, 3]] * 1000}).ok
    assert ask(3000, "label").status_code == 413


def test_a_compressed_body_is_limited_by_its_real_size(service):
    def send(text):
        return service.post(INFER, data=gzip.compress(text), headers={"Content-Encoding": "gzip"})

    text = json.dumps({"inputs": [X]}).encode()

    assert send(text).ok
    assert send(text + b" " * 2_000_000).json()["setting"] == "PELLUCID_MAX_JSON_BYTES"


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        ([X, X], "'x' is given twice"),
        ([X, {**X, "name": "y"}], "has the inputs 'x', 'y', and the model takes 'x'"),
        ([{**X, "name": "a"}], "has the inputs 'a'"),
        ([{**X, "shape": [3, 2]}], "has the shape [3, 2], and the model takes [-1, 3]"),
        ([{**X, "shape": [10**12, 3]}], "has 6 values"),
        ([{**X, "shape": [0, 3], "data": []}], "'inputs.0.shape.0'"),
        ([{**X, "data": []}], "has 0 values"),
        ([{**X, "data": None}], "needs either 'data' or"),
        ([{**X, "data": [[1, 2], [3, 4, 5, 6]]}], "is not nested as its shape"),
        ([{**X, "data": [1, 2, 3, 4, 5, "6"]}], "is FP32, but holds '6'"),
        ([{**X, "data": [1, 2, 3, 4, 5, True]}], "is FP32, but holds True"),
        ([{**X, "data": [1, 2, 3, 4, None, 6]}], "Row 2, column 'b': the value is missing"),
        ([{**X, "datatype": "BYTES", "data": [*"123456"]}], "takes a number, not BYTES"),
        ([{**X, "data": None, "parameters": {"binary_data_size": 24}}], "claims 24 bytes"),
        (
            [{**X, "name": n, "shape": [len(n)], "data": [1] * len(n)} for n in ("a", "b", "c ")],
            "differ in their number of rows",
        ),
    ],
)
def test_a_bad_tensor_is_refused_with_its_cause(service, inputs, cause):
    reply = service.post(INFER, json={"inputs": inputs})

    assert (reply.status_code, reply.headers["Content-Type"]) == (422, "application/json")
    assert cause in reply.json()["error"]


@pytest.mark.parametrize(
    ("datatype", "raw", "cause"),
    [
        ("FP32", bytes(23), "ends in the middle of a FP32 value"),
        ("FP32", bytes(20), "has 5 values"),
        ("FP32", np.full(6, np.inf, np.float32).tobytes(), "Row 1, column 'a': the value is inf"),
        ("BYTES", b"\xff\xff\xff\xffa", "ends in the middle"),
        ("BYTES", b"\1\0", "ends in the middle"),
        ("BYTES", b"\1\0\0\0\xff", "not UTF-8"),
    ],
)
def test_bad_bytes_are_refused_with_their_cause(service, datatype, raw, cause):
    reply = post_binary(service, INFER, [{**X, "datatype": datatype}], [raw])

    assert cause in reply.json()["error"]


def test_other_mistakes_are_refused_with_their_cause(service):
    text = json.dumps({"inputs": [X]})
    top_three = {"name": "label", "parameters": {"classification": 3}}

    replies = {
        "must be a number of bytes": service.post(INFER, data=text, headers={LENGTH: "-1"}),
        "at most the body's": service.post(INFER, data=text, headers={LENGTH: "9999"}),
        "no input claims": service.post(INFER, data=text + "!", headers={LENGTH: str(len(text))}),
        "no output 'y'": service.post(INFER, json={"inputs": [X], "outputs": [{"name": "y"}]}),
        "not supported": service.post(INFER, json={"inputs": [X], "outputs": [top_three]}),
        "only the version 1": service.get("/v2/models/small/versions/2"),
        "no model 'absent'": service.get("/v1/models/absent"),
        "'layer'": service.post("/v1/models/small:explain", json={"instances": [1], "layer": 1}),
        "not base64": load(service, "m", {"file:1/model.onnx": "?"}),
        "must end in .onnx": load(service, "m", {"file:1/model.pt": ""}),
        "one version": load(service, "m", {"file:1/model.onnx": "", "file:2/model.onnx": ""}),
    }

    for cause, reply in replies.items():
        assert 400 <= reply.status_code < 500
        assert cause in reply.json()["error"]


@pytest.mark.parametrize(
    ("path", "wrong_key"),
    [
        ("/v1/models/small:predict", "manage"),
        ("/v1/models/small:explain", "manage"),
        (INFER, "manage"),
        ("/v2/models/small/versions/1/infer", "manage"),
        ("/v2/repository/models/small/load", "explain"),
        ("/v2/repository/models/small/unload", "explain"),
    ],
)
def test_a_route_needs_its_scope(service, path, wrong_key):
    assert service.post(path, headers={"Authorization": None}).status_code == 401
    assert service.post(path, headers={"Authorization": f"Bearer {wrong_key}"}).status_code == 403


def test_the_verbs_are_documented(service):
    paths = service.get("/openapi.json").json()["paths"]

    assert {"/v1/models/{model}:predict", "/v1/models/{model}:explain"} <= paths.keys()


def load(service, name, parameters=None):
    return service.post(f"/v2/repository/models/{name}/load", json={"parameters": parameters or {}})


def states(service, **body):
    return {e["name"]: e["state"] for e in service.post("/v2/repository/index", json=body).json()}


def test_load_takes_external_data_and_metadata(service):
    files = {f"1/{path.name}": path.read_bytes() for path in (CORPUS / HEADS).glob("model.*")}
    files["metadata.json"] = json.dumps({"classes": {"logits": ["é", "b", "c"]}}).encode()
    encoded = {f"file:{key}": base64.b64encode(data).decode() for key, data in files.items()}

    assert load(service, "loaded", {"config": "{}", **encoded}).status_code == 200

    assert native(service, "loaded", CASES[HEADS]["instances"])[0]["prediction"] == "é"


def test_a_model_without_a_name_is_listed_by_its_id(service):
    model_id = service.upload(mlp([3, 2], seed=5))

    assert {model_id, "small"} <= set(service.get("/v1/models").json()["models"])
    assert service.get(f"/v2/models/{model_id}/ready").ok


def test_unload_reaches_every_replica_and_deletes_nothing(tmp_path):
    with Redis(tmp_path) as redis:
        one, other = (Service(tmp_path / n, "api", redis_url=redis.url) for n in "ab")
        with one:
            model_id = one.upload(mlp([3, 4, 2]), name="small")
            before = one.post(INFER, json={"inputs": [X]}).json()["outputs"]

            assert one.post("/v2/repository/models/small/unload").status_code == 200

            assert one.post(INFER, json={"inputs": [X]}).json()["code"] == "model_unloaded"
            assert one.get("/v1/models/small").json() == {"name": "small", "ready": False}
            assert (states(one), states(one, ready=True)) == ({"small": "UNAVAILABLE"}, {})
            assert one.get("/models/small").json()["model_id"] == model_id
            assert len(native(one, "small", [[1, 2, 3]])) == 1
            with other:
                assert other.get("/v2/models/small/ready").status_code == 404

                assert load(one, "small").status_code == 200

                assert one.post(INFER, json={"inputs": [X]}).json()["outputs"] == before
                until(lambda: other.get("/v2/models/small/ready").ok)


def test_a_model_that_is_deleted_and_uploaded_again_is_not_unloaded(service):
    service.upload(mlp([3, 2]), name="again")
    service.post("/v2/repository/models/again/unload")
    service.delete("/models/again")

    service.upload(mlp([3, 2]), name="again")

    assert states(service)["again"] == "READY"
