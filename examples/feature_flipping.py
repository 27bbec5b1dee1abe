"""The FCP paper's benchmark."""

from collections import defaultdict
from pathlib import Path

import sources
import study
from pellucid import Client
from training import train_chain

RANKINGS = ["fcp", "cvt", "lrp", "shapley", "random_forest", "random"]


def main(client: Client, data: Path | None, seeds: range, folder: Path) -> None:
    """Feature flipping on six data sets. The service needs its `compare` extra."""
    by_set, by_activation = defaultdict(list), defaultdict(list)
    for name in sources.BENCHMARKS:
        table = sources.benchmark(name, data)
        width = len(table.columns) - 1
        for activation in ("ReLU", "Sigmoid", "Tanh"):
            for seed in seeds:
                path = folder / f"{name}-{activation.lower()}-{seed}.onnx"
                trained = train_chain(table, [2 * width, width], activation, seed, path)
                result = client.faithfulness(
                    client.upload_model(path, trained.metadata),
                    client.upload_dataset(trained.test),
                    label="class",
                    rankings=RANKINGS,
                    seed=seed,
                )
                if result.sole_decision is not None:
                    print(f"{path.stem} gives every row one class, so it has no curves.")
                    continue
                figures = {"intact kappa": result.rankings[0].curve[0], **study.areas(result)}
                by_set[name].append(figures)
                by_activation[activation].append(figures)
    study.print_table("Area", by_set)
    _print_record(by_set | by_activation | {"all": [f for one in by_set.values() for f in one]})


def _print_record(runs: dict[str, list[dict[str, float]]]) -> None:
    """In how many networks FCP's area is below, equal to and above each other ranking's."""
    others = RANKINGS[1:]
    print(f"\n| FCP's wins-ties-losses | {' | '.join(others)} |\n|{'---|' * len(RANKINGS)}")
    for name, figures in runs.items():
        cells = []
        for other in others:
            wins = sum(one["fcp"] < one[other] - 1e-9 for one in figures)
            losses = sum(one["fcp"] > one[other] + 1e-9 for one in figures)
            cells.append(f"{wins}-{len(figures) - wins - losses}-{losses}")
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    study.run(main, "a folder with the six CSV files; by default, downloads from OpenML", seeds=3)
