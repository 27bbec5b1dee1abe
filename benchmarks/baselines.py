"""What a team would write without Pellucid."""

import os
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from flask import Flask, jsonify, request

ACTIVATIONS = {"Relu": lambda z: np.maximum(z, 0), "Tanh": np.tanh}


def normalised(theta, axis):
    norms = np.abs(theta).sum(axis=axis, keepdims=True)
    return theta / np.maximum(norms, np.float32(1e-30))


def batched_fcp(layers, activation, rows, batch):
    """Algorithm 1 in float32, with one matrix product a layer for a whole batch of rows."""
    features, done = rows.shape[1], []
    for start in range(0, len(rows), batch):
        values, theta = rows[start : start + batch], np.eye(features, dtype=np.float32)
        for weights, bias in layers:
            scaled = np.abs(values)[:, None, :] * theta  # [rows, features, neurons]
            raw = scaled.reshape(-1, len(weights)) @ weights
            theta = normalised(raw.reshape(len(values), features, -1), axis=1)
            values = ACTIVATIONS[activation](values @ weights + bias)
        done.append(theta)
    return np.concatenate(done).transpose(0, 2, 1)


def flask_app():
    """For gunicorn. `BASELINE_MODEL` is the path of a model made by `tests.nets.chain`."""
    model = onnx.load(Path(os.environ["BASELINE_MODEL"]))
    tensors = {t.name: onnx.numpy_helper.to_array(t) for t in model.graph.initializer}
    dense = [node for node in model.graph.node if node.op_type == "Gemm"]
    matrices = [tensors[node.input[1]] for node in dense]
    model.graph.output.extend(onnx.ValueInfoProto(name=node.input[0]) for node in dense[1:])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    app = Flask(__name__)

    @app.post("/parse")
    def parse():
        return jsonify(rows=len(request.get_json()["instances"]))

    @app.post("/explain/fcp")
    def explain():
        rows = np.array(request.get_json()["instances"], np.float32)
        outputs, *hidden = session.run(None, {"x": rows})
        explanations = []
        for output, *activations in zip(outputs, rows, *hidden, strict=True):
            theta = np.eye(rows.shape[1], dtype=np.float32)
            for weights, values in zip(matrices, activations, strict=True):
                theta = normalised(weights.T @ (np.abs(values)[:, None] * theta), axis=1)
            explanations.append({"output": output.tolist(), "compositions": theta.tolist()})
        return jsonify(explanations=explanations)

    return app
