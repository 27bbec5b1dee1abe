"""Bringing what earlier releases stored up to date.

A change within one record is a default or a validator in `schemas/stored.py`. A change across
records is a function at the end of `_MIGRATIONS`. Each runs while the service serves, and in
several processes at once, so it must be safe to do twice.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

from pellucid.schemas.stored import Job, Migrated, Name, StoredDataset, StoredModel, Upload
from pellucid.storage.backend import ALL, Transaction
from pellucid.storage.blobs import SIZES
from pellucid.storage.catalog import Catalog
from pellucid.storage.store import Store

_KEY = "migrated"


def migrate(store: Store) -> None:
    """Run the migrations that have not been run yet."""
    done = (store.shared.get(Migrated, _KEY) or Migrated()).steps
    for steps, migration in enumerate(_MIGRATIONS[done:], start=done + 1):
        for team in store.teams():
            migration(team)
        transaction = Transaction(store.shared)
        transaction.put(_KEY, Migrated(steps=steps))
        store.shared.commit(transaction)


def _number_versions(store: Store) -> None:
    """In 0.1.0 a name knew only its latest upload."""

    def number(catalog: Catalog[Any], name: str, ids: list[str], transaction: Transaction) -> None:
        held = transaction.get(Name, catalog.reference_key(name))
        if held:
            ids = list(dict.fromkeys([*ids, *held.earlier]))
            ids = [*(other for other in ids if other != held.target), held.target]
            versions = Name(target=held.target, version=len(ids), earlier=ids[:-1])
            transaction.put(catalog.reference_key(name), versions)
        for version, key in enumerate(map(catalog.key, ids), start=1):
            if upload := transaction.get(Upload, key):
                if held:
                    upload.names[name] = version
                else:  # it outlived the deletion of its name
                    upload.names.pop(name, None)
                upload.name, upload.version = next(reversed(upload.names.items()), (None, None))
                transaction.put(key, upload)

    for catalog in (store.models, store.datasets):
        named = defaultdict(list)
        for upload in reversed(catalog.page(ALL, 0)[0]):
            for name in upload.names:
                named[name].append(upload.id)
        for name, ids in named.items():
            store.backend.transact(partial(number, catalog, name, ids))


def _count_bytes(store: Store) -> None:
    """In 0.1.0 there were no quotas."""

    def count(kind: Any, key: str, transaction: Transaction) -> None:
        for blob in record.blobs if (record := transaction.get(kind, key)) else []:
            transaction.index(SIZES, blob.blob_id, blob.size)

    for index, kind in {"models": StoredModel, "datasets": StoredDataset, "jobs": Job}.items():
        for key in store.backend.members(index, ALL):
            store.backend.transact(partial(count, kind, key))


_MIGRATIONS: list[Callable[[Store], None]] = [_number_versions, _count_bytes]
