"""ONNX's operators, written so that autograd can differentiate them."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import autograd.numpy as anp
import numpy as np
from autograd.tracer import getval

Traced = Any
"""An array, or autograd's stand-in for one."""


def _erf(x: Traced) -> Traced:
    from autograd.scipy.special import erf  # which imports most of SciPy

    return erf(x)


def _sigmoid(x: Traced) -> Traced:
    return anp.exp(-_softplus(-x))


def absolute(x: Traced) -> Traced:
    """The slope of autograd's own allows for complex numbers, and takes four passes more."""
    return x * np.sign(getval(x))


def total(terms: Iterable[Traced]) -> Traced:
    """`sum` would add an operation for its 0."""
    return reduce(anp.add, terms)


def _log_sum_exp(x: Traced) -> Traced:
    peak = getval(x).max(axis=-1, keepdims=True)
    return peak + anp.log(anp.sum(anp.exp(x - peak), axis=-1, keepdims=True))


def _elu(x: Traced, alpha: float = 1.0) -> Traced:
    return anp.where(x > 0, x, alpha * anp.expm1(x * (x <= 0)))


def _selu(x: Traced, alpha: float = 1.6732632423543772, gamma: float = 1.0507009873554805) -> Any:
    return gamma * _elu(x, alpha)


def _gelu(x: Traced, approximate: str | bytes = "none") -> Traced:
    if approximate in ("tanh", b"tanh"):
        return x * _sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x))
    return 0.5 * x * (1 + _erf(x * 0.5**0.5))


def _leaky(x: Traced, alpha: Traced = 0.01) -> Traced:
    return anp.where(x > 0, x, x * alpha)


def _hard_sigmoid(x: Traced, alpha: float = 0.2, beta: float = 0.5) -> Traced:
    return anp.clip(alpha * x + beta, 0, 1)


def _softplus(x: Traced) -> Traced:
    return anp.logaddexp(x, 0)


def _shrink(x: Traced, bias: float = 0.0, lambd: float = 0.5) -> Traced:
    return (x - bias) * (x > lambd) + (x + bias) * (x < -lambd)


def softmax(x: Traced, axis: int = -1) -> Traced:
    weights = anp.exp(x - getval(x).max(axis, keepdims=True))
    return weights / anp.sum(weights, axis, keepdims=True)


CELLWISE: dict[str, Callable[..., Traced]] = {
    "Abs": absolute,
    "Add": anp.add,
    "And": np.logical_and,
    "Asinh": anp.arcsinh,
    "Atan": anp.arctan,
    "Celu": lambda x, alpha=1.0: alpha * _elu(x / alpha),
    "Cos": anp.cos,
    "Cosh": anp.cosh,
    "Div": anp.divide,
    "Elu": _elu,
    "Equal": anp.equal,
    "Erf": _erf,
    "Exp": lambda x: anp.exp(anp.minimum(x, 40)),  # beyond that, a quotient's gradient overflows
    "Gelu": _gelu,
    "Greater": anp.greater,
    "GreaterOrEqual": anp.greater_equal,
    "HardSigmoid": _hard_sigmoid,
    "HardSwish": lambda x: x * _hard_sigmoid(x, 1 / 6),
    "IsNaN": anp.isnan,
    "LeakyRelu": _leaky,
    "Less": anp.less,
    "LessOrEqual": anp.less_equal,
    "Log": anp.log,
    "Max": anp.maximum,
    "Min": anp.minimum,
    "Mish": lambda x: x * anp.tanh(_softplus(x)),
    "Mul": anp.multiply,
    "Neg": anp.negative,
    "Not": np.logical_not,
    "Or": np.logical_or,
    "PRelu": _leaky,
    "Pow": anp.power,
    "Reciprocal": anp.reciprocal,
    "Relu": lambda x: x * (getval(x) > 0),
    "Round": lambda x: x,  # of a regression's output, which is fitted as it was before
    "Rounded": lambda x: x,
    "Selu": _selu,
    "Shrink": _shrink,
    "Sigmoid": _sigmoid,
    "Sign": anp.sign,
    "Sin": anp.sin,
    "Sinh": anp.sinh,
    "Softplus": _softplus,
    "Softsign": lambda x: x / (1 + anp.abs(x)),
    "Sqrt": anp.sqrt,
    "Sub": anp.subtract,
    "Tanh": anp.tanh,
    "ThresholdedRelu": lambda x, alpha=1.0: x * (x > alpha),
    "Where": anp.where,
}
"""Each takes its step's operands, and its attributes by name."""

ALONG: dict[str, Callable[[Traced], Traced]] = {
    "LogSoftmax": lambda x: x - _log_sum_exp(x),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": lambda x: anp.max(x, axis=-1),
    "ReduceMean": lambda x: anp.mean(x, axis=-1),
    "ReduceMin": lambda x: anp.min(x, axis=-1),
    "ReduceSum": lambda x: anp.sum(x, axis=-1),
    "Softmax": softmax,
}
"""Each acts on the last axis."""

KNOWN = {*CELLWISE, *ALONG, "Cast", "Dense", "Lookup", "Select"}
