"""Bytes of any size, in chunks that are written and deleted outside their owner's transaction.

A blob starts as a draft. The transaction that stores its owner adopts it, and the one that removes
its owner makes it a draft again. Drafts are deleted by their writer or, after a crash, by `sweep`.
So nothing is ever left half-stored or half-deleted.
"""

import io
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, BinaryIO

from pellucid.schemas.errors import NotFoundError, StorageFullError, UnavailableError
from pellucid.schemas.settings import Settings, variable
from pellucid.schemas.stored import Blob, Draft, Place
from pellucid.storage.backend import Backend, Transaction
from pellucid.storage.buckets import Bucket

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

SIZES = "blob-sizes"
_DRAFTS = "drafts"
_DRAFT_SECONDS = 3600
"""How long a draft is kept for a writer that has gone silent."""
_ROOMY_BYTES, _ROOMY_SECONDS = 16 << 30, 2
"""Adding up a team's blobs takes time, so this far from its quota it is not done for each."""
_RECORD_BYTES, _OBJECT_BYTES = 1 << 20, 16 << 20
"""The size of a chunk. No write of a record should hold up the others."""


def adopt(transaction: Transaction, blob: Blob) -> None:
    """Keep a draft, as part of the record that this transaction stores."""
    draft = transaction.get(Draft, _draft_key(blob))
    if draft is None or draft.blob != blob:
        raise UnavailableError("Storage lost data while it was being written. Try again.")
    _forget_draft(transaction, blob)


def release(transaction: Transaction, blob: Blob, at: float = 0) -> None:
    """Give up a blob, which is deleted by `purge` or, from the time `at`, by `sweep`."""
    transaction.put(_draft_key(blob), Draft(blob=blob))
    transaction.index(_DRAFTS, _draft_key(blob), at)


class Blobs:
    """One team's blobs. Their chunks are in the back end ("records") or in a bucket."""

    def __init__(self, backend: Backend, buckets: dict[Place, Bucket], settings: Settings) -> None:
        self._backend, self._buckets = backend, buckets
        self._quota = settings.max_team_bytes
        self._roomy_until = 0.0
        self._place: Place = next(iter(buckets), "records")

    @contextmanager
    def drafting(self) -> Iterator["Drafts"]:
        """Write blobs, and at the end delete those that were not adopted."""
        drafts = Drafts(self._append, self._place)
        try:
            yield drafts
        except UnavailableError:
            drafts.blobs.clear()  # left to `sweep`, so that the caller does not wait twice
            raise
        finally:
            self.purge(drafts.blobs)

    def stream(self, blob: Blob, first: int = 0, stop: int | None = None) -> Iterator[bytes]:
        """Its chunks, or a run of them."""
        for name in (_chunk_name(blob, number) for number in range(blob.chunks)[first:stop]):
            if blob.place == "records":
                [chunk] = self._backend.read([name])
            else:
                chunk = None
                with suppress(FileNotFoundError):
                    chunk = b"".join(self._bucket(blob).stream(name))
            if chunk is None:
                raise NotFoundError("What this request needs has been deleted from storage.")
            yield chunk

    def read(self, blob: Blob) -> bytes:
        whole = io.BytesIO()
        whole.writelines(self.stream(blob))
        return whole.getvalue()

    def room(self) -> float:
        """How many more bytes the team could store now."""
        return min(self._buckets.get(self._place, self._backend).room(), self._allowance())

    def purge(self, blobs: Iterable[Blob]) -> None:
        """Delete those that are drafts now. What storage does not allow is left to `sweep`."""
        with suppress(UnavailableError, StorageFullError):
            self._delete([_draft_key(blob) for blob in blobs])

    def sweep(self, now: float) -> None:
        """Delete the drafts that were released or abandoned."""
        self._delete(self._backend.members(_DRAFTS, 1000, until=now))

    def _delete(self, keys: list[str]) -> None:
        drafts = [Draft.model_validate_json(value) for value in self._backend.read(keys) if value]
        for blob in (draft.blob for draft in drafts):
            transaction = Transaction(self._backend)
            if blob.place == "records":
                for name in _chunk_names(blob):
                    transaction.delete(name)
            else:
                self._bucket(blob).delete(_chunk_names(blob))
            _forget_draft(transaction, blob)
            transaction.index(SIZES, blob.blob_id, None)
            self._backend.commit(transaction)

    def _append(self, blob: Blob, chunk: bytes) -> None:
        """The draft names a chunk before it exists, so that no crash can leave one unnamed."""
        if time.monotonic() > self._roomy_until and len(chunk) > self._allowance():
            raise StorageFullError(
                f"Your team's quota of {self._quota:,} bytes ({variable('max_team_bytes')}) "
                "has no room for this. Delete models, data sets or jobs.",
                code="quota_exceeded",
                setting=variable("max_team_bytes"),
            )
        grown = blob.model_copy(update={"size": blob.size + len(chunk), "chunks": blob.chunks + 1})
        name = _chunk_name(blob, blob.chunks)

        def note(transaction: Transaction) -> None:
            transaction.grows = True
            if blob.chunks:  # fails if the earlier chunks are gone
                adopt(transaction, blob)
            if blob.place == "records":
                transaction.put(name, chunk)
            release(transaction, grown, transaction.now + _DRAFT_SECONDS)
            transaction.index(SIZES, blob.blob_id, grown.size)

        self._backend.transact(note)
        if blob.place != "records":
            self._bucket(blob).put(name, chunk)
        blob.size, blob.chunks = grown.size, grown.chunks

    def _allowance(self) -> float:
        left = self._quota - self._backend.total(SIZES)
        self._roomy_until = time.monotonic() + _ROOMY_SECONDS * (left > _ROOMY_BYTES)
        return left

    def _bucket(self, blob: Blob) -> Bucket:
        if blob.place not in self._buckets:
            raise UnavailableError(f"This is in object storage: set {variable('blob_url')}.")
        return self._buckets[blob.place]


