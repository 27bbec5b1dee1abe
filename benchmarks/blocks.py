"""A full-size transformer and LSTM through each interface. Wall-clock time."""

from math import prod

import numpy as np
import onnxruntime

import pellucid
from benchmarks.common import random_rows
from benchmarks.features import Case, side_by_side
from benchmarks.models import lstm, transformer
from benchmarks.service import running

ROWS = 100


def features(service, model, shape):
    rows = random_rows(ROWS, prod(shape))
    case = Case(service, model, rows.astype(float))
    [expected] = onnxruntime.InferenceSession(model).run(None, {"x": rows[:4].reshape(-1, *shape)})
    np.testing.assert_allclose(pellucid.fcp(case.network, rows[:4]).output, expected, atol=1e-5)
    yield from (case.fcp(), case.shapley())
    yield from map(case.job, ("importance", "batch", "cvt"))


def lines():
    with running() as service:
        cases = (features(service, *build()) for build in (transformer, lstm))
        yield from side_by_side("Transformer / LSTM", *cases)
