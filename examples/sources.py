"""The studies' data, from a file or from OpenML. Each table has its label in "class"."""

from pathlib import Path

import pandas as pd
from sklearn.datasets import fetch_openml, load_digits, load_iris

BENCHMARKS = {
    "bank": ("bank-marketing", 2),
    "breast-cancer-wisc-prog": ("wisconsin", 2),
    "cardiotocography-3": ("cardiotocography", 2),
    "pima": ("diabetes", 1),
    "segment": ("segment", 1),
    "vehicle": ("vehicle", 1),
}
"""Each file's name, with the name and version of the nearest data set on OpenML."""

GERMAN_COLUMNS = [
    *("checking", "months", "history", "purpose", "amount", "savings", "employment"),
    *("instalment_rate", "gender", "debtors", "residence", "property", "age", "other_plans"),
    *("housing", "credits", "job", "dependants", "telephone", "foreign", "class"),
]


def iris(path: Path | None) -> pd.DataFrame:
    """Fisher's Iris, which comes with scikit-learn."""
    if path:
        return pd.read_csv(path)
    bunch = load_iris(as_frame=True)
    table = bunch.data.rename(columns=lambda name: name.removesuffix(" (cm)"))
    return table.assign(**{"class": bunch.target_names[bunch.target]})


def digits() -> pd.DataFrame:
    """Alpaydin and Kaynak's handwritten digits, which come with scikit-learn: 8 lines of 8."""
    return load_digits(as_frame=True).frame.rename(columns={"target": "class"})


def benchmark(name: str, folder: Path | None) -> pd.DataFrame:
    table = pd.read_csv(folder / f"{name}.csv") if folder else _download(*BENCHMARKS[name])
    return _coded(table)


def german_credit(path: Path | None) -> tuple[pd.DataFrame, list[str]]:
    """Hans Hofmann's Statlog German Credit data, and the names of its nominal columns.

    Those are numbered from 0. Marital status is dropped from gender, which is 0 for women.
    """
    if path:
        has_header = not path.read_text().startswith("A1")
        table = pd.read_csv(path, sep=r"\s+", names=GERMAN_COLUMNS, skiprows=int(has_header))
    else:
        table = _download("credit-g", 1).set_axis(GERMAN_COLUMNS, axis=1)
    women = table["gender"].astype(str).str.match("A92|A95|female")
    table["gender"] = women.map({True: "female", False: "male"})
    table["class"] = table["class"].isin([1, "good"]).map({True: "good", False: "bad"})
    return _coded(table), _nominal(table)


def _download(name: str, version: int) -> pd.DataFrame:
    bunch = fetch_openml(name, version=version, as_frame=True)
    return bunch.data.assign(**{"class": bunch.target.astype(str)})


def _nominal(table: pd.DataFrame) -> list[str]:
    return list(table.drop(columns="class").select_dtypes(exclude="number"))


def _coded(table: pd.DataFrame) -> pd.DataFrame:
    codes = {name: pd.factorize(table[name].astype(str), sort=True)[0] for name in _nominal(table)}
    return table.assign(**codes)
