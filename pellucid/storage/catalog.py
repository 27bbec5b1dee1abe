"""Models and data sets: stored by content, called by name, and kept while a job needs them.

A name holds its numbered versions and points to the latest. It never falls back to an older one.
"""

import re
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import Generic, TypeVar

import orjson

from pellucid.errors import OptionError
from pellucid.schemas.errors import ConflictError, NotFoundError
from pellucid.schemas.stored import Holders, Name, Pointer, Upload
from pellucid.storage.backend import ALL, Backend, Transaction
from pellucid.storage.blobs import Blobs, adopt, release

UploadT = TypeVar("UploadT", bound=Upload)

_ID_LENGTH = 32
_ID = re.compile(f"[0-9a-f]{{{_ID_LENGTH}}}")


def content_id(*content: object) -> str:
    return sha256(orjson.dumps(content)).hexdigest()[:_ID_LENGTH]


def check_name(name: str | None) -> None:
    if name and _ID.fullmatch(name):
        raise OptionError("'name': A name may not look like an id.")


class Catalog(Generic[UploadT]):
    """The uploads of one kind. A reference is an id or a name."""

    def __init__(
        self,
        backend: Backend,
        blobs: Blobs,
        kind: type[UploadT],
        noun: str,
        lifetime: float | None = None,
    ) -> None:
        self._backend, self._blobs, self._lifetime = backend, blobs, lifetime
        self._kind, self._noun, self._prefix = kind, noun, noun.replace(" ", "")
        self._listing, self._names = f"{self._prefix}s", f"{self._prefix}-names"
        self._expiry = f"{self._prefix}-expiry"

    def get(self, reference: str) -> UploadT:
        return self._require(Transaction(self._backend), reference).shown_as(reference)

    def resolve(self, references: Sequence[str]) -> list[str | None]:
        """The id that each reference has now, without reading the large records."""
        values = self._backend.read([self.reference_key(each) for each in references])
        return [Pointer.model_validate_json(value).target if value else None for value in values]

    def page(self, limit: int, offset: int, name: str | None = None) -> tuple[list[UploadT], int]:
        """Some uploads, or some versions of a name, newest first, and the number of them all."""
        if name is None:
            found = self._backend.listed(self._kind, self._listing, limit, offset)
            return found, self._backend.count(self._listing)
        versions = self._versions(Transaction(self._backend), name)[::-1]
        return [each.shown_as(name) for each in versions[offset : offset + limit]], len(versions)

    def references(self) -> dict[str, str]:
        """The id of every upload: under its name, or under itself if no name points to it."""
        names = self._backend.members(self._names, ALL)
        named = {name: id_ for name, id_ in zip(names, self.resolve(names), strict=True) if id_}
        ids = {key.removeprefix(self.key("")) for key in self._backend.members(self._listing, ALL)}
        return named | {id_: id_ for id_ in sorted(ids - {*named.values()})}

    def add(self, upload: UploadT, *, keep: bool = False) -> tuple[UploadT, bool]:
        """Store an upload and adopt its blobs, or `renew` it. Also says whether it was new."""

        def add(transaction: Transaction) -> tuple[UploadT, bool]:
            if known := self._renew(transaction, upload.id, upload.name, keep):
                return known, False
            for blob in upload.blobs:
                adopt(transaction, blob)
            new = upload.model_copy(update={"created_at": transaction.now, "names": {}})
            new.expires_at = None if keep else self._deadline(transaction)
            transaction.put(self.reference_key(new.id), Pointer(target=new.id))
            transaction.index(self._listing, self.key(new.id), -new.created_at)
            self._give_name(transaction, new, upload.name)
            return new, True

        return self._backend.transact(add)

    def renew(self, upload_id: str, name: str | None, *, keep: bool = False) -> UploadT | None:
        """If this content is stored already, give it the name and a new lifetime."""
        return self._backend.transact(lambda each: self._renew(each, upload_id, name, keep))

    def retitle(self, reference: str, title: str | None) -> UploadT:
        def retitle(transaction: Transaction) -> UploadT:
            upload = self._require(transaction, reference)
            upload.title = title
            self._save(transaction, upload)
            return upload.shown_as(reference)

        return self._backend.transact(retitle)

    def delete(self, reference: str) -> None:
        """Delete an upload by id, or a name with every version that no other name holds."""

        def delete(transaction: Transaction) -> list[UploadT]:
            doomed = [self._require(transaction, reference)]
            if reference != doomed[0].id:
                doomed = [one for one in self._drop_name(transaction, reference) if not one.names]
            if jobs := {job: 0 for one in doomed for job in self._holders(transaction, one.id)}:
                raise ConflictError(
                    f"The {self._noun} is needed by {len(jobs)} unfinished job(s). "
                    "Wait for them or cancel them.",
                    code=f"{self._prefix}_in_use",
                    jobs=list(jobs),
                )
            for upload in doomed:
                self._remove(transaction, upload)
            return doomed

        self._blobs.purge(blob for gone in self._backend.transact(delete) for blob in gone.blobs)
        self._backend.shrink()

    def hold(self, transaction: Transaction, upload_id: str, job_id: str) -> None:
        """Keep an upload from being deleted until the job lets go."""
        self._prolong(transaction, self._require(transaction, upload_id))
        jobs = [*self._holders(transaction, upload_id), job_id]
        transaction.put(self._holders_key(upload_id), Holders(jobs=jobs))

    def let_go(self, transaction: Transaction, upload_id: str, job_id: str) -> None:
        if upload := transaction.get(self._kind, self.key(upload_id)):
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

    def key(self, upload_id: str) -> str:
        return f"{self._prefix}:{upload_id}"

    def reference_key(self, reference: str) -> str:
        return f"{self._prefix}-reference:{reference}"

    def _expire(self, key: str, transaction: Transaction) -> None:
        upload = transaction.get(self._kind, key)
        if upload and upload.expires_at and upload.expires_at <= transaction.now:
            if self._holders(transaction, upload.id):
                self._prolong(transaction, upload)
            else:
                self._remove(transaction, upload)

    def _require(self, transaction: Transaction, reference: str) -> UploadT:
        pointer = transaction.get(Pointer, self.reference_key(reference))
        if pointer and (upload := transaction.get(self._kind, self.key(pointer.target))):
            return upload
        raise self.missing(reference)

    def _renew(
        self, transaction: Transaction, upload_id: str, name: str | None, keep: bool
    ) -> UploadT | None:
        if upload := transaction.get(self._kind, self.key(upload_id)):
            kept = keep or upload.expires_at is None
            upload.expires_at = None if kept else self._deadline(transaction)
            self._give_name(transaction, upload, name)
        return upload

    def _prolong(self, transaction: Transaction, upload: UploadT) -> None:
        if upload.expires_at is not None:
            upload.expires_at = self._deadline(transaction)
            self._save(transaction, upload)

    def _deadline(self, transaction: Transaction) -> float | None:
        return self._lifetime and transaction.now + self._lifetime

    def _save(self, transaction: Transaction, upload: UploadT) -> None:
        upload.name, upload.version = next(reversed(upload.names.items()), (None, None))
        transaction.put(self.key(upload.id), upload)
        transaction.index(self._expiry, self.key(upload.id), upload.expires_at)

    def _remove(self, transaction: Transaction, upload: UploadT) -> None:
        for name in upload.names:
            if (held := self._name(transaction, name)) and held.target == upload.id:
                self._drop_name(transaction, name)
            elif held:
                held.earlier = [other for other in held.earlier if other != upload.id]
                transaction.put(self.reference_key(name), held)
        for blob in upload.blobs:
            release(transaction, blob)
        transaction.delete(self.key(upload.id))
        transaction.delete(self.reference_key(upload.id))
        for index in (self._listing, self._expiry):
            transaction.index(index, self.key(upload.id), None)

    def _give_name(self, transaction: Transaction, upload: UploadT, name: str | None) -> None:
        """Make an upload the latest version of a name, if there is one, and save it."""
        if name:
            held = self._name(transaction, name) or Name(target=upload.id)
            if held.target != upload.id:
                earlier = [other for other in (*held.earlier, held.target) if other != upload.id]
                held = Name(target=upload.id, version=held.version + 1, earlier=earlier)
            upload.names.pop(name, None)
            upload.names[name] = held.version
            transaction.put(self.reference_key(name), held)
            transaction.index(self._names, name, 0)
        self._save(transaction, upload)

    def _drop_name(self, transaction: Transaction, name: str) -> list[UploadT]:
        """Take a name from all its versions, and return them."""
        for upload in (versions := self._versions(transaction, name)):
            upload.names.pop(name, None)
            self._save(transaction, upload)
        transaction.delete(self.reference_key(name))
        transaction.index(self._names, name, None)
        return versions

    def _versions(self, transaction: Transaction, name: str) -> list[UploadT]:
        held = self._name(transaction, name)
        ids = [*held.earlier, held.target] if held else []
        return [one for id_ in ids if (one := transaction.get(self._kind, self.key(id_)))]

    def _name(self, transaction: Transaction, name: str) -> Name | None:
        return transaction.get(Name, self.reference_key(name))

    def _holders(self, transaction: Transaction, upload_id: str) -> list[str]:
        return (transaction.get(Holders, self._holders_key(upload_id)) or Holders()).jobs

    def _holders_key(self, upload_id: str) -> str:
        return f"{self._prefix}-users:{upload_id}"
