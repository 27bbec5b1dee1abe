"""What exporters keep of the names that a model's builder wrote."""

import re

import onnx

from pellucid.model.program import Node

_PARAMETER = re.compile(r"([\w.]+)\.(?:weight|bias)\w*")
_UNSAFE = re.compile(r"[^\w.]+")


def describe_node(proto: onnx.NodeProto) -> Node:
    scope = _UNSAFE.sub("_", _scope(proto)).strip("._")[-80:]
    return Node(name_of(proto), proto.op_type, scope)


def name_of(proto: onnx.NodeProto) -> str:
    return str(proto.name or next(iter(proto.output), ""))


def _scope(proto: onnx.NodeProto) -> str:
    """PyTorch lists a node's modules, or names it by their path as Keras does."""
    for entry in proto.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            modules: list[str] = re.findall(r"'([^']*)'", entry.value)[:-1]
            return modules[-1] if modules else ""
    if parameter := next(filter(None, map(_PARAMETER.fullmatch, proto.input)), None):
        return parameter[1]
    path = proto.name.strip("/").split("/")[:-1]
    named = [a for a, b in zip(path, [*path[1:], ""], strict=False) if not b.startswith(f"{a}.")]
    return ".".join(named)
