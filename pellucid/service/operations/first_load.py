"""The first load and trial run of an uploaded model, in a process with limits of its own.

Importing ONNX takes far longer than reading a model. So a small server does that once, and forks a
fresh process for each model; it never sees a model itself.
"""

import os
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from tempfile import TemporaryFile
from typing import NoReturn

import onnx

from pellucid.errors import LimitError, ModelError, PellucidError
from pellucid.model.description import Description, describe
from pellucid.model.metadata import Metadata
from pellucid.reader import read_network, used_sidecars
from pellucid.schemas.errors import ErrorReply
from pellucid.schemas.settings import Settings, variable
from pellucid.structs import Struct

_AT_ONCE = threading.Semaphore(2)
_BYTES_PER_FILE_BYTE = 10


class Order(Struct):
    """The first line of the child's input; the files follow it."""

    model_size: int
    sidecar_sizes: dict[str, int]
    metadata: Metadata
    max_nodes: int
    max_bytes: int
    max_seconds: float


class Passed(Struct):
    description: Description
    sidecars: list[str]
    """Those that the model refers to."""


class Verdict(Struct):
    passed: Passed | None = None
    refusal: ErrorReply | None = None
    nodes: int = 0


class _Server:
    """It ends when a trial fails, and when its input is closed."""

    def __init__(self) -> None:
        self._errors = TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],  # -P: no working directory on sys.path
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={k: v for k, v in os.environ.items() if not k.startswith("PELLUCID_")},
        )

    def ask(self, message: list[bytes]) -> bytes:
        """A line of answer, or nothing if the trial died."""
        assert self.process.stdin
        assert self.process.stdout
        with suppress(BrokenPipeError):
            self.process.stdin.writelines(message)
            self.process.stdin.flush()
        return self.process.stdout.readline()

    def close(self) -> tuple[int, str]:
        """The failed trial's signal or exit code, and the last line that it wrote."""
        self.process.communicate()
        with self._errors as errors:
            errors.seek(0)
            written = errors.read().decode(errors="replace")
        return self.process.returncode, written.strip().rpartition("\n")[2][:200]


_IDLE: list[_Server] = []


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
        max_seconds=settings.max_trial_seconds,
    )
    with _AT_ONCE:
        verdict = _ask([order.to_json(), b"\n", *files], settings)
    settings.enforce("max_graph_nodes", verdict.nodes, "The graph has {} nodes")
    if refusal := verdict.refusal:
        if "memory" in refusal.error:
            refusal.error += f" The trial run's limit is {variable('max_trial_bytes')}."
        kind = LimitError if refusal.code == LimitError.code else ModelError
        raise kind(refusal.error, code=refusal.code, **refusal.model_extra or {})
    return Passed.model_validate(verdict.passed)


def _ask(message: list[bytes], settings: Settings) -> Verdict:
    try:
        server = _IDLE.pop()
    except IndexError:
        server = _Server()
    if server.process.poll() is not None:
        server.close()
        server = _Server()
    if answer := server.ask(message):
        _IDLE.append(server)
        return Verdict.model_validate_json(answer)
    code, last_words = server.close()
    if code == signal.SIGALRM:
        raise settings.refusal("max_trial_seconds", "The model took too long to load")
    raise ModelError(
        f"The model crashed its trial run ({last_words or f'exit code {code}'}). It is broken, "
        f"or needs more memory than {variable('max_trial_bytes')} allows.",
        code="model_crashed",
    )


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


def _try_one() -> NoReturn:
    source = sys.stdin.buffer
    if not (line := source.readline()):
        os._exit(1)
    order = Order.model_validate_json(line)
    signal.setitimer(signal.ITIMER_REAL, order.max_seconds)
    for limit, value in ((resource.RLIMIT_AS, order.max_bytes), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # a lower one is in force, or macOS has no such limit
            resource.setrlimit(limit, (value, value))
    model = source.read(order.model_size)
    sidecars = {name: source.read(size) for name, size in order.sidecar_sizes.items()}
    verdict = _judge(order, model, sidecars)
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.buffer.write(verdict.to_json() + b"\n")
    sys.stdout.buffer.flush()
    os._exit(0)


def _serve() -> NoReturn:
    for record in (Order, Verdict, Passed, Description):
        record.model_rebuild()  # once, rather than in every child
    while os.fork():
        if status := os.wait()[1]:
            sys.exit(abs(os.waitstatus_to_exitcode(status)))
    _try_one()


if __name__ == "__main__":
    _serve()
