"""Products with a constant matrix, in all their spellings."""

from typing import Any

import numpy as np

from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Data, Value

_PRODUCT = (
    "multiplies two computed tensors, as attention does. FCP and CVT have no rule for a product "
    "of two learned branches."
)


def product(call: Call, a: Any, b: Value) -> Any:
    """`a @ b`, where one of them is a constant."""
    if isinstance(a, Data) and isinstance(b, Data):
        raise call.node.refuse(_PRODUCT)
    if isinstance(b, Data):
        return _transposed(product(call, _transposed(b), _transposed(a)))
    if b.ndim == 1:
        result = call.dense(a, b[:, None])
        return result.moved(result.cells[..., 0])
    if b.size != np.prod(b.shape[-2:]):
        raise call.node.refuse("has a stack of weight matrices. Only one a layer is supported.")
    result = call.dense(a, b.reshape(b.shape[-2:]))
    return result.moved(result.cells.reshape((1,) * (b.ndim - len(a.shape)) + result.shape))


@operator("MatMul Gemm FusedGemm FusedMatMul")
def general_product(call: Call) -> Any:
    y = scaled_product(call, call.input(0), call.input(1))
    if (bias := call.input(2)) is not None:
        y = call.apply("Add", y, _scaled(call, bias, call.attributes.get("beta", 1.0)))
    if activation := call.attributes.get("activation"):
        return _fused_activation(call, activation, y)
    return y


def scaled_product(call: Call, a: Value, b: Value) -> Any:
    """The product with Gemm's `transA`, `transB` and `alpha`."""
    a = _transposed(a) if call.attributes.get("transA") else a
    b = _transposed(b) if call.attributes.get("transB") else b
    return _scaled(call, product(call, a, b), call.attributes.get("alpha", 1.0))


@operator("Einsum")
def einsum(call: Call) -> Any:
    """Whatever its equation, the node is linear, so its action on each cell is its matrix."""
    data = [index for index, value in enumerate(call.inputs) if isinstance(value, Data)]
    if len(data) > 1:
        raise call.node.refuse(_PRODUCT)
    x = call.inputs[data[0]]

    def response(cells: Any) -> Any:
        arrays = [cells.astype(x.dtype) if value is x else value for value in call.inputs]
        return np.einsum(call.attributes["equation"], *arrays)

    own = np.isnan(response(np.where(x.cells >= 0, np.nan, 0)))
    cells = call.step(x).cells
    matrix = np.array([response(x.cells == cell)[own] for cell in cells])
    return x.moved(np.where(own, 0, -1)).refilled(call.dense(x.moved(cells), matrix))


@operator("LinearRegressor")
def linear_regressor(call: Call) -> Any:
    """onnxruntime gives a lone target no post-transform."""
    weights = call.attributes["coefficients"].reshape(call.attributes.get("targets", 1), -1)
    scores = _scores(call, weights, call.attributes.get("intercepts", [0.0]))
    return _transform(call, scores) if len(weights) > 1 else scores


@operator("LinearClassifier")
def linear_classifier(call: Call) -> tuple[Data, Any]:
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


@operator("Conv")
def convolution(call: Call) -> Any:
    """A kernel as large as its input is a dense layer, which is how MATLAB stores one."""
    x, kernel = call.input(0), call.constant(1)
    padded = np.any(call.attributes.get("pads", 0)) or "SAME" in call.attributes.get("auto_pad", "")
    if x.shape[1:] != kernel.shape[1:] or (padded and kernel.size > np.prod(kernel.shape[:2])):
        raise call.node.refuse("is a convolution. Pellucid explains networks of dense layers.")
    y = call.dense(x.moved(x.cells.reshape(len(x.cells), -1)), kernel.reshape(len(kernel), -1).T)
    y = y if call.input(2) is None else call.apply("Add", y, call.input(2))
    return y.moved(y.cells.reshape(y.shape + (1,) * (kernel.ndim - 2)))


def _labelled(call: Call, index: Data) -> Data:
    labels = call.listed("classlabels_strings", "classlabels_ints")
    return call.lookup(labels, index.moved(index.cells[:, 0]))


def _scores(call: Call, weights: Any, intercepts: Any) -> Any:
    x = call.cast(call.input(0), np.dtype(np.float32))
    x = x.moved(np.atleast_2d(x.cells))
    return call.apply("Add", call.dense(x, weights.T), np.asarray(intercepts))


def _transform(call: Call, scores: Data) -> Any:
    match call.attributes.get("post_transform", "NONE"):
        case "NONE":
            return scores
        case "LOGISTIC":
            return call.apply("Sigmoid", scores)
        case "SOFTMAX":
            return call.along("Softmax", scores, [-1])
        case other:
            raise call.node.refuse(f"has the post-transform {other}, which is not supported.")


def _fused_activation(call: Call, name: str, y: Data) -> Any:
    given = {
        key.removeprefix("activation_"): value
        for key, value in call.attributes.items()
        if key.startswith("activation_")
    }
    known = "Elu HardSigmoid LeakyRelu Relu Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu"
    if name not in known.split():
        raise call.node.refuse(f"has the activation {name}, which is not supported.")
    return call.apply(name, y, **given)


def _pair(first: Data, second: Data) -> Data:
    return second.moved(np.concatenate([first.cells, second.cells], axis=-1))


def _scaled(call: Call, value: Value, factor: float) -> Any:
    return value if factor == 1 else call.apply("Mul", value, factor)


def _transposed(value: Value) -> Any:
    if len(value.shape) < 2:
        return value
    return value.moved(value.cells.mT) if isinstance(value, Data) else value.mT
