"""The files that a command reads."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from hashlib import file_digest
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click
from pydantic import ValidationError

from pellucid.errors import ModelError
from pellucid.model.metadata import Metadata
from pellucid.structs import explain_invalid

if TYPE_CHECKING:
    from io import BufferedReader

    from pellucid.model.columns import Rows
    from pellucid.model.network import Network

_FILE = click.Path(path_type=Path, readable=False, allow_dash=True)

MODEL = click.Argument(["model"], type=_FILE)
DATA = click.Argument(["data"], type=_FILE)
METADATA = click.Option(
    ["--metadata"],
    type=_FILE,
    metavar="FILE",
    help="JSON that names the model's features, classes and groups.",
)
PREPROCESSOR = click.Option(
    ["--preprocessor"],
    type=_FILE,
    metavar="FILE",
    help="An ONNX file that turns raw columns into the model's inputs.",
)
FILES = (MODEL, DATA, METADATA, PREPROCESSOR)
"""What every command that reads a model and its data takes first."""
DATA_HELP = (
    "MODEL is an ONNX file, with any external weights beside it. DATA is a CSV, TSV, Excel, "
    "Parquet, JSON, JSON Lines or .npy file, a folder of Parquet parts, or - for standard input."
)


@dataclass(frozen=True)
class Model:
    network: "Network"
    files: list[Path]
    """Everything that it was read from, which no output may replace."""
    contents: dict[str, bytes]
    """The ONNX file, its external weights and its preprocessor, by name."""


@dataclass(frozen=True)
class Data:
    rows: "Rows"
    name: str
    sha256: str
    """Of the bytes that were read; empty unless it was asked for."""


def load_model(path: Path, metadata: Path | None, preprocessor: Path | None = None) -> Model:
    from pellucid.reader import read_files, read_network
    from pellucid.reader.files import read_file

    names = _read_metadata(metadata) if metadata else None
    model, sidecars = read_files(path)
    files = [
        path,
        *(path.parent / name for name in sidecars),
        *filter(None, [metadata, preprocessor]),
    ]
    contents, before = {path.name: model, **sidecars}, None
    if preprocessor:
        before = contents[f"{preprocessor.name} (preprocessor)"] = read_file(preprocessor)
    return Model(read_network(model, sidecars, names, preprocessor=before), files, contents)


def load_data(
    network: "Network",
    path: Path,
    *,
    hashed: bool,
    aside: Sequence[str] = (),
    lenient: bool = False,
) -> Data:
    _keep_pandas_out()
    from pellucid.tables import bind
    from pellucid.tables.read import read_table, sha256_of
    from pellucid.tables.read.sources import copied, opened

    name = "standard input" if str(path) == "-" else path.name
    if path.is_dir() and str(path) != "-":
        table, digest = read_table(path), sha256_of(path) if hashed else ""
    else:
        source = nullcontext(sys.stdin.buffer) if str(path) == "-" else opened(path)
        with source as given, nullcontext(given) if path.is_file() else copied(given) as file:
            digest = (
                file_digest(cast("BufferedReader", file), "sha256").hexdigest() if hashed else ""
            )
            table = read_table(file, name=name)
    return Data(bind(network, table, aside=aside, lenient=lenient), name, digest)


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