class Drafts:
    """Writes the blobs of one record."""

    def __init__(self, append: Callable[[Blob, bytes], None], place: Place) -> None:
        self._append, self._place = append, place
        self.blobs: list[Blob] = []

    def write(self, data: bytes, *, close_by: bool = False) -> Blob:
        """With `close_by`, what is small stays with the records, where it is quicker to reach."""
        writer = self._start("records" if close_by and len(data) <= _RECORD_BYTES else self._place)
        for start in range(0, len(data) or 1, writer.chunk_bytes):
            writer.write(memoryview(data)[start:])
        return writer.blob

    def open(self) -> tuple[Blob, BinaryIO]:
        """A blob, and the file to write it through. It is whole once the file is closed."""
        writer = self._start(self._place)
        return writer.blob, io.BufferedWriter(writer, writer.chunk_bytes)

    def _start(self, place: Place) -> "_Writer":
        self.blobs.append(blob := Blob(blob_id=secrets.token_hex(12), place=place))
        return _Writer(blob, self._append)


class _Writer(io.RawIOBase):
    def __init__(self, blob: Blob, append: Callable[[Blob, bytes], None]) -> None:
        self.blob, self._append = blob, append
        self.chunk_bytes = _RECORD_BYTES if blob.place == "records" else _OBJECT_BYTES
        self._failure: Exception | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.blob.size

    def write(self, data: "ReadableBuffer") -> int:
        if self._failure:  # closing the file would try again, and wait again
            raise self._failure
        chunk = bytes(memoryview(data)[: self.chunk_bytes])
        try:
            self._append(self.blob, chunk)
        except (UnavailableError, StorageFullError) as error:
            self._failure = type(error)(str(error), code=error.code, **error.details)
            raise
        return len(chunk)


def _chunk_name(blob: Blob, number: int) -> str:
    return (
        f"blob:{blob.blob_id}:{number}" if blob.place == "records" else f"{blob.blob_id}.{number}"
    )


def _chunk_names(blob: Blob) -> list[str]:
    return [_chunk_name(blob, number) for number in range(blob.chunks)]


def _draft_key(blob: Blob) -> str:
    return f"draft:{blob.blob_id}"


def _forget_draft(transaction: Transaction, blob: Blob) -> None:
    transaction.delete(_draft_key(blob))
    transaction.index(_DRAFTS, _draft_key(blob), None)
