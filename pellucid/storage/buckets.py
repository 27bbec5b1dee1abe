"""Places for large things: a folder, or object storage."""

import errno
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol
from urllib.parse import unquote, urlsplit

from pellucid.schemas.errors import StorageFullError, UnavailableError

if TYPE_CHECKING:
    from obstore.store import ObjectStore

_PIECE_BYTES = 16 << 20
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Bucket(Protocol):
    """Named bytes. Any method may raise `UnavailableError`."""

    def put(self, name: str, data: bytes) -> None:
        """Once this returns, the bytes survive a power cut."""

    def stream(self, name: str) -> Iterator[bytes]:
        """Raises `FileNotFoundError` if there is no such thing."""

    def delete(self, names: Sequence[str]) -> None:
        """What is not there is passed over."""

    def names(self, folder: str, *, deep: bool = True) -> list[str]:
        """Of the files in a folder and, if `deep`, in its folders."""

    def room(self) -> float:
        """How many more bytes fit."""


def bucket_at(url: str) -> Bucket:
    """Making one connects to nothing, so it can be made before a fork."""
    parts = urlsplit(url)
    return Folder(Path(unquote(parts.path))) if parts.scheme == "file" else ObjectStorage(url)


class Folder:
    """obstore has a local store too, but it never syncs what it writes."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, name: str, data: bytes) -> None:
        with self._translated():
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            with (self._root / name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file)
            folder = os.open(self._root, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def stream(self, name: str) -> Iterator[bytes]:
        with self._translated():
            path = Path(os.path.realpath(self._root / name))
            if not (path.is_relative_to(self._root.resolve()) and path.is_file()):
                raise FileNotFoundError(name)
            with path.open("rb") as file:
                yield from iter(partial(file.read, _PIECE_BYTES), b"")

    def delete(self, names: Sequence[str]) -> None:
        with self._translated():
            for name in names:
                (self._root / name).unlink(missing_ok=True)

    def names(self, folder: str, *, deep: bool = True) -> list[str]:
        files = filter(Path.is_file, (self._root / folder).glob("**/*" if deep else "*"))
        return sorted(file.relative_to(self._root).as_posix() for file in files)

    def room(self) -> float:
        return shutil.disk_usage(self._root).free if self._root.exists() else math.inf

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except OSError as error:
            if error.errno in _NO_ROOM:
                raise StorageFullError(
                    "The disk is full. Delete models, data sets or jobs, or free some space."
                ) from error
            raise UnavailableError(f"A folder cannot be used ({error.strerror}).") from error


class ObjectStorage:
    """S3, Google Cloud Storage or Azure, with the credentials that their usual variables give."""

    def __init__(self, url: str) -> None:
        self._url = url

    def put(self, name: str, data: bytes) -> None:
        try:
            with self._connected() as store:
                store.put(name, data, use_multipart=False)
        except FileNotFoundError as error:
            raise UnavailableError("Object storage has no such bucket.") from error

    def stream(self, name: str) -> Iterator[bytes]:
        with self._connected() as store:
            yield from map(bytes, store.get(name).stream(_PIECE_BYTES))

    def delete(self, names: Sequence[str]) -> None:
        with self._connected() as store:
            for name in names:
                with suppress(FileNotFoundError):
                    store.delete(name)

    def names(self, folder: str, *, deep: bool = True) -> list[str]:
        with self._connected() as store:
            inside = folder or None
            pages = store.list(inside) if deep else [store.list_with_delimiter(inside)["objects"]]
            return sorted(found["path"] for page in pages for found in page)

    def room(self) -> float:
        return math.inf

    @cached_property
    def _store(self) -> "ObjectStore":
        from obstore.store import from_url

        return from_url(
            self._url,
            client_options={
                "allow_http": True,  # only if the endpoint says so
                "connect_timeout": "2s",
                "read_timeout": "20s",
                "timeout": "1h",
            },
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
        )

    @contextmanager
    def _connected(self) -> Iterator["ObjectStore"]:
        from obstore.exceptions import BaseError

        try:
            yield self._store
        except BaseError as error:  # its text has addresses and signatures
            raise UnavailableError(
                f"Object storage is not available ({type(error).__name__}). Try again shortly."
            ) from error
