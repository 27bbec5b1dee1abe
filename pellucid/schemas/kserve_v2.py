"""The bodies of the Open Inference Protocol (V2), and of Triton's extensions to it.

Clients add keys and parameters of their own, so those that are not named here are ignored.
"""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field

from pellucid.schemas.kserve_v1 import DecisionOptions
from pellucid.schemas.requests import ModelPath
from pellucid.structs import Label, Struct

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip

_EXAMPLE: Any = {"name": "x", "datatype": "FP32", "shape": [1, 4], "data": [5.1, 3.5, 1.4, 0.2]}


class VersionPath(ModelPath):
    version: str = Field(examples=["1"])
    """Always 1. To pin a model, call it by its id."""


class TensorParameters(Struct):
    binary_data_size: int | None = Field(None, ge=0)
    """How many of the bytes after the JSON are this tensor's, in place of `data`."""


class InputTensor(Struct):
    name: str
    datatype: Datatype
    shape: list[Annotated[int, Field(ge=1, lt=1 << 40)]] = Field(max_length=16)
    data: list[Any] | None = None
    """Row-major; flat, or nested as `shape` says. Null is a missing value."""
    parameters: TensorParameters | None = None


class OutputParameters(Struct):
    binary_data: bool | None = None
    """Overrides the request's `binary_data_output`."""
    classification: int = 0
    shared_memory_region: str = ""
    """These two extensions of Triton's are refused."""


class RequestedOutput(Struct):
    name: str
    parameters: OutputParameters | None = None


class InferParameters(DecisionOptions):
    """Also the options of a method, such as `target`, for the outputs that it gives."""

    model_config = ConfigDict(extra="allow")

    method: str = "fcp"
    """The method whose outputs a request gets if it names none."""
    binary_data_output: bool = False
    """Send the outputs as bytes after the JSON."""


class InferRequest(Struct):
    """Tensors to run the model on."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": [_EXAMPLE]}]})

    id: str | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    """One for each of the model's inputs, or for each of its columns, or one of any name."""
    outputs: list[RequestedOutput] | None = None
    """By default, all. A method runs only if one of its outputs is among them."""
    parameters: InferParameters | None = None


class TensorMetadata(Struct):
    name: str
    datatype: Datatype
    shape: list[int]
    """-1 stands for any number of rows."""


class OutputTensor(TensorMetadata):
    data: list[Label] | None = None
    parameters: TensorParameters | None = None


class InferReply(Struct):
    id: str
    """The request's `id`, or else its X-Request-ID."""
    model_name: str
    model_version: str
    parameters: dict[str, str]
    """The `model_id`, the `rule` (or each `HEAD_rule`), and any outputs that are `left_out`."""
    outputs: list[OutputTensor]


class ServerMetadata(Struct):
    name: str
    version: str
    extensions: list[str]


class ModelMetadata(Struct):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]
    output_names: list[str]
    """The second axis of `compositions`."""
    features: list[str]
    """Its third axis."""
    rules: dict[str, str]
    """For each head, how its prediction is made."""
    left_out: dict[str, str]
    """The file's outputs that are not served, each with the reason."""


class TensorConfig(Struct):
    name: str
    data_type: str
    dims: list[int]


class ModelConfig(Struct):
    """The metadata in Triton's own terms."""

    name: str
    platform: str
    max_batch_size: int = 0
    """0 says that `dims` includes the rows."""
    input: list[TensorConfig]
    output: list[TensorConfig]


class IndexRequest(Struct):
    ready: bool = False
    """Leave out the models that are unloaded."""


class IndexEntry(Struct):
    name: str
    version: str
    state: Literal["READY", "UNAVAILABLE"]
    reason: str


class LoadRequest(Struct):
    parameters: dict[str, Any] = {}  # noqa: RUF012
    """Each `file:PATH` is base64: one `.onnx` file, its external data, and any `metadata.json`."""
