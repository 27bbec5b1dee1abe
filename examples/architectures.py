"""A small network of each family. Each takes a row of standardised numbers, and gives logits."""

from collections.abc import Callable

import torch
from rtdl_num_embeddings import PeriodicEmbeddings
from rtdl_revisiting_models import FTTransformer
from tabm import TabM
from torch import Tensor, nn

WIDTH, STEPS = 32, 8


class Formula(nn.Module):
    """Some modules, and a function of the input and of them."""

    def __init__(self, formula: Callable[..., Tensor], *parts: nn.Module) -> None:
        super().__init__()
        self.formula, self.parts = formula, nn.ModuleList(parts)

    def forward(self, x: Tensor) -> Tensor:
        return self.formula(x, *self.parts)


def mlp(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs))


def gated(inputs: int, classes: int) -> nn.Module:
    first, second = nn.Linear(inputs, 2 * WIDTH), nn.Linear(WIDTH, 2 * WIDTH)
    return nn.Sequential(first, nn.GLU(), second, nn.GLU(), nn.Linear(WIDTH, classes))


def cross(inputs: int, classes: int) -> nn.Module:
    def formula(x: Tensor, first: nn.Module, second: nn.Module, deep: nn.Module) -> Tensor:
        crossed = x * first(x) + x
        return deep(x * second(crossed) + crossed)

    crosses = (nn.Linear(inputs, inputs) for _ in range(2))
    return Formula(formula, *crosses, mlp(inputs, classes))


def mixture(inputs: int, classes: int) -> nn.Module:
    def formula(x: Tensor, gate: nn.Module, *experts: nn.Module) -> Tensor:
        answers = torch.stack([expert(x) for expert in experts], dim=1)
        return (gate(x).softmax(dim=1)[:, :, None] * answers).sum(dim=1)

    return Formula(formula, nn.Linear(inputs, 3), *(mlp(inputs, classes) for _ in range(3)))


def periodic(inputs: int, classes: int) -> nn.Module:
    embedding = PeriodicEmbeddings(inputs, 8, n_frequencies=8, frequency_init_scale=0.1, lite=True)
    return nn.Sequential(embedding, nn.Flatten(), mlp(8 * inputs, classes))


def tabm(inputs: int, classes: int) -> nn.Module:
    model = TabM.make(n_num_features=inputs, d_out=classes, k=4, d_block=WIDTH, n_blocks=2)
    return Formula(lambda x, model: model(x).mean(dim=1), model)


def ft_transformer(inputs: int, classes: int) -> nn.Module:
    model = FTTransformer(
        n_cont_features=inputs,
        cat_cardinalities=[],
        d_out=classes,
        n_blocks=2,
        d_block=16,
        attention_n_heads=2,
        attention_dropout=0.0,
        ffn_d_hidden_multiplier=4 / 3,
        ffn_dropout=0.0,
        residual_dropout=0.0,
    )
    return Formula(lambda x, model: model(x, None), model)


def convolution(inputs: int, classes: int) -> nn.Module:
    model = nn.Sequential(
        nn.Conv1d(inputs // STEPS, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool1d(2),
        nn.Flatten(),
        nn.Linear(16 * STEPS // 2, classes),
    )
    return Formula(lambda x, model: model(x.unflatten(1, (STEPS, -1)).mT), model)


def recurrent(cell: type[nn.RNNBase]) -> Callable[[int, int], nn.Module]:
    def formula(x: Tensor, steps: nn.Module, last: nn.Module) -> Tensor:
        return last(steps(x.unflatten(1, (STEPS, -1)))[0][:, -1])

    return lambda inputs, classes: Formula(
        formula, cell(inputs // STEPS, WIDTH, batch_first=True), nn.Linear(WIDTH, classes)
    )


FOR_TABLES = {
    "Gated": gated,
    "Cross": cross,
    "Mixture": mixture,
    "Periodic": periodic,
    "TabM": tabm,
    "FT-Transformer": ft_transformer,
}
FOR_SEQUENCES = {"Convolution": convolution, "LSTM": recurrent(nn.LSTM), "GRU": recurrent(nn.GRU)}
