"""/v2: the Open Inference Protocol, with binary tensors. Its health routes are in `monitoring`."""

import inspect
from collections.abc import Callable
from typing import Any
from wsgiref.types import WSGIEnvironment

from flask import Response, request
from flask_openapi import APIBlueprint, Tag

from pellucid import __version__
from pellucid.arrays import Array
from pellucid.errors import OptionError
from pellucid.loading.networks import Loaded
from pellucid.methods.fcp import FcpOptions
from pellucid.model.columns import Rows
from pellucid.phrases import listing, show
from pellucid.schemas.errors import RequestError
from pellucid.schemas.kserve_v1 import ModelReadiness, V1ModelList
from pellucid.schemas.kserve_v2 import (
    InferReply,
    InferRequest,
    ModelConfig,
    ModelMetadata,
    OutputParameters,
    ServerMetadata,
    TensorConfig,
    TensorMetadata,
    VersionPath,
)
from pellucid.schemas.parsing import parse_json
from pellucid.schemas.requests import ModelPath
from pellucid.schemas.settings import Settings
from pellucid.service.http.access import require
from pellucid.service.http.bodies import read_body
from pellucid.service.http.envelope import REQUEST_ID
from pellucid.service.http.fast_lane import JSON, Answer, Verb
from pellucid.service.http.views import BINARY, core, json_body, reply
from pellucid.service.kserve import wire_format
from pellucid.service.kserve.model_io import Output, bind_tensors, class_labels, outputs_of
from pellucid.service.kserve.predictions import VERSION, predict, prediction_of, served
from pellucid.service.kserve.v1 import list_served
from pellucid.service.operations.core import Core

api = APIBlueprint("inference", __name__, abp_tags=[Tag(name="Open Inference V2")])

BODIES = [InferRequest, InferReply]

_EXTENSIONS = ["binary_tensor_data", "model_configuration", "model_repository"]
_JSON_LENGTH = "Inference-Header-Content-Length"
_OUTPUT_LAYER = FcpOptions()
_INFERRED = {
    "content": json_body(InferReply)["content"] | {"application/octet-stream": {"schema": BINARY}}
}

View = Callable[[str, str], Response | Answer]


def _model_route(add: Callable[..., Any], suffix: str, **document: Any) -> Callable[[View], View]:
    """Serve a view of a model's name and version, with and without the version in the path."""

    def register(view: View) -> View:
        def latest(path: ModelPath) -> Response | Answer:
            return view(path.model, VERSION)

        def versioned(path: VersionPath) -> Response | Answer:
            return view(path.model, path.version)

        for route, infix in ((latest, ""), (versioned, "/versions/<version>")):
            route.__name__, route.__doc__ = (
                f"{view.__name__}_{route.__name__}",
                inspect.getdoc(view),
            )
            add(f"/v2/models/<model>{infix}{suffix}", **document)(route)
        return view

    return register


@api.get("/v2", responses={200: ServerMetadata})
def server_metadata() -> Response:
    """The server's name, version and extensions"""
    return reply(ServerMetadata(name="pellucid", version=__version__, extensions=_EXTENSIONS))


api.get("/v2/models", responses={200: V1ModelList})(list_served)


@_model_route(api.get, "/ready", responses={200: ModelReadiness})
def model_ready(name: str, version: str) -> Response:
    """Is a model ready?

    404 if it is unknown or unloaded.
    """
    served(core(), name, version)
    return reply(ModelReadiness(name=name, ready=True))


@_model_route(api.get, "", responses={200: ModelMetadata})
def model_metadata(name: str, version: str) -> Response:
    """A model's inputs and outputs"""
    return reply(_metadata(name, served(core(), name, version)))


@_model_route(api.get, "/config", responses={200: ModelConfig})
def model_config(name: str, version: str) -> Response:
    """A model's inputs and outputs, in Triton's terms"""
    about = _metadata(name, served(core(), name, version))
    inputs, outputs = ([*map(_as_config, side)] for side in (about.inputs, about.outputs))
    return reply(ModelConfig(name=name, platform=about.platform, input=inputs, output=outputs))


