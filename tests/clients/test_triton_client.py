"""The `tritonclient` package, as it comes."""

import numpy as np
import pytest
from tritonclient.http import InferenceServerClient, InferInput, InferRequestedOutput
from tritonclient.utils import InferenceServerException

from tests.live import CORPUS


@pytest.fixture
def client(service):
    with InferenceServerClient(service.url.removeprefix("http://")) as client:
        yield client


def inputs_of(tensors, binary=True):
    return [
        InferInput(name, array.shape, datatype).set_data_from_numpy(array, binary)
        for name, datatype, array in tensors
    ]


def test_the_server_describes_itself(client, key):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata(key)["extensions"]


def test_a_model_describes_itself(client, key, case):
    config = client.get_model_config(case.name, headers=key)

    assert client.is_model_ready(case.name, "1", key)
    assert client.get_model_metadata(case.name, "1", key) == case.metadata
    assert config["output"][-1] == {
        "name": "compositions",
        "data_type": "TYPE_FP32",
        "dims": [-1, *case.compositions.shape[1:]],
    }


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_binary_tensors_give_the_native_answers(client, key, case, compression):
    reply = client.infer(
        case.name, inputs_of(case.tensors()), headers=key, request_compression_algorithm=compression
    )

    *_, label, _ = outputs = reply.get_response()["outputs"]
    assert all("data" not in output for output in outputs)
    assert np.array_equal(reply.as_numpy("compositions"), case.compositions)
    if label["name"].endswith("label"):
        labels = reply.as_numpy(label["name"]).astype(str).tolist()
        assert labels == [str(each["prediction"]) for each in case.explanations]


def test_json_tensors_give_the_native_compositions(client, key, case):
    if case.name == "sklearn_imputer":
        pytest.skip("tritonclient writes a missing value as NaN, which is not JSON")
    wanted = [InferRequestedOutput("compositions", binary_data=False)]

    reply = client.infer(case.name, inputs_of(case.tensors(), False), "1", wanted, headers=key)

    assert np.array_equal(reply.as_numpy("compositions"), case.compositions)


def test_a_model_is_loaded_unloaded_and_loaded_again(client, key):
    files = {f"file:1/{p.name}": p.read_bytes() for p in CORPUS.glob("extend_two_heads/model.*")}
    inputs = inputs_of([("input-0", "FP32", np.ones((5000, 13), np.float32))])

    client.load_model("hot", key, config="{}", files=files)
    before = client.infer("hot", inputs, headers=key).as_numpy("compositions")
    client.unload_model("hot", key)

    assert not client.is_model_ready("hot", headers=key)
    states = {entry["name"]: entry["state"] for entry in client.get_model_repository_index(key)}
    assert states["hot"] == "UNAVAILABLE"
    with pytest.raises(InferenceServerException, match="'hot' is unloaded"):
        client.infer("hot", inputs, headers=key)

    client.load_model("hot", key)

    assert np.array_equal(client.infer("hot", inputs, headers=key).as_numpy("compositions"), before)


def test_a_missing_key_is_named(client):
    with pytest.raises(InferenceServerException, match="Send an API key"):
        client.get_model_repository_index()
