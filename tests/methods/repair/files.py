"""Runs files in plain onnxruntime, to check what the repairs say of them."""

import numpy as np
import onnxruntime

import pellucid
from pellucid.model.columns import Rows
from pellucid.reader.probes import random_rows
from tests import nets


def session(file):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(file, options)


def outputs_of(file, network, values):
    """For rows of the network's values, in the batches that its own file takes."""
    running, batch = session(file), network.circuit.interface.batch
    words, feed = np.array([*network.circuit.program.words], object), {}
    for entry in network.inputs:
        own = values[: batch or 1, entry.columns].reshape(*[-1] * bool(batch), *entry.shape)
        feed[entry.name] = (
            words[own.astype(int)] if entry.dtype == "object" else own.astype(entry.dtype)
        )
    found = running.run(None, feed)
    return [np.array([[*m.values()] for m in x]) if isinstance(x, list) else x for x in found]


def assert_same_interface(original, written, network, values):
    old, new = session(original), session(written)
    for side in ("get_inputs", "get_outputs"):
        ours, theirs = ([(one.name, one.type) for one in getattr(s, side)()] for s in (new, old))
        assert ours == theirs
    ours, theirs = (outputs_of(file, network, values) for file in (written, original))
    assert [x.shape for x in ours] == [x.shape for x in theirs]


def corpus_case(name, rows=200):
    """A file, its network, some rows as values, and the same as instances."""
    network = pellucid.load(path := nets.CORPUS / name / "model.onnx")
    values = random_rows(network.columns, rows)
    free = [column.kind == "number" and not column.categories for column in network.columns]
    values[:, free] = np.random.default_rng(0).normal(size=(rows, sum(free)))
    typed = Rows(network.columns, values).typed
    instances = list(map(list, zip(*map(typed, range(values.shape[1])), strict=True)))
    return str(path), network, values, instances
