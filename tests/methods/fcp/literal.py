"""FCP as the paper writes it: one neuron and one feature at a time, in float64."""

import numpy as np


def literal_fcp(weights, activations):
    """Every layer's compositions, from each layer's weights and the activations that enter it."""
    features = len(activations[0])
    thetas = [np.eye(features)]
    for w, a in zip(weights, activations, strict=True):
        before, theta = thetas[-1], np.zeros((w.shape[1], features))
        for i in range(w.shape[1]):
            for k in range(features):
                theta[i, k] = sum(float(w[j, i]) * before[j, k] * abs(a[j]) for j in range(len(a)))
            if norm := np.abs(theta[i]).sum():
                theta[i] /= norm
        thetas.append(theta)
    return thetas[1:]


def entering_activations(layers, activation, row):
    values = [np.asarray(row, float)]
    for weights, bias in layers[:-1]:
        values.append(activation(values[-1] @ weights + bias))
    return values
