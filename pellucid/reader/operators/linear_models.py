"""scikit-learn's linear models."""

from typing import Any

import numpy as np

from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor


@operator("LinearRegressor")
def linear_regressor(call: Call) -> Any:
    """onnxruntime gives a lone target no post-transform."""
    weights = call.attributes["coefficients"].reshape(call.attributes.get("targets", 1), -1)
    scores = _scores(call, weights, call.attributes.get("intercepts", [0.0]))
    return _transform(call, scores) if len(weights) > 1 else scores


@operator("LinearClassifier")
def linear_classifier(call: Call) -> tuple[Tensor, Any]:
    intercepts = call.attributes["intercepts"]
    weights = call.attributes["coefficients"].reshape(len(intercepts), -1)
    mirrored = len(weights) == 2 and not weights.sum(axis=0).any() and not intercepts.sum()
    if len(weights) > 1 and not mirrored:
        scores = _scores(call, weights, intercepts)
        return _labelled(call, call.along("ArgMax", scores, [-1])), _transform(call, scores)
    # Two classes have one neuron, for the second, which exporters write twice with both signs.
    score = _scores(call, weights[-1:], intercepts[-1:])
    label = _labelled(call, call.apply("Greater", score, 0.0))
    if call.attributes.get("post_transform") == "LOGISTIC":
        second = call.apply("Sigmoid", score)
        return label, _pair(call.apply("Sub", 1.0, second), second)
    if not mirrored:  # onnxruntime takes a lone score for a probability
        return label, _pair(call.apply("Sub", 1.0, score), score)
    return label, _transform(call, _pair(call.apply("Neg", score), score))


def _labelled(call: Call, index: Tensor) -> Tensor:
    labels = call.listed("classlabels_strings", "classlabels_ints")
    return call.lookup(labels, index.moved(index.cells[:, 0]))


def _scores(call: Call, weights: Any, intercepts: Any) -> Any:
    x = call.cast(call.input(0), np.dtype(np.float32))
    x = x.moved(np.atleast_2d(x.cells))
    return call.apply("Add", call.dense(x, weights.T), np.asarray(intercepts))


def _transform(call: Call, scores: Tensor) -> Any:
    match call.attributes.get("post_transform", "NONE"):
        case "NONE":
            return scores
        case "LOGISTIC":
            return call.apply("Sigmoid", scores)
        case "SOFTMAX":
            return call.along("Softmax", scores, [-1])
        case other:
            raise call.node.refuse(f"has the post-transform {other}, which is not supported.")


def _pair(first: Tensor, second: Tensor) -> Tensor:
    return second.moved(np.concatenate([first.cells, second.cells], axis=-1))
