"""The files that a command reads."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import click
from pydantic import ValidationError

from pellucid.errors import ModelError
from pellucid.metadata import Metadata
from pellucid.records import explain_invalid

if TYPE_CHECKING:
    from pellucid.columns import Rows
    from pellucid.network import Network

_FILE = click.Path(path_type=Path, readable=False, allow_dash=True)

MODEL = click.Argument(["model"], type=_FILE)
DATA = click.Argument(["data"], type=_FILE)
METADATA = click.Option(
    ["--metadata"],
    type=_FILE,
    metavar="FILE",
    help="JSON that names the model's features, classes and groups.",
)
DATA_HELP = (
    "MODEL is an ONNX file, with any external weights beside it. DATA is a CSV, TSV, Parquet, "
    "JSON, JSON Lines or .npy file, or - for standard input."
)


@dataclass(frozen=True)
class Model:
    network: "Network"
    files: list[Path]
    """Everything that it was read from, which no output may replace."""


def load_model(path: Path, metadata: Path | None) -> Model:
    from pellucid.reader import read_files, read_network

    names = _read_metadata(metadata) if metadata else None
    model, sidecars = read_files(path)
    files = [path, *(path.parent / name for name in sidecars), *([metadata] if metadata else [])]
    return Model(read_network(model, sidecars, names), files)


def load_rows(network: "Network", path: Path) -> "Rows":
    _keep_pandas_out()
    from pellucid.tables import bind, read_table

    return bind(network, read_table(sys.stdin.buffer.read() if str(path) == "-" else path))


def _read_metadata(path: Path) -> Metadata:
    try:
        return Metadata.model_validate_json(path.read_text("utf-8-sig", errors="surrogateescape"))
    except OSError as error:
        raise ModelError(f"Cannot read '{path}': {error.strerror}.") from None
    except ValidationError as error:
        raise ModelError(f"In '{path}': {explain_invalid(error)}") from None


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _keep_pandas_out() -> None:
    """PyArrow imports pandas, which is slow, if it finds it on first use. It never looks again."""
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)
