"""The FCP paper's way to train a network, and PyTorch's default way to export one."""

import json
import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import pandas as pd
import torch
from sklearn.model_selection import train_test_split
from torch import nn

torch.set_num_threads(1)
logging.getLogger("torch.onnx").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", category=FutureWarning)
warnings.filterwarnings("ignore", "The tensor attributes")  # the exporter, of an LSTM

ACTIVATIONS = {
    "ELU": nn.ELU,
    "Leaky ReLU": nn.LeakyReLU,
    "ReLU": nn.ReLU,
    "Sigmoid": nn.Sigmoid,
    "Tanh": nn.Tanh,
}


@dataclass
class Trained:
    path: Path
    metadata: dict
    train: pd.DataFrame
    test: pd.DataFrame
    accuracy: float
    """On `test`."""


class Rescale(nn.Module):
    """Scaling as a part of the model, so that the service is given values as people know them."""

    def __init__(self, origin: torch.Tensor, unit: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("origin", origin)
        self.register_buffer("unit", unit.where(unit > 0, 1))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x - self.origin) / self.unit


def split(table: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    """Stratified: 80% to train on and 20% to test. The seed also sets the first weights."""
    torch.manual_seed(seed)
    return train_test_split(table, test_size=0.2, stratify=table["class"], random_state=seed)


def tensor(table: pd.DataFrame, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.tensor(table.to_numpy(), dtype=dtype)


def train_chain(
    table: pd.DataFrame,
    hidden: Sequence[int],
    activation: str,
    seed: int,
    path: Path,
    epochs: int = 100,
) -> Trained:
    """A plain network on min-max scaled features."""
    train, test = split(table, seed)
    features = list(table.columns.drop("class"))
    low, high = tensor(train[features]).aminmax(dim=0)
    model = nn.Sequential(Rescale(low, high - low))
    for fan_in, fan_out in pairwise([len(features), *hidden]):
        model.extend([nn.Linear(fan_in, fan_out), ACTIVATIONS[activation]()])
    model.append(nn.Linear(hidden[-1], table["class"].nunique()))
    return fit_and_export(model, [(features, torch.float32)], train, test, path, epochs)


def fit_and_export(
    model: nn.Module,
    inputs: list[tuple[list[str], torch.dtype]],
    train: pd.DataFrame,
    test: pd.DataFrame,
    path: Path,
    epochs: int,
) -> Trained:
    """Adam at 0.001 on the cross-entropy, in batches of 32. `inputs` are the model's arguments."""
    classes = sorted(set(train["class"].tolist()))

    def tensors(part: pd.DataFrame) -> tuple[list[torch.Tensor], torch.Tensor]:
        labels = torch.tensor([classes.index(label) for label in part["class"]])
        return [tensor(part[columns], dtype) for columns, dtype in inputs], labels

    arguments, labels = tensors(train)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.001, fused=True)
    for _ in range(epochs):
        for batch in torch.randperm(len(labels)).split(32):
            optimiser.zero_grad()
            scores = model(*(argument[batch] for argument in arguments))
            nn.functional.cross_entropy(scores, labels[batch]).backward()
            optimiser.step()

    served, (arguments, labels) = _WithSoftmax(model).eval(), tensors(test)
    accuracy = (served(*arguments).argmax(dim=1) == labels).float().mean().item()
    torch.onnx.export(served, tuple(argument[:2] for argument in arguments), path, verbose=False)
    metadata = {"features": [name for names, _ in inputs for name in names], "classes": classes}
    path.with_suffix(".json").write_text(json.dumps(metadata))
    return Trained(path, metadata, train, test, accuracy)


class _WithSoftmax(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(*inputs).softmax(dim=1)
