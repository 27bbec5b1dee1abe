"""The `kserve` package, as it comes."""

import asyncio

import httpx
import numpy as np
import pytest
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig
from kserve.protocol.infer_type import RequestedOutput


@pytest.fixture
def call(service, key):
    async def call(protocol, method, **arguments):
        async with InferenceRESTClient(RESTConfig(protocol=protocol)) as client:
            return await getattr(client, method)(service.url, **{"headers": {**key}, **arguments})

    return lambda *which, **arguments: asyncio.run(call(*which, **arguments))


@pytest.mark.parametrize("protocol", ["v1", "v2"])
def test_the_server_is_live_without_a_key(call, protocol):
    assert call(protocol, "is_server_live", headers=None) is True


def test_the_server_and_its_models_are_ready(call, case):
    assert call("v2", "is_server_ready", headers=None) is True
    assert call("v1", "is_model_ready", model_name=case.name) is True
    assert call("v2", "is_model_ready", model_name=case.name) is True
    assert call("v2", "is_model_ready", model_name="absent") is False


def test_v1_explains_as_the_native_route_does(call, case):
    asked = {"model_name": case.name, "data": {"instances": case.instances}}

    explained = call("v1", "explain", **asked)

    assert explained["explanations"] == case.explanations
    assert explained["predictions"] == call("v1", "infer", **asked)["predictions"]


@pytest.mark.parametrize("binary_out", [False, True])
@pytest.mark.parametrize("binary_in", [False, True])
def test_v2_gives_the_native_compositions(call, case, binary_in, binary_out):
    inputs = []
    for name, datatype, array in case.tensors():
        inputs.append(InferInput(name, list(array.shape), datatype))
        inputs[-1].set_data_from_numpy(array, binary_data=binary_in)
    names = [output["name"] for output in case.metadata["outputs"]]
    wanted = [RequestedOutput(name, {"binary_data": True}) for name in names if binary_out]
    request = InferRequest(case.name, inputs, request_id="7", request_outputs=wanted or None)

    reply = call("v2", "infer", model_name=case.name, data=request)

    assert (reply.id, [output.name for output in reply.outputs]) == ("7", names)
    assert np.array_equal(reply.get_output_by_name("compositions").as_numpy(), case.compositions)


def test_an_error_keeps_its_message(call):
    with pytest.raises(httpx.HTTPStatusError, match="There is no model 'absent'"):
        call("v1", "infer", model_name="absent", data={"instances": [[1]]})
