"""Models and data sets: stored by content, called by name, and kept while a job needs them."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Generic, TypeVar

from pellucid.errors import OptionError
from pellucid.schemas.errors import ConflictError, NotFoundError
from pellucid.schemas.stored import Holders, Pointer, Upload
from pellucid.storage import blobs
from pellucid.storage.backend import Backend, Transaction

UploadT = TypeVar("UploadT", bound=Upload)

ID_LENGTH = 32
_ID = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")
_MOST_NAMES = 100_000


def check_name(name: str | None) -> None:
    if name and _ID.fullmatch(name):
        raise OptionError("'name': A name may not look like an id.")


class Catalog(Generic[UploadT]):
    """The uploads of one kind. A reference is an id or a name."""

    def __init__(
        self, backend: Backend, kind: type[UploadT], noun: str, lifetime: float | None = None
    ) -> None:
        self._backend, self._kind, self._noun, self._lifetime = backend, kind, noun, lifetime
        self._prefix = noun.replace(" ", "")
        self._listing, self._names = f"{self._prefix}s", f"{self._prefix}-names"
        self._expiry, self._unloaded = f"{self._prefix}-expiry", f"{self._prefix}-unloaded"

    def get(self, reference: str) -> UploadT:
        return self._require(Transaction(self._backend), reference)

    def resolve(self, references: Sequence[str]) -> list[str | None]:
        """The id that each reference has now, without reading the large records."""
        values = self._backend.read([self._reference_key(each) for each in references])
        return [Pointer.model_validate_json(value).target if value else None for value in values]

    def page(self, limit: int, offset: int) -> tuple[list[UploadT], int]:
        """Some uploads, newest first, and the number of them all."""
        found = self._backend.listed(self._kind, self._listing, limit, offset)
        return found, self._backend.count(self._listing)

    def names(self) -> list[str]:
        return self._backend.members(self._names, _MOST_NAMES)

    def references(self) -> dict[str, str]:
        """The id of every upload: under its name, or under itself if no name points to it."""
        names = self.names()
        named = {name: id_ for name, id_ in zip(names, self.resolve(names), strict=True) if id_}
        return named | {id_: id_ for id_ in sorted(self._ids(self._listing) - {*named.values()})}

    def unloaded(self) -> frozenset[str]:
        """The ids that the KServe routes do not serve."""
        return self._ids(self._unloaded)

    def set_unloaded(self, reference: str, unloaded: bool) -> None:
        def mark(transaction: Transaction) -> None:
            key = self._key(self._require(transaction, reference).id)
            transaction.index(self._unloaded, key, 0 if unloaded else None)

        self._backend.transact(mark)

    def add(self, upload: UploadT, *, keep: bool = False) -> tuple[UploadT, bool]:
        """Store an upload and adopt its blobs, or `renew` it. Also says whether it was new."""

        def add(transaction: Transaction) -> tuple[UploadT, bool]:
            if known := self._renew(transaction, upload.id, upload.name, keep):
                return known, False
            for blob in upload.blobs:
                blobs.adopt(transaction, blob)
            upload.created_at = transaction.now
            upload.expires_at = None if keep else self._deadline(transaction)
            transaction.put(self._reference_key(upload.id), Pointer(target=upload.id))
            transaction.index(self._listing, self._key(upload.id), -upload.created_at)
            self._point(transaction, upload)
            self._save(transaction, upload)
            return upload, True

        return self._backend.transact(add)

    def renew(self, upload_id: str, name: str | None, *, keep: bool = False) -> UploadT | None:
        """If this content is stored already, give it the name and a new lifetime."""
        return self._backend.transact(lambda each: self._renew(each, upload_id, name, keep))

    def delete(self, reference: str) -> None:
        def delete(transaction: Transaction) -> None:
            upload = self._require(transaction, reference)
            if jobs := self._holders(transaction, upload.id):
                raise ConflictError(
                    f"The {self._noun} is needed by {len(jobs)} unfinished job(s). "
                    "Wait for them or cancel them.",
                    code=f"{self._prefix}_in_use",
                    jobs=jobs,
                )
            self._remove(transaction, upload)

        self._backend.transact(delete)

    def hold(self, transaction: Transaction, upload_id: str, job_id: str) -> None:
        """Keep an upload from being deleted until the job lets go."""
        self._prolong(transaction, self._require(transaction, upload_id))
        jobs = [*self._holders(transaction, upload_id), job_id]
        transaction.put(self._holders_key(upload_id), Holders(jobs=jobs))

    def let_go(self, transaction: Transaction, upload_id: str, job_id: str) -> None:
        if upload := transaction.get(self._kind, self._key(upload_id)):
            self._prolong(transaction, upload)
        if jobs := [other for other in self._holders(transaction, upload_id) if other != job_id]:
            transaction.put(self._holders_key(upload_id), Holders(jobs=jobs))
        else:
            transaction.delete(self._holders_key(upload_id))

    def sweep(self, now: float) -> None:
        """Delete what has expired, unless a job needs it."""
        for key in self._backend.members(self._expiry, 100, until=now):
            self._backend.transact(partial(self._expire, key))

    def missing(self, reference: str) -> NotFoundError:
        return NotFoundError(
            f"There is no {self._noun} {reference[:128]!r}.", code=f"{self._prefix}_not_found"
        )

    def _expire(self, key: str, transaction: Transaction) -> None:
        upload = transaction.get(self._kind, key)
        if upload and upload.expires_at and upload.expires_at <= transaction.now:
            if self._holders(transaction, upload.id):
                self._prolong(transaction, upload)
            else:
                self._remove(transaction, upload)

    def _require(self, transaction: Transaction, reference: str) -> UploadT:
        pointer = transaction.get(Pointer, self._reference_key(reference))
        if pointer and (upload := transaction.get(self._kind, self._key(pointer.target))):
            return upload
        raise self.missing(reference)

    def _renew(
        self, transaction: Transaction, upload_id: str, name: str | None, keep: bool
    ) -> UploadT | None:
        if upload := transaction.get(self._kind, self._key(upload_id)):
            if name and name != upload.name:
                given = {*upload.earlier_names, upload.name or name}
                upload.name, upload.earlier_names = name, sorted(given - {name})
            if name:
                self._point(transaction, upload)
            kept = keep or upload.expires_at is None
            upload.expires_at = None if kept else self._deadline(transaction)
            self._save(transaction, upload)
        return upload

    def _prolong(self, transaction: Transaction, upload: UploadT) -> None:
        if upload.expires_at is not None:
            upload.expires_at = self._deadline(transaction)
            self._save(transaction, upload)

    def _deadline(self, transaction: Transaction) -> float | None:
        return self._lifetime and transaction.now + self._lifetime

    def _save(self, transaction: Transaction, upload: UploadT) -> None:
        transaction.put(self._key(upload.id), upload)
        transaction.index(self._expiry, self._key(upload.id), upload.expires_at)

    def _remove(self, transaction: Transaction, upload: UploadT) -> None:
        self._unpoint(transaction, upload)
        for blob in upload.blobs:
            blobs.delete(transaction, blob)
        transaction.delete(self._key(upload.id))
        transaction.delete(self._reference_key(upload.id))
        for index in (self._listing, self._expiry, self._unloaded):
            transaction.index(index, self._key(upload.id), None)

    def _point(self, transaction: Transaction, upload: UploadT) -> None:
        if upload.name:
            transaction.put(self._reference_key(upload.name), Pointer(target=upload.id))
            transaction.index(self._names, upload.name, 0)

    def _unpoint(self, transaction: Transaction, upload: UploadT) -> None:
        for name in filter(None, [upload.name, *upload.earlier_names]):
            key = self._reference_key(name)
            if transaction.get(Pointer, key) == Pointer(target=upload.id):
                transaction.delete(key)
                transaction.index(self._names, name, None)

    def _holders(self, transaction: Transaction, upload_id: str) -> list[str]:
        return (transaction.get(Holders, self._holders_key(upload_id)) or Holders()).jobs

    def _ids(self, index: str) -> frozenset[str]:
        keys = self._backend.members(index, _MOST_NAMES)
        return frozenset(key.removeprefix(self._key("")) for key in keys)

    def _key(self, upload_id: str) -> str:
        return f"{self._prefix}:{upload_id}"

    def _reference_key(self, reference: str) -> str:
        return f"{self._prefix}-reference:{reference}"

    def _holders_key(self, upload_id: str) -> str:
        return f"{self._prefix}-users:{upload_id}"