@_model_route(api.post, "/infer", request_body=json_body(InferRequest), responses={200: _INFERRED})
def infer(name: str, version: str) -> Answer:
    """Predict and explain, with tensors

    Binary tensors follow the JSON, whose length is in `Inference-Header-Content-Length`.
    """
    return answer_infer(core(), request.environ, name, version)


def answer_infer(core: Core, environ: WSGIEnvironment, name: str, version: str = VERSION) -> Answer:
    require(environ, "explain")
    asked, raw = _read_request(environ, core.settings)
    loaded = served(core, name, version)
    outputs = outputs_of(loaded.network)
    binary = _choose(asked, outputs)
    rows = bind_tensors(loaded.network, wire_format.decode(asked.inputs, raw))
    arrays = _compute(core, loaded, rows, [outputs[key] for key in binary])
    fields: dict[str, object] = {
        "id": asked.id or environ[REQUEST_ID],
        "model_name": name,
        "model_version": version,
        "parameters": {"model_id": loaded.model.id},
    }
    body, length = wire_format.encode(fields, zip(binary, arrays, binary.values(), strict=True))
    if length is None:
        return body, JSON
    return body, [("Content-Type", "application/octet-stream"), (_JSON_LENGTH, str(length))]


VERBS: dict[str, Verb] = {"/v2/models/<model>/infer": answer_infer}


def _read_request(environ: WSGIEnvironment, settings: Settings) -> tuple[InferRequest, memoryview]:
    """The body's JSON, and the bytes that follow it."""
    body = read_body(environ, settings, "max_json_bytes")
    given = environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH", str(len(body)))
    if not (given.isdecimal() and len(given) < 20 and (length := int(given)) <= len(body)):
        raise RequestError(f"{_JSON_LENGTH} must be a number of bytes, at most the body's.")
    return parse_json(body[:length], settings, InferRequest), memoryview(body)[length:]


def _choose(asked: InferRequest, outputs: dict[str, Output]) -> dict[str, bool]:
    """The outputs to send, each with whether to send it as bytes."""
    default = bool(asked.parameters and asked.parameters.binary_data_output)
    chosen = {}
    for wanted in asked.outputs or ():
        own = wanted.parameters or OutputParameters()
        if wanted.name not in outputs:
            raise OptionError(
                f"The model has no output {show(wanted.name)}. It has {listing(outputs)}."
            )
        if own.classification or own.shared_memory_region:
            raise OptionError("Triton's classification and shared memory are not supported.")
        chosen[wanted.name] = default if own.binary_data is None else own.binary_data
    return chosen or dict.fromkeys(outputs, default)


def _compute(core: Core, loaded: Loaded, rows: Rows, outputs: list[Output]) -> list[Array]:
    explained = any(output.kind == "compositions" for output in outputs)
    result = core.explain(loaded, rows, _OUTPUT_LAYER) if explained else None
    prediction = prediction_of(core, result) if result else predict(core, loaded.network, rows)

    def array(output: Output) -> Array:
        if output.kind == "compositions" and result:
            return result.compositions
        if output.kind == "label":
            return class_labels(output.head)[prediction.classes[output.head.name]]
        return prediction.scores(output.head)

    return list(map(array, outputs))


def _metadata(name: str, loaded: Loaded) -> ModelMetadata:
    def describe(name: str, dtype: Any, shape: tuple[int, ...]) -> TensorMetadata:
        return TensorMetadata(name=name, datatype=wire_format.datatype(dtype), shape=[-1, *shape])

    network = loaded.network
    return ModelMetadata(
        name=name,
        versions=[VERSION],
        platform="onnx_onnxv1",
        inputs=[describe(entry.name, entry.dtype, entry.shape) for entry in network.inputs],
        outputs=[describe(key, out.dtype, out.shape) for key, out in outputs_of(network).items()],
        output_names=list(network.output_names),
        features=list(network.features),
    )


def _as_config(tensor: TensorMetadata) -> TensorConfig:
    data_type = "TYPE_" + tensor.datatype.replace("BYTES", "STRING")
    return TensorConfig(name=tensor.name, data_type=data_type, dims=tensor.shape)
