"""/v2: the Open Inference Protocol, with binary tensors. Its health routes are in `monitoring`."""

import inspect
from collections.abc import Callable
from typing import Any

from flask import Response
from flask_openapi import APIBlueprint, Tag

from pellucid import __version__
from pellucid.errors import OptionError
from pellucid.loading.networks import Loaded
from pellucid.phrases import listing, show
from pellucid.schemas.errors import RequestError
from pellucid.schemas.kserve_v1 import ModelReadiness, V1ModelList
from pellucid.schemas.kserve_v2 import (
    InferParameters,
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
from pellucid.service.http.bodies import read_bytes
from pellucid.service.http.exchange import exchange
from pellucid.service.http.views import (
    BINARY,
    JSON,
    Answer,
    core,
    fast,
    json_body,
    json_content,
    needs,
    reply,
)
from pellucid.service.kserve import wire_format
from pellucid.service.kserve.model_io import Served, compute, outputs_of
from pellucid.service.kserve.predictions import VERSION, served
from pellucid.service.kserve.v1 import list_served
from pellucid.service.operations.instant import FCP, method_named
from pellucid.tables import bind_tensors

api = APIBlueprint("inference", __name__, abp_tags=[Tag(name="Open Inference V2")])

_EXTENSIONS = ["binary_tensor_data", "model_configuration", "model_repository"]
_JSON_LENGTH = "Inference-Header-Content-Length"
_INFERRED = json_content(InferReply)
_INFERRED["content"]["application/octet-stream"] = {"schema": BINARY}
_NO_PARAMETERS = InferParameters()

View = Callable[[str, str], Any]


def _model_route(add: Callable[..., Any], suffix: str, **document: Any) -> Callable[[View], View]:
    """Serve a view of a model's name and version, with and without the version in the path."""

    def register(view: View) -> View:
        def latest(path: ModelPath) -> Any:
            return view(path.model, VERSION)

        def versioned(path: VersionPath) -> Any:
            return view(path.model, path.version)

        for route, infix in ((latest, ""), (versioned, "/versions/<version>")):
            route.__name__ = f"{view.__name__}_{route.__name__}"
            route.__doc__ = inspect.getdoc(view)
            rule = f"/v2/models/<model>{infix}{suffix}"
            add(rule, **document)(fast(route) if hasattr(view, "fast") else route)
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
@fast
@needs("explain")
def infer(name: str, version: str) -> Answer:
    """Predict and explain, with tensors

    Binary tensors follow the JSON, whose length is in `Inference-Header-Content-Length`.
    """
    asked, raw = _read_request()
    loaded, parameters = served(core(), name, version), asked.parameters or _NO_PARAMETERS
    binary = _choose(asked, parameters, outputs_of(loaded.network))
    rows = bind_tensors(loaded.network, wire_format.decode(asked.inputs, raw))
    arrays, heads = compute(core(), loaded, rows, list(binary), parameters)
    about = {f"{head.name}_rule" if len(heads) > 1 else "rule": head.rule for head in heads}
    if loaded.network.left_out:
        about["left_out"] = ", ".join(loaded.network.left_out)
    fields: dict[str, object] = {
        "id": asked.id or exchange().id,
        "model_name": name,
        "model_version": version,
        "parameters": {"model_id": loaded.model.id, **about},
    }
    body, length = wire_format.encode(fields, zip(binary, arrays, binary.values(), strict=True))
    if length is None:
        return body, 200, JSON
    return body, 200, [("Content-Type", "application/octet-stream"), (_JSON_LENGTH, str(length))]


def _read_request() -> tuple[InferRequest, memoryview]:
    """The body's JSON, and the bytes that follow it."""
    given = exchange().environ.get("HTTP_INFERENCE_HEADER_CONTENT_LENGTH")
    length = int(given) if given and given.isdecimal() and len(given) < 20 else None
    body = read_bytes(length)
    if given is None:
        length = len(body)
    elif length is None or length > len(body):
        raise RequestError(f"{_JSON_LENGTH} must be a number of bytes, at most the body's.")
    return parse_json(body[:length], core().settings, InferRequest), memoryview(body)[length:]


def _choose(
    asked: InferRequest, parameters: InferParameters, outputs: dict[str, Served]
) -> dict[str, bool]:
    """The outputs to send, each with whether to send it as bytes."""
    default, method = parameters.binary_data_output, method_named(parameters.method)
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
    return chosen or {
        name: default for name, one in outputs.items() if one.method in (None, method)
    }


def _metadata(name: str, loaded: Loaded) -> ModelMetadata:
    def describe(name: str, dtype: Any, shape: tuple[int, ...]) -> TensorMetadata:
        return TensorMetadata(name=name, datatype=wire_format.datatype(dtype), shape=[-1, *shape])

    network = loaded.network
    return ModelMetadata(
        name=name,
        versions=[VERSION],
        platform="onnx_onnxv1",
        inputs=[describe(entry.name, entry.dtype, entry.shape) for entry in network.inputs],
        outputs=[
            describe(key, out.dtype, out.shape)
            for key, out in outputs_of(network).items()
            if out.method in (None, FCP)
        ],
        output_names=list(network.output_names),
        features=list(network.features),
        rules={head.name: head.rule for head in network.heads},
        left_out=dict(network.left_out),
    )


def _as_config(tensor: TensorMetadata) -> TensorConfig:
    data_type = "TYPE_" + tensor.datatype.replace("BYTES", "STRING")
    return TensorConfig(name=tensor.name, data_type=data_type, dims=tensor.shape)
