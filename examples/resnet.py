"""A network of today's kind, which neither paper covers, through every job."""

from collections import defaultdict
from pathlib import Path

import pandas as pd
import torch
from torch import nn

import sources
import study
from pellucid import Client
from pellucid.methods.cvt import CvtResult
from pellucid.methods.importance import ImportanceResult
from training import Rescale, Trained, fit_and_export, split, tensor

WIDTH, EMBEDDING, BLOCKS, DROPOUT, EPOCHS = 32, 4, 2, 0.25, 15


class ResNet(nn.Module):
    """Embeddings and standardised numbers, then residual blocks that begin with LayerNorm."""

    def __init__(self, numbers: torch.Tensor, categories: list[int]) -> None:
        super().__init__()
        self.scale = Rescale(numbers.mean(dim=0), numbers.std(dim=0))
        self.embeddings = nn.ModuleList(nn.Embedding(count, EMBEDDING) for count in categories)
        self.stem = nn.Linear(numbers.shape[1] + EMBEDDING * len(categories), WIDTH)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(WIDTH),
                nn.Linear(WIDTH, 2 * WIDTH),
                nn.ReLU(),
                nn.Dropout(DROPOUT),
                nn.Linear(2 * WIDTH, WIDTH),
            )
            for _ in range(BLOCKS)
        )
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.ReLU(), nn.Linear(WIDTH, 2))

    def forward(self, numbers: torch.Tensor, codes: torch.Tensor) -> torch.Tensor:
        embedded = [embedding(codes[:, i]) for i, embedding in enumerate(self.embeddings)]
        x = self.stem(torch.cat([self.scale(numbers), *embedded], dim=1))
        for block in self.blocks:
            x = x + block(x)
        return self.head(x)


def train(table: pd.DataFrame, nominal: list[str], seed: int, path: Path) -> Trained:
    training, test = split(table, seed)
    numeric = list(table.columns.drop([*nominal, "class"]))
    model = ResNet(tensor(training[numeric]), table[nominal].nunique().tolist())
    inputs = [(numeric, torch.float32), (nominal, torch.int64)]
    return fit_and_export(model, inputs, training, test, path, EPOCHS)


RANKINGS = ["fcp", "cvt", "lrp", "random"]


def main(client: Client, data: Path | None, seeds: range, folder: Path) -> None:
    """A ResNet with embeddings on German Credit: FCP, CVT and the three audits."""
    table, nominal = sources.german_credit(data)
    table.to_csv(folder / "german.csv", index=False)
    areas, findings = defaultdict(list), []
    for seed in seeds:
        trained = train(table, nominal, seed, folder / f"german-resnet-{seed}.onnx")
        model = client.upload_model(trained.path, trained.metadata)
        dataset = client.upload_dataset(trained.test)

        [explanation] = client.fcp(model, trained.test.head(1), top=3).explanations
        first = [feature.name for feature in explanation.top_features]
        by_cvt, by_fcp = _top(client.cvt(model, dataset)), _top(client.importance(model, dataset))
        print(f"Seed {seed}. One applicant: {first}. CVT: {by_cvt}. Importance: {by_fcp}.")

        audit = client.fairness(model, dataset, protected=["gender"], favourable="good")
        gender = audit.protected[0].model_dump()
        findings.append(
            {
                "accuracy": trained.accuracy,
                "impact ratio, women": gender["groups"][0]["gaps"]["impact_ratio"]["value"],
                "share that flips": gender["flips"]["share"]["value"],
                "kappa": gender["agreement"]["kappa"],
                "undecided rows": gender["agreement"]["undecided"],
            }
        )
        for label in ("class", None):
            result = client.faithfulness(model, dataset, label=label, seed=seed, rankings=RANKINGS)
            beaten = {"random orders that FCP beats": result.rankings[0].beats_random}
            areas[f"against {result.against}"].append(study.areas(result) | beaten)
    study.print_table("Gender", {"ResNet": findings})
    study.print_table("Area", areas)


def _top(result: CvtResult | ImportanceResult) -> list[str]:
    importance = pd.Series(result.group_importance, result.groups)
    return list(importance.nlargest(3).index)


if __name__ == "__main__":
    study.run(main, "the UCI file german.data; by default, a download from OpenML")
