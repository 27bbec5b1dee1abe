"""Files that are named by a URL: those that callers register, and those that are preloaded."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO, cast
from urllib.parse import unquote

from pellucid.errors import OptionError
from pellucid.phrases import show
from pellucid.reader import used_sidecars
from pellucid.schemas.errors import ForbiddenError, NotFoundError
from pellucid.schemas.requests import DatasetLocation, ModelLocation
from pellucid.schemas.settings import Settings, variable
from pellucid.schemas.stored import StoredDataset, StoredModel
from pellucid.service.operations.model_folders import companions
from pellucid.service.operations.resources import (
    needs_disk,
    needs_memory_for_model,
    needs_memory_for_table,
)
from pellucid.service.operations.uploads import TableFile, Uploads
from pellucid.storage.buckets import Bucket, bucket_at

_UNPLAIN = re.compile(r"(^|/)\.{0,2}(/|$)|[\\\x00-\x1f\x7f]")
"""What could make a name mean something other than it says."""


class Locations:
    """Registering copies a file, so that what was explained cannot change afterwards."""

    def __init__(self, uploads: Uploads, settings: Settings) -> None:
        self._uploads, self._settings = uploads, settings

    def add_dataset(self, asked: DatasetLocation, by: str | None) -> tuple[StoredDataset, bool]:
        with self._table(asked.location, "max_dataset_bytes") as file:
            return self._uploads.add_dataset(file, name=asked.name, by=by)

    def add_model(self, asked: ModelLocation, by: str | None) -> tuple[StoredModel, bool]:
        """External data is found beside the model."""
        model, limit = self._read(asked.location, 0), "max_model_bytes"
        sidecars, size = dict[str, bytes](), len(model)
        folder, _, file_name = asked.location.rpartition("/")
        for name in used_sidecars(model, _beside(*self._allowed(asked.location))):
            sidecars[name] = self._read(f"{folder}/{name}", size)
            size += len(sidecars[name])
        with ExitStack() as stack:
            reference = asked.reference and stack.enter_context(self._table(asked.reference, limit))
            return self._uploads.add_model(
                model,
                sidecars,
                asked.metadata,
                preprocessor=self._read(asked.preprocessor, size) if asked.preprocessor else None,
                reference=reference or None,
                file_name=file_name,
                by=by,
            )

    def _read(self, location: str, size: int) -> bytes:
        pieces = []
        for piece in self._stream(location, "max_model_bytes", size):
            needs_memory_for_model(len(piece))
            pieces.append(piece)
        return b"".join(pieces)

    @contextmanager
    def _table(self, location: str, limit: str) -> Iterator[TableFile]:
        with tempfile.TemporaryFile() as file:
            for piece in self._stream(location, limit):
                needs_disk(file.write(piece))
            needs_memory_for_table(file.tell())
            file.seek(0)
            yield TableFile(cast(BinaryIO, file), location)

    def _stream(self, location: str, limit: str, size: int = 0) -> Iterator[bytes]:
        bucket, name = self._allowed(location)
        try:
            for piece in bucket.stream(name):
                if (size := size + len(piece)) > getattr(self._settings, limit):
                    raise self._settings.refusal(limit, f"{show(location)} has too many bytes")
                yield piece
        except FileNotFoundError:
            message = f"There is no file at {show(location)}."
            raise NotFoundError(message, code="location_not_found") from None

    def _allowed(self, location: str) -> tuple[Bucket, str]:
        """The service's own storage is never allowed, for it has every team's files."""
        settings = self._settings
        own = filter(None, [settings.blob_url, settings.data_dir.resolve().as_uri()])
        if not any(_under(unquote(prefix), unquote(location)) for prefix in own):
            for prefix in settings.allowed_locations:
                if (name := _under(prefix, location)) and not _UNPLAIN.search(name):
                    return bucket_at(prefix), name
        raise ForbiddenError(
            f"{show(location)} is not under a prefix that this service may read "
            f"({variable('allowed_locations')}). Upload the file instead.",
            code="location_not_allowed",
        )


def local_path(source: str | Path) -> Path:
    """A path as it is, or where `mirror` puts what is at a URL."""
    if isinstance(source, Path):
        return source
    return _mirror_root(source) / _split(source)[1]


def mirror(location: str) -> None:
    """Copy a file or a folder. A model brings its external data and its companions."""
    root, name = _split(location)
    bucket, copy = bucket_at(root), _mirror_root(location)

    def fetch(name: str) -> Path:
        if _UNPLAIN.search(name):
            raise OptionError(f"Cannot preload {location}: it has a file called {show(name)}.")
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        with (copy / name).open("wb") as file:
            file.writelines(bucket.stream(name))
        return copy / name

    if not [fetch(each) for each in bucket.names(name)]:
        beside = _beside(bucket, name)
        if Path(name).name not in beside:
            raise OptionError(f"There is nothing to preload at {location}.")
        if (file := fetch(name)).suffix == ".onnx":
            wanted = set(companions(file.stem, beside).values())
            for other in wanted | used_sidecars(file.read_bytes(), beside).keys():
                fetch(Path(name).with_name(other).as_posix())


def _mirror_root(location: str) -> Path:
    """In the service's scratch folder, which goes when it stops."""
    return Path(tempfile.gettempdir()) / sha256(location.encode()).hexdigest()[:16]


def _split(location: str) -> tuple[str, str]:
    """The URL of a bucket, and a name in it."""
    scheme, _, path = location.partition("://")
    root, _, name = path.partition("/")
    return f"{scheme}://{root or '/'}", name.rstrip("/")


def _beside(bucket: Bucket, name: str) -> dict[str, bytes]:
    """The names of the files in the same folder, as sidecars with no content."""
    files = bucket.names(name.rpartition("/")[0], deep=False)
    return {file.rpartition("/")[2]: b"" for file in files}


def _under(prefix: str, location: str) -> str | None:
    start = prefix.removesuffix("/") + "/"
    return location.removeprefix(start) if location.startswith(start) else None
