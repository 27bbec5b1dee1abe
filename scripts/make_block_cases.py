"""Writes the corpus cases whose compositions come from PyTorch's Jacobians. Needs PyTorch.

Each model is a list of layers. A layer's weights for an instance are the Jacobian of its sums with
respect to the layers that it reads, with a norm's sigma held, and FCP's equations use those.
"""

import json
from pathlib import Path

import torch
from torch import nn
from torch.nn import functional as F  # noqa: N812

CORPUS = Path(__file__).parents[1] / "tests/corpus"


def normal(x, groups=1):
    """GroupNorm over the last axis, or LayerNorm for one group."""
    parts = x.unflatten(-1, (groups, -1))
    centred = parts - parts.mean(-1, keepdim=True)
    sigma = (centred.square().mean(-1, keepdim=True) + 1e-5).sqrt()
    return (centred / sigma.detach()).flatten(-2)


def same(x):
    return x


def attention():
    token, q, k, v, out, last = (nn.Linear(*s) for s in [(2, 4), *[(4, 4)] * 4, (4, 2)])

    def heads(x):
        return x.unflatten(-1, (2, 2)).transpose(1, 2)

    layers = {
        "t": (lambda s: token(s["x"]), torch.tanh),
        "q": (lambda s: q(normal(s["t"])), same),
        "k": (lambda s: k(normal(s["t"])), same),
        "p": (lambda s: (heads(s["q"]) @ heads(s["k"]).transpose(2, 3) * 3).softmax(-1), same),
        "v": (lambda s: v(normal(s["t"])), same),
        "m": (lambda s: (s["p"] @ heads(s["v"])).transpose(1, 2).flatten(2), same),
        "h": (lambda s: s["t"] + out(s["m"]), F.gelu),
        "y": (lambda s: last(s["h"].mean(1)), same),
    }
    return (3, 2), [token, q, k, v, out, last], layers


def convolution():
    first, second = nn.Conv2d(1, 4, 2, padding=1), nn.Conv2d(4, 2, 2, groups=2)
    last = nn.Linear(2, 2)
    layers = {
        "a": (lambda s: first(s["x"]), torch.tanh),
        "b": (lambda s: second(F.max_pool2d(s["a"], 2, 1)), F.softplus),
        "y": (lambda s: last(F.avg_pool2d(s["b"], 2).flatten(1)), same),
    }
    return (1, 3, 3), [first, second, last], layers


def gates():
    a, b, router, experts = nn.Linear(5, 6), nn.Linear(5, 6), nn.Linear(5, 3), nn.Linear(6, 3)
    layers = {
        "a": (lambda s: a(s["x"]), same),
        "b": (lambda s: normal(b(s["x"]), groups=2), torch.sigmoid),
        "c": (lambda s: s["a"] * s["b"] + s["a"] / (s["b"] + torch.arange(1, 7)), same),
        "r": (lambda s: router(s["x"]).softmax(-1), same),
        "e": (lambda s: experts(s["c"]), same),
        "y": (lambda s: (s["r"] * s["e"]).sum(-1, keepdim=True), same),
    }
    return (5,), [a, b, router, experts], layers


class Model(nn.Module):
    def __init__(self, parts, layers):
        super().__init__()
        self.parts, self.layers = nn.ModuleList(parts), layers

    def states(self, x):
        states = {"x": x}
        for name, (sums, activation) in self.layers.items():
            states[name] = activation(sums(states))
        return states

    def forward(self, x):
        return self.states(x)["y"]


def compositions(model, row):
    states, thetas = model.states(row[None]), {"x": torch.eye(row.numel(), dtype=row.dtype)}
    for name, (sums, _) in model.layers.items():
        weights = torch.func.jacrev(sums)({source: states[source] for source in thetas})
        raw = sum(
            weights[source].reshape(-1, len(theta)) @ (states[source].reshape(-1, 1).abs() * theta)
            for source, theta in thetas.items()
        )
        thetas[name] = raw / raw.abs().sum(1, keepdim=True).clamp(1e-300)
    return thetas["y"]


def rounded(values):
    return values.detach().round(decimals=7).tolist()


for build in (attention, convolution, gates):
    torch.manual_seed(0)
    shape, *parts = build()
    model, rows = Model(*parts).eval(), torch.randn(5, *shape).round(decimals=3)
    folder = CORPUS / f"blocks_autograd_{build.__name__}"
    folder.mkdir(exist_ok=True)
    torch.onnx.export(model, (rows[:2],), folder / "model.onnx", dynamo=False)
    model, rows = model.double(), rows.double()
    case = {
        "exporter": f"torch {torch.__version__.partition('+')[0]}",
        "about": "Compositions from autograd's Jacobians, by scripts/make_block_cases.py",
        "expect": "blocks",
        "instances": rounded(rows),
        "output": rounded(model(rows)),
        "compositions": [rounded(compositions(model, row)) for row in rows],
        "tolerance": 1e-4,
    }
    (folder / "case.json").write_text(json.dumps(case) + "\n")
