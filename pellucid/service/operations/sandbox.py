"""The first reading and run of an uploaded model, in a process with limits of its own.

Importing ONNX takes far longer than reading a model. So a small server does that once, and forks a
fresh process for each model. multiprocessing's forkserver is no quicker, gives that process the
service's secrets and imports from the working directory.

Orders are pickled; answers, which a model could forge, are JSON.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import IO, NoReturn, cast

import onnx

from pellucid.demo import MODEL
from pellucid.errors import LimitError, ModelError, PellucidError
from pellucid.model.description import Description, describe
from pellucid.model.metadata import Metadata
from pellucid.reader import read_network, used_sidecars
from pellucid.schemas.errors import ErrorReply
from pellucid.schemas.settings import Settings, variable
from pellucid.structs import Struct

_AT_ONCE = threading.Semaphore(2)
_BYTES_PER_FILE_BYTE = 10
_SECRETS = ("PELLUCID_", "AWS_", "AZURE_", "GOOGLE_", "OTEL_")
_IDLE: list["subprocess.Popen[bytes]"] = []


class Checked(Struct):
    description: Description
    sidecars: list[str]
    """Those that the model refers to."""


class _Answer(Struct):
    outcome: Checked | ErrorReply | int
    """A number is that of the nodes of a graph that has too many."""


def check_model(
    model: bytes,
    sidecars: Mapping[str, bytes],
    metadata: Metadata,
    settings: Settings,
    preprocessor: bytes | None = None,
) -> Checked:
    """Read and check a model where it can do no harm, or raise what is wrong with it."""
    size = sum(map(len, [model, *sidecars.values(), preprocessor or b""]))
    limits = settings.max_trial_bytes + _BYTES_PER_FILE_BYTE * size, settings.max_trial_seconds
    order = model, sidecars, metadata, preprocessor, settings.max_graph_nodes
    with _AT_ONCE:
        outcome = _ask(limits, order, settings)
    if isinstance(outcome, int):
        raise settings.refusal("max_graph_nodes", f"The graph has {outcome:,} nodes")
    if isinstance(outcome, ErrorReply):
        if "memory" in outcome.error:
            outcome.error += f" The limit of its first run is {variable('max_trial_bytes')}."
        kind = LimitError if outcome.code == LimitError.code else ModelError
        raise kind(outcome.error, code=outcome.code, **outcome.model_extra or {})
    return outcome


def _ask(limits: object, order: object, settings: Settings) -> Checked | ErrorReply | int:
    server = _server()
    orders, answers = cast(tuple[IO[bytes], IO[bytes]], (server.stdin, server.stdout))
    with suppress(BrokenPipeError):
        for message in (limits, order):
            pickle.dump(message, orders)
        orders.flush()
    if answer := answers.readline():
        _IDLE.append(server)
        return _Answer.model_validate_json(answer).outcome
    server.communicate()
    if server.returncode == signal.SIGALRM:
        raise settings.refusal("max_trial_seconds", "The model took too long to load")
    raise ModelError(
        f"The model crashed when it was first run (exit code {server.returncode}). It is broken, "
        f"or needs more memory than {variable('max_trial_bytes')} allows.",
        code="model_crashed",
    )


def _server() -> "subprocess.Popen[bytes]":
    """It ends when a child of its own dies, and when its input is closed."""
    with suppress(IndexError):
        while (server := _IDLE.pop()).poll() is not None:
            server.communicate()
        return server
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],  # -P: no working directory on sys.path
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={k: v for k, v in os.environ.items() if not k.startswith(_SECRETS)},
    )


def _judge(
    model: bytes,
    sidecars: dict[str, bytes],
    metadata: Metadata,
    preprocessor: bytes | None,
    max_nodes: int,
) -> object:
    try:
        used = used_sidecars(model, sidecars)
        if (nodes := len(onnx.load_model_from_string(model).graph.node)) > max_nodes:
            return nodes
        network = read_network(model, used, metadata, preprocessor=preprocessor)
        return Checked(description=describe(network), sidecars=[*used])
    except PellucidError as error:
        return {"error": str(error), "code": error.code, **error.details}


def _serve() -> NoReturn:
    # A first reading takes three times as long as the next, so it is not left to each child.
    _Answer.model_validate({"outcome": _judge(MODEL.read_bytes(), {}, Metadata(), None, 100)})
    while os.fork():
        if status := os.wait()[1]:
            sys.exit(abs(os.waitstatus_to_exitcode(status)))
    max_bytes, max_seconds = pickle.load(sys.stdin.buffer)
    signal.setitimer(signal.ITIMER_REAL, max_seconds)
    for limit, value in ((resource.RLIMIT_AS, max_bytes), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError):  # a lower one is in force, or macOS has no such limit
            resource.setrlimit(limit, (value, value))
    answer = _Answer.model_validate({"outcome": _judge(*pickle.load(sys.stdin.buffer))})
    signal.setitimer(signal.ITIMER_REAL, 0)
    sys.stdout.buffer.write(answer.to_json() + b"\n")
    sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    _serve()
