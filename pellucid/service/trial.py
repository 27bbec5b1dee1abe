"""The first load and trial run of an uploaded model, in a process with limits of its own."""

import os
import resource
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from math import ceil

import onnx

from pellucid.description import Description, describe
from pellucid.errors import LimitError, ModelError, PellucidError
from pellucid.metadata import Metadata
from pellucid.reader import read_network, used_sidecars
from pellucid.records import Record
from pellucid.schemas.errors import ErrorReply
from pellucid.schemas.settings import Settings, variable

_AT_ONCE = threading.Semaphore(2)
_BYTES_PER_FILE_BYTE = 10


class Order(Record):
    """The first line of the child's input; the files follow it."""

    model_size: int
    sidecar_sizes: dict[str, int]
    metadata: Metadata
    max_nodes: int
    max_bytes: int
    max_seconds: int


class Passed(Record):
    description: Description
    sidecars: list[str]
    """Those that the model refers to."""


class Verdict(Record):
    passed: Passed | None = None
    refusal: ErrorReply | None = None
    nodes: int = 0


def try_model(
    model: bytes, sidecars: Mapping[str, bytes], metadata: Metadata, settings: Settings
) -> Passed:
    """Read and check a model where it can do no harm, or raise what is wrong with it."""
    files = [model, *sidecars.values()]
    order = Order(
        model_size=len(model),
        sidecar_sizes={name: len(data) for name, data in sidecars.items()},
        metadata=metadata,
        max_nodes=settings.max_graph_nodes,
        max_bytes=settings.max_trial_bytes + _BYTES_PER_FILE_BYTE * sum(map(len, files)),
        max_seconds=ceil(settings.max_trial_seconds),
    )
    try:
        with _AT_ONCE:
            child = subprocess.run(
                [sys.executable, "-P", "-m", __name__],  # -P: no working directory on sys.path
                input=b"".join([order.to_json(), b"\n", *files]),
                capture_output=True,
                timeout=settings.max_trial_seconds,
                env={k: v for k, v in os.environ.items() if not k.startswith("PELLUCID_")},
            )
    except subprocess.TimeoutExpired:
        raise settings.refusal("max_trial_seconds", "The model took too long to load") from None
    if child.returncode:
        cause = child.stderr.decode(errors="replace").strip().rpartition("\n")[2][:200]
        raise ModelError(
            f"The model crashed its trial run ({cause or f'exit code {child.returncode}'}). It is "
            f"broken, or needs more memory than {variable('max_trial_bytes')} allows.",
            code="model_crashed",
        )
    verdict = Verdict.model_validate_json(child.stdout)
    settings.enforce("max_graph_nodes", verdict.nodes, "The graph has {} nodes")
    if refusal := verdict.refusal:
        kind = LimitError if refusal.code == LimitError.code else ModelError
        raise kind(refusal.error, code=refusal.code, **refusal.model_extra or {})
    return Passed.model_validate(verdict.passed)


def _judge(order: Order, model: bytes, sidecars: dict[str, bytes]) -> Verdict:
    try:
        used = used_sidecars(model, sidecars)
        if (nodes := len(onnx.load_model_from_string(model).graph.node)) > order.max_nodes:
            return Verdict(nodes=nodes)
        description = describe(read_network(model, used, order.metadata))
    except PellucidError as error:
        reply = {"error": str(error), "code": error.code, **error.details}
        return Verdict(refusal=ErrorReply.model_validate(reply))
    return Verdict(passed=Passed(description=description, sidecars=list(used)))


def _main() -> None:
    source = sys.stdin.buffer
    order = Order.model_validate_json(source.readline())
    limits = {
        resource.RLIMIT_AS: order.max_bytes,
        resource.RLIMIT_CPU: order.max_seconds + 1,  # in case the parent is killed
        resource.RLIMIT_CORE: 0,
    }
    for limit, value in limits.items():
        with suppress(ValueError):  # a lower one is in force, or macOS has no such limit
            resource.setrlimit(limit, (value, value))
    model = source.read(order.model_size)
    sidecars = {name: source.read(size) for name, size in order.sidecar_sizes.items()}
    sys.stdout.buffer.write(_judge(order, model, sidecars).to_json())


if __name__ == "__main__":
    _main()
