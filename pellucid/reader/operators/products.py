"""Matrix products in all their spellings, with constant weights or between computed tensors."""

from collections import Counter
from functools import reduce
from string import ascii_letters
from typing import Any

import numpy as np

from pellucid.reader.operators.arithmetic import reduce_over
from pellucid.reader.operators.registry import operator
from pellucid.reader.symbolic import Call, Tensor, Value, moved


def product(call: Call, a: Any, b: Any) -> Any:
    """`a @ b`, with NumPy's rules for vectors and stacks."""
    if len(b.shape) == 1:
        return moved(product(call, a, moved(b, lambda v: v[:, None])), lambda y: y[..., 0])
    if len(a.shape) == 1:
        return moved(product(call, moved(a, lambda v: v[None]), b), lambda y: y[..., 0, :])
    if not isinstance(b, Tensor):
        return call.dense(a, b) if isinstance(a, Tensor) else a @ b
    if not isinstance(a, Tensor):
        return transposed(call.dense(transposed(b), a.mT))
    return call.product(a, b)


@operator("MatMul Gemm FusedGemm FusedMatMul")
def general_product(call: Call) -> Any:
    y = scaled_product(call, call.input(0), call.input(1))
    if (bias := call.input(2)) is not None:
        y = call.apply("Add", y, scaled(call, bias, call.attributes.get("beta", 1.0)))
    if activation := call.attributes.get("activation"):
        given = {
            key.removeprefix("activation_"): value
            for key, value in call.attributes.items()
            if key.startswith("activation_")
        }
        return named_activation(call, activation, y, **given)
    return y


def scaled_product(call: Call, a: Value, b: Value) -> Any:
    """The product with Gemm's `transA`, `transB` and `alpha`."""
    a = transposed(a) if call.attributes.get("transA") else a
    b = transposed(b) if call.attributes.get("transB") else b
    return scaled(call, product(call, a, b), call.attributes.get("alpha", 1.0))


@operator("Einsum")
def einsum(call: Call) -> Any:
    """Its operands are multiplied two at a time."""
    left, arrow, result = call.attributes["equation"].replace(" ", "").partition("->")
    terms = list(zip(call.inputs, left.split(","), strict=True))
    extra = max(len(x.shape) - len(axes.replace("...", "")) for x, axes in terms)
    spare = "".join(letter for letter in ascii_letters if letter not in left)[:extra]
    terms = [
        (x, axes.replace("...", spare[extra - len(x.shape) + len(axes) - 3 :])) for x, axes in terms
    ]
    once = sorted(axis for axis, n in Counter(left).items() if n == 1 and axis.isalpha())
    result = result.replace("...", spare) if arrow else spare + "".join(once)

    def multiply(done: tuple[Any, str], index: int) -> tuple[Any, str]:
        later = result + "".join(axes for _, axes in terms[index + 1 :])
        return _contract(call, done, terms[index], later)

    y, axes = _summed(call, *reduce(multiply, range(1, len(terms)), terms[0]), result)
    return moved(y, lambda cells: np.einsum(f"{axes}->{result}", cells))


def _contract(call: Call, a: tuple[Any, str], b: tuple[Any, str], kept: str) -> tuple[Any, str]:
    (x, left), (y, right) = _summed(call, *a, kept + b[1]), _summed(call, *b, kept + a[1])
    stack = "".join(axis for axis in left if axis in right and axis in kept)
    inner = "".join(axis for axis in left if axis in right and axis not in kept)
    rows, columns = ("".join(c for c in own if c not in stack + inner) for own in (left, right))

    def matrices(value: Any, axes: str, down: str, across: str) -> Any:
        sizes = dict(zip(axes, value.shape, strict=True))
        shape = [*(sizes[axis] for axis in stack), int(np.prod([sizes[c] for c in down])), -1]
        return moved(value, lambda v: np.einsum(f"{axes}->{stack}{down}{across}", v).reshape(shape))

    z = product(call, matrices(x, left, rows, inner), matrices(y, right, inner, columns))
    sides = [*(x.shape[left.index(c)] for c in rows), *(y.shape[right.index(c)] for c in columns)]
    return moved(z, lambda v: v.reshape(*z.shape[:-2], *sides)), stack + rows + columns


def _summed(call: Call, x: Any, axes: str, kept: str) -> tuple[Any, str]:
    """Without its repeated axes, and summed over those that nothing else has."""
    single = "".join(dict.fromkeys(axes))
    x = moved(x, lambda cells: np.einsum(f"{axes}->{single}", cells))
    gone = tuple(index for index, axis in enumerate(single) if axis not in kept)
    if gone and isinstance(x, Tensor):
        x = moved(reduce_over(call, "ReduceSum", x, list(gone)), lambda v: v.squeeze(gone))
    return x if isinstance(x, Tensor) else x.sum(gone), "".join(c for c in single if c in kept)


@operator("CumSum")
def running_sum(call: Call) -> Any:
    x, axis = call.input(0), int(call.constant(1).item())
    ones = np.triu(np.ones((x.shape[axis],) * 2), call.attributes.get("exclusive", 0))
    y = call.dense(
        moved(x, lambda v: np.moveaxis(v, axis, -1)),
        ones.T if call.attributes.get("reverse") else ones,
    )
    return moved(y, lambda v: np.moveaxis(v, -1, axis))


def named_activation(call: Call, name: str, x: Tensor, **attributes: Any) -> Any:
    known = "Elu HardSigmoid LeakyRelu Relu Selu Sigmoid Softplus Softsign Tanh ThresholdedRelu"
    if name not in known.split():
        raise call.node.refuse(f"has the activation {name}, which is not supported.")
    return call.apply(name, x, **attributes)


def scaled(call: Call, value: Value, factor: float) -> Any:
    return value if factor == 1 else call.apply("Mul", value, factor)


def transposed(value: Value) -> Any:
    return value if len(value.shape) < 2 else moved(value, lambda cells: cells.mT)
