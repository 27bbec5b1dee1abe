"""What every study has: its command line, and tables of medians over seeds."""

import argparse
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from pellucid import Client
from pellucid.methods.faithfulness import FaithfulnessResult

Study = Callable[[Client, Path | None, range, Path], None]
"""Takes the service, the data's path, the seeds and a folder for its models."""


def run(study: Study, data_help: str, seeds: int = 5) -> None:
    parser = argparse.ArgumentParser(description=study.__doc__)
    parser.add_argument("url", help="of a running service, such as http://127.0.0.1:8000")
    parser.add_argument("--data", type=Path, help=data_help)
    parser.add_argument("--seeds", type=int, default=seeds, help="how many, counted from 0")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the models")
    asked = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = asked.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        study(Client(asked.url), asked.data, range(asked.seeds), folder)


def summary(values: Iterable[float | None]) -> str:
    """The median and the range, and how many values were undefined."""
    values = list(values)
    if not (known := [value for value in values if value is not None]):
        return "undefined"
    lacking = f", {len(values) - len(known)} undefined" if len(known) < len(values) else ""
    return f"{median(known):.2f} ({min(known):.2f} to {max(known):.2f}{lacking})"


def print_table(title: str, runs: Mapping[str, Sequence[Mapping[str, float | None]]]) -> None:
    """Markdown: a line for each key of `runs`, and a column for each figure of its runs."""
    columns = list(next(iter(runs.values()))[0])
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (1 + len(columns))}")
    for name, figures in runs.items():
        cells = [summary(one[column] for one in figures) for column in columns]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def areas(result: FaithfulnessResult) -> dict[str, float]:
    """Those under the curves of a faithfulness result."""
    return {ranking.method: ranking.area for ranking in result.rankings}
