"""Bytes of any size, stored in chunks so that no one write holds up the others.

A blob starts as a draft. The transaction that stores its owner adopts it; otherwise it is deleted,
by its writer or, after a crash, by `sweep`. So nothing is ever left half-stored.
"""

import io
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, BinaryIO

from pellucid.schemas.errors import NotFoundError, StorageFullError, UnavailableError
from pellucid.schemas.stored import Blob, Draft
from pellucid.storage.backend import Backend, Transaction

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

CHUNK_BYTES = 1 << 20
_DRAFTS = "drafts"


def _chunk_key(blob: Blob, number: int) -> str:
    return f"blob:{blob.blob_id}:{number}"


def _draft_key(blob: Blob) -> str:
    return f"draft:{blob.blob_id}"


def adopt(transaction: Transaction, blob: Blob) -> None:
    """Keep a draft, as part of the record that this transaction stores."""
    if transaction.get(Draft, _draft_key(blob)) is None:
        raise UnavailableError("Storage lost data while it was being written. Try again.")
    transaction.delete(_draft_key(blob))
    transaction.index(_DRAFTS, _draft_key(blob), None)


def delete(transaction: Transaction, blob: Blob) -> None:
    for number in range(blob.chunks):
        transaction.delete(_chunk_key(blob, number))


def _discard(key: str, transaction: Transaction) -> None:
    if draft := transaction.get(Draft, key):
        delete(transaction, draft.blob)
        transaction.delete(key)
        transaction.index(_DRAFTS, key, None)


class _ChunkWriter(io.RawIOBase):
    def __init__(self, backend: Backend, blob: Blob, lifetime: float) -> None:
        self._backend, self._blob, self._lifetime = backend, blob, lifetime

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._blob.size

    def write(self, data: "ReadableBuffer") -> int:
        blob, chunk = self._blob, bytes(memoryview(data)[:CHUNK_BYTES])
        grown = Blob(blob_id=blob.blob_id, size=blob.size + len(chunk), chunks=blob.chunks + 1)

        def append(transaction: Transaction) -> None:
            transaction.grows = True
            if blob.chunks:  # fails if the earlier chunks are gone
                adopt(transaction, blob)
            transaction.put(_chunk_key(blob, blob.chunks), chunk)
            transaction.put(_draft_key(blob), Draft(blob=grown))
            transaction.index(_DRAFTS, _draft_key(blob), transaction.now + self._lifetime)

        self._backend.transact(append)
        blob.size, blob.chunks = grown.size, grown.chunks
        return len(chunk)


class Drafts:
    """Writes the blobs of one record."""

    def __init__(self, backend: Backend, lifetime: float) -> None:
        self._backend, self._lifetime = backend, lifetime
        self.blobs: list[Blob] = []

    def write(self, data: bytes) -> Blob:
        blob, writer = self._start()
        view = memoryview(data)
        for start in range(0, len(data) or 1, CHUNK_BYTES):
            writer.write(view[start:])
        return blob

    def open(self) -> tuple[Blob, BinaryIO]:
        """A blob, and the file to write it through. It is whole once the file is closed."""
        blob, writer = self._start()
        return blob, io.BufferedWriter(writer, CHUNK_BYTES)

    def _start(self) -> tuple[Blob, _ChunkWriter]:
        self.blobs.append(blob := Blob(blob_id=secrets.token_hex(12)))
        return blob, _ChunkWriter(self._backend, blob, self._lifetime)


class Blobs:
    """Reads and writes blobs. A draft whose writer died is kept for `draft_seconds`."""

    def __init__(self, backend: Backend, draft_seconds: float = 3600) -> None:
        self._backend, self._draft_seconds = backend, draft_seconds

    @contextmanager
    def drafting(self) -> Iterator[Drafts]:
        """Write blobs, and at the end delete those that were not adopted."""
        drafts = Drafts(self._backend, self._draft_seconds)
        try:
            yield drafts
        except UnavailableError:
            drafts.blobs.clear()  # left to `sweep`, so that the caller does not wait twice
            raise
        finally:
            with suppress(UnavailableError, StorageFullError):
                for blob in drafts.blobs:
                    self._backend.transact(partial(_discard, _draft_key(blob)))

    def stream(self, blob: Blob) -> Iterator[bytes]:
        for number in range(blob.chunks):
            [chunk] = self._backend.read([_chunk_key(blob, number)])
            if chunk is None:
                raise NotFoundError("What this request needs has just been deleted.")
            yield chunk

    def read(self, blob: Blob) -> bytes:
        whole = io.BytesIO()
        whole.writelines(self.stream(blob))
        return whole.getvalue()

    def sweep(self, now: float) -> None:
        """Delete the drafts that were abandoned."""
        for key in self._backend.members(_DRAFTS, 100, until=now):
            self._backend.transact(partial(_discard, key))
