"""Networks like those that people train, and rows for them."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from tests.nets import Graph


def real_shaped(rows):
    """Skewed amounts, small counts, rounded measures and one-hot categories, with a label."""
    rng = np.random.default_rng(0)
    numbers = np.hstack(
        [
            rng.lognormal(size=(rows, 4)).round(2),
            rng.poisson(2, (rows, 3)),
            rng.normal(size=(rows, 3)).round(1),
        ]
    )
    levels = [np.eye(count)[rng.geometric(0.3, rows) % count] for count in (3, 5, 10, 12)]
    values = np.hstack([(numbers - numbers.mean(axis=0)) / numbers.std(axis=0), *levels])
    score = values @ rng.normal(size=values.shape[1]) + values[:, 0] * values[:, 5]
    return values, score + rng.normal(size=rows) > np.median(score)


def trained_layers(activation, rows, hidden=(64, 32)):
    """The (weights, bias) of a network that was fitted to `real_shaped` rows, and those rows."""
    values, labels = real_shaped(rows)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = MLPClassifier(hidden, activation.lower(), max_iter=20, random_state=0)
        fitted.fit(values[:5000], labels[:5000])
    pairs = zip(fitted.coefs_, fitted.intercepts_, strict=True)
    return [(weights.astype("f"), bias.astype("f")) for weights, bias in pairs], values


def transformer(columns=30, width=192, blocks=3, heads=8):
    """An FT-Transformer with random weights, and the shape of a row."""
    g = Graph()

    def linear(x, fan_in=width, fan_out=width):
        return g.Add(g.MatMul(x, g.normal(fan_in, fan_out) / fan_in**0.5), g.normal(fan_out) / 4)

    def normed(x):
        return g.LayerNormalization(x, np.ones(width))

    def by_head(x, order):
        return g.Transpose(g.Reshape(linear(x), [0, columns, heads, -1]), perm=order)

    scaled = g.Mul(g.Unsqueeze(g.input(columns), [2]), g.normal(columns, width))
    x = g.Add(scaled, g.normal(columns, width))
    for _ in range(blocks):
        own = normed(x)
        scores = g.MatMul(by_head(own, [0, 2, 1, 3]), by_head(own, [0, 2, 3, 1]))
        shares = g.Softmax(g.Mul(scores, (width / heads) ** -0.5))
        mixed = g.Transpose(g.MatMul(shares, by_head(own, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        x = g.Add(x, linear(g.Reshape(mixed, [0, columns, width])))
        x = g.Add(x, linear(g.Relu(linear(normed(x), width, 256)), 256))
    last = g.Relu(normed(g.Gather(x, 0, axis=1)))
    return g.model(g.Softmax(g.dense(last, width, 2))), (columns,)


def lstm(steps=24, variables=20, width=64):
    """An LSTM with random weights, and the shape of a row."""
    g = Graph()
    x = g.Transpose(g.input(steps, variables), perm=[1, 0, 2])
    weights = [g.normal(1, 4 * width, fan_in) / fan_in**0.5 for fan_in in (variables, width)]
    _, state = g.LSTM(x, *weights, hidden_size=width, outputs=2)
    return g.model(g.Softmax(g.dense(g.Squeeze(state, [0]), width, 2))), (steps, variables)
