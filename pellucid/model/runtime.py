"""The one place that starts onnxruntime."""

from collections.abc import Sequence
from typing import Any

import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from pellucid.arrays import Array
from pellucid.errors import ModelError

OPSETS = {"": 24, "ai.onnx.ml": 4}
"""The operator sets of the graphs that Pellucid writes."""
IR_VERSION = 11

RUNTIME_ERRORS: tuple[type[Exception], ...] = (
    errors.Fail,
    errors.InvalidArgument,
    errors.InvalidGraph,
    errors.InvalidProtobuf,
    errors.NotImplemented,
    errors.RuntimeException,
    RuntimeError,
)


def start(model: onnx.ModelProto, *, optimise: bool = False) -> Any:
    """A session that runs on its caller's thread, so that it neither spins nor minds a fork."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4  # its messages can quote users' values
    options.enable_cpu_mem_arena = False  # an arena would keep the largest batch's memory for good
    options.enable_mem_pattern = False  # so would a plan for each batch size
    if not optimise:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"], enable_fallback=0
    )


def make_model(graph: onnx.GraphProto, opsets: dict[str, int]) -> onnx.ModelProto:
    imports = [helper.make_opsetid(domain, version) for domain, version in opsets.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=IR_VERSION)


def evaluate(
    node: onnx.NodeProto, inputs: Sequence[Array | None], opsets: dict[str, int] = OPSETS
) -> list[Any]:
    """Run one node on arrays, and return a value for each of its outputs."""
    names = ["" if value is None else f"in{i}" for i, value in enumerate(inputs)]
    outputs = [f"out{i}" for i in range(len(node.output))]
    alone = helper.make_node(node.op_type, names, outputs, domain=node.domain)
    alone.attribute.extend(node.attribute)
    given = [
        numpy_helper.from_array(value, name)
        for name, value in zip(names, inputs, strict=True)
        if value is not None
    ]
    results = [onnx.ValueInfoProto(name=name) for name in outputs]
    graph = helper.make_graph([alone], "node", [], results, given)
    return list(start(make_model(graph, opsets)).run(None, {}))


def newest_opset() -> int:
    """The last version of the standard operators that this onnxruntime runs."""
    node = helper.make_node("Constant", [], ["one"], value_int=1)
    for version in range(onnx.defs.onnx_opset_version(), OPSETS[""], -1):
        try:
            evaluate(node, [], {"": version})
        except RUNTIME_ERRORS:
            continue
        return version
    return OPSETS[""]


def cannot_run(error: Exception) -> ModelError:
    return ModelError(f"onnxruntime cannot run this model: {reason(error)}.")


def reason(error: Exception) -> str:
    """The end of a library's message: onnxruntime puts its own source location first."""
    message = " ".join(str(error).split()).rpartition("Status Message: ")[2]
    return "it needs too much memory" if "bad_alloc" in message else message[-240:].rstrip(".")
