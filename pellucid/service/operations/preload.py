"""Storing the models and data sets that the settings name, at start-up."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

from pellucid.errors import LimitError, ModelError, OptionError, PellucidError
from pellucid.model.metadata import Metadata
from pellucid.reader import read_files
from pellucid.schemas.parsing import parse_json
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from pellucid.service.operations.locations import local_path, mirror
from pellucid.service.operations.model_folders import ModelFiles, files_in, models_in, plain_name
from pellucid.service.operations.uploads import TableFile
from pellucid.telemetry.logs import log

T = TypeVar("T")


def preload(core: Core) -> None:
    settings = core.settings
    for source in [*settings.preload_models, *settings.preload_datasets]:
        if isinstance(source, str):
            mirror(source)
    refusals, models = [], models_to_preload(settings)
    for found, metadata in models:
        try:
            _add_model(core, found, metadata)
        except OptionError as error:
            # An older version under its name must not go on answering for it.
            stale = core.store.models.page(1, 0, metadata.name)[1]
            unreadable = isinstance(error.__cause__, ModelError | LimitError)
            if stale or not (found.in_repository and unreadable):
                raise
            refusals.append(error)
            log("model skipped", logging.WARNING, name=metadata.name, why=str(error))
    if refusals and len(refusals) == len(models):
        raise refusals[0]
    for name, path in _datasets_to_preload(settings).items():
        with _blaming(path), path.open("rb") as stream:
            dataset, _ = core.uploads.add_dataset(
                TableFile(stream, path.name), name=name, keep=True
            )
        log("data set preloaded", name=dataset.name, dataset_id=dataset.id)


def models_to_preload(settings: Settings) -> list[tuple[ModelFiles, Metadata]]:
    by_name: dict[str, tuple[ModelFiles, Metadata]] = {}
    for found in _each(settings.preload_models, models_in):
        metadata = Metadata()
        if file := found.companions.get("metadata"):
            with _blaming(file):
                metadata = parse_json(file.read_bytes(), settings, Metadata, "The metadata")
        if (name := metadata.name or found.name) in by_name:
            raise _clash(name, by_name[name][0].file, found.file)
        by_name[name] = found, Metadata.of(**{**dict(metadata), "name": name})
    return list(by_name.values())


def _datasets_to_preload(settings: Settings) -> dict[str, Path]:
    by_name: dict[str, Path] = {}
    for path in _each(settings.preload_datasets, partial(files_in, pattern="*")):
        if by_name.setdefault(name := plain_name(path.stem), path) != path:
            raise _clash(name, by_name[name], path)
    return by_name


def _clash(name: str, first: Path, second: Path) -> OptionError:
    return OptionError(f"{first} and {second} would both be named '{name}'.")


def _add_model(core: Core, found: ModelFiles, metadata: Metadata) -> None:
    first, typical = map(found.companions.get, ("preprocessor", "reference"))
    with _blaming(found.file), ExitStack() as stack:
        model, _ = core.uploads.add_model(
            *read_files(found.file),
            metadata,
            preprocessor=first.read_bytes() if first else None,
            reference=TableFile(stack.enter_context(typical.open("rb")), typical.name)
            if typical
            else None,
            file_name=found.file.name,
        )
    log("model preloaded", name=model.name, model_id=model.id)


def _each(sources: list[str | Path], find: Callable[[Path], Iterable[T]]) -> Iterator[T]:
    for path in (local_path(source).absolute() for source in sources):
        if not (found := list(find(path))):
            raise OptionError(f"There is nothing to preload at {path}.")
        yield from found


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (PellucidError, OSError) as error:
        raise OptionError(f"Cannot preload {path}: {error}") from error
