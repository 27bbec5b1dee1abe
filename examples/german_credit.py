"""The FCP paper's case study."""

from collections import defaultdict
from pathlib import Path

import numpy as np

import sources
import study
from pellucid import Client
from pellucid.client import Dataset, Model
from training import train_chain


def main(client: Client, data: Path | None, seeds: range, folder: Path) -> None:
    """Age and gender in N-2N-N-2 networks on German Credit, with four activations."""
    table, _ = sources.german_credit(data)
    table.to_csv(folder / "german.csv", index=False)
    everyone, width = client.upload_dataset(table), len(table.columns) - 1
    ages, genders = defaultdict(list), defaultdict(list)
    for activation in ("ELU", "Leaky ReLU", "Sigmoid", "Tanh"):
        for seed in seeds:
            path = folder / f"german-{activation.lower().replace(' ', '-')}-{seed}.onnx"
            trained = train_chain(table, [2 * width, width], activation, seed, path)
            model = client.upload_model(path, trained.metadata)
            age = _audit(client, model, everyone, protected=["age"], cuts=[25])
            gender = _audit(
                client, model, client.upload_dataset(trained.test), protected=["gender"]
            )
            ages[activation].append({"accuracy": trained.accuracy, **_age_figures(age)})
            genders[activation].append(_gender_figures(gender))
    study.print_table("Age", ages)
    study.print_table("Gender", genders)


def _audit(client: Client, model: Model, dataset: Dataset, **options: object) -> dict:
    result = client.fairness(model, dataset, favourable="good", **options)
    return result.protected[0].model_dump()


def _age_figures(audit: dict) -> dict:
    r = {entry["label"]: entry["r"] for entry in audit["correlations"]}
    young = audit["groups"][0]
    return {
        "r, good credit": r["good"],
        "r, bad credit": r["bad"],
        "impact ratio, under 25": young["gaps"]["impact_ratio"]["value"],
    }


def _gender_figures(audit: dict) -> dict:
    women = audit["groups"][0]
    return {
        "kappa, decided rows": audit["agreement"]["kappa"],
        "kappa, undecided as bad": _kappa_with_undecided_as_bad(audit),
        "impact ratio, women": women["gaps"]["impact_ratio"]["value"],
        "share that flips": audit["flips"]["share"]["value"],
    }


def _kappa_with_undecided_as_bad(audit: dict) -> float:
    """What a plain argmax gives: women are coded 0, so their compositions tie and "bad" wins."""
    women, men = audit["groups"]
    rows = women["rows"] + men["rows"]
    by_network = np.add(women["decisions"], men["decisions"])
    by_composition = np.add([women["undecided"], 0], men["composition_decisions"])
    agreed = (audit["agreement"]["agreed"] + women["decisions"][0]) / rows
    by_chance = by_network @ by_composition / rows**2
    return (agreed - by_chance) / (1 - by_chance)


if __name__ == "__main__":
    study.run(main, "the UCI file german.data; by default, a download from OpenML")
