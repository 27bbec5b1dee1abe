"""Storing the models and data sets that the settings name, at start-up."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pellucid.errors import OptionError, PellucidError
from pellucid.model.metadata import Metadata
from pellucid.reader import read_files
from pellucid.schemas.parsing import parse_json
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from pellucid.service.operations.locations import local_path, mirror
from pellucid.service.operations.uploads import TableFile
from pellucid.telemetry.logs import log


def preload(core: Core) -> None:
    settings = core.settings
    for source in [*settings.preload_models, *settings.preload_datasets]:
        if isinstance(source, str):
            mirror(source)
    for path, metadata in models_to_preload(settings):
        with _blaming(path):
            model, _ = core.uploads.add_model(*read_files(path), metadata, file_name=path.name)
        log("model preloaded", name=model.name, model_id=model.id)
    for path in _files(settings.preload_datasets, "*"):
        with _blaming(path), path.open("rb") as stream:
            file = TableFile(stream, path.name)
            dataset, _ = core.uploads.add_dataset(file, name=_name(path.stem), keep=True)
        log("data set preloaded", name=dataset.name, dataset_id=dataset.id)


def models_to_preload(settings: Settings) -> list[tuple[Path, Metadata]]:
    """Each model's file and metadata. `NAME/model.onnx` and `NAME/1/model.onnx` are named NAME."""
    found: dict[str, tuple[Path, Metadata]] = {}
    for path in _files(settings.preload_models, "*.onnx"):
        metadata = Metadata()
        for beside in (path.with_name("metadata.json"), path.with_suffix(".json")):
            if beside.is_file():
                with _blaming(beside):
                    metadata = parse_json(beside.read_bytes(), settings, Metadata, "The metadata")
        folder = path.parent.parent if path.parent.name.isdecimal() else path.parent  # Triton's
        name = metadata.name or _name(folder.name if path.stem == "model" else path.stem)
        if name in found:
            raise OptionError(f"{found[name][0]} and {path} would both be named '{name}'.")
        found[name] = path, Metadata.of(**{**dict(metadata), "name": name})
    return list(found.values())


def _files(sources: list[str | Path], pattern: str) -> Iterator[Path]:
    """Hidden files are passed over: a Kubernetes volume keeps a hidden copy of everything."""
    for path in (local_path(source).absolute() for source in sources):
        inside = [
            file
            for file in sorted(path.rglob(pattern))
            if file.is_file() and not any(part[0] == "." for part in file.relative_to(path).parts)
        ]
        if not (files := [path] if path.is_file() else inside):
            raise OptionError(f"There is nothing to preload at {path}.")
        yield from files


def _name(stem: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]+", "-", stem).strip("._-")[:128] or "unnamed"


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (PellucidError, OSError) as error:
        raise OptionError(f"Cannot preload {path}: {error}") from error
