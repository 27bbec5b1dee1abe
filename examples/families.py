"""Pellucid's rules for gates, attention, convolution and recurrence, put to the test."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import nn

import sources
import study
from architectures import FOR_SEQUENCES, FOR_TABLES
from pellucid import Client
from training import Rescale, Trained, fit_and_export, split, tensor

EPOCHS = 30


def main(client: Client, data: Path | None, seeds: range, folder: Path) -> None:
    """Feature flipping for a trained network of each family."""
    runs = defaultdict(list)
    for family, seed, trained in train_all(data, seeds, folder):
        model = client.upload_model(trained.path, trained.metadata)
        result = client.faithfulness(model, client.upload_dataset(trained.test), seed=seed)
        same = result.shapley.same_top_feature
        runs[family].append({"accuracy": trained.accuracy, **study.areas(result), "same top": same})
    study.print_table("Area", runs)


def train_all(data: Path | None, seeds: range, folder: Path) -> Iterator[tuple[str, int, Trained]]:
    tables = (sources.benchmark("segment", data), FOR_TABLES), (sources.digits(), FOR_SEQUENCES)
    for seed in seeds:
        for table, families in tables:
            for family, build in families.items():
                train, test = split(table, seed)
                features = list(table.columns.drop("class"))
                spread, mean = torch.std_mean(tensor(train[features]), dim=0)
                body = build(len(features), table["class"].nunique())
                model, path = (
                    nn.Sequential(Rescale(mean, spread), body),
                    folder / f"{family}-{seed}.onnx",
                )
                test.to_csv(path.with_suffix(".csv"), index=False)
                inputs = [(features, torch.float32)]
                yield family, seed, fit_and_export(model, inputs, train, test, path, EPOCHS)


if __name__ == "__main__":
    study.run(main, "a folder with segment.csv; by default, a download from OpenML", seeds=3)
