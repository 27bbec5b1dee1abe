"""Taking in models and data sets, whatever brought them."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from hashlib import file_digest, sha256
from pathlib import PureWindowsPath
from typing import Any, BinaryIO, NamedTuple, cast

import pyarrow as pa

from pellucid import __version__
from pellucid.errors import DataError, LimitError
from pellucid.loading.networks import Networks
from pellucid.model.description import describe
from pellucid.model.metadata import Metadata
from pellucid.model.network import Network
from pellucid.reader import read_network
from pellucid.schemas.errors import NotFoundError
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Blob, StoredDataset, StoredModel
from pellucid.service.operations.reference import Reference
from pellucid.service.operations.sandbox import check_model
from pellucid.storage.blobs import Drafts
from pellucid.storage.catalog import check_name, content_id
from pellucid.storage.models import model_id
from pellucid.storage.store import Store
from pellucid.tables.read import read_table
from pellucid.tables.spool import return_memory
from pellucid.tables.stored import write_stored


class TableFile(NamedTuple):
    stream: BinaryIO
    """Seekable."""
    name: str | None = None
    content_type: str | None = None


class Uploads:
    """Adding returns the stored record, and whether it is new. `by` names the caller."""

    def __init__(self, store: Store, networks: Networks, settings: Settings) -> None:
        self._store, self._networks, self._settings = store, networks, settings

    def add_model(
        self,
        model: bytes,
        sidecars: Mapping[str, bytes],
        metadata: Metadata,
        *,
        preprocessor: bytes | None = None,
        reference: TableFile | Reference | None = None,
        file_name: str | None = None,
        title: str | None = None,
        by: str | None = None,
    ) -> tuple[StoredModel, bool]:
        size = sum(map(len, [model, *sidecars.values(), preprocessor or b""]))
        self._settings.enforce("max_model_bytes", size, "The model has {} bytes")
        check_name(metadata.name)
        if isinstance(reference, TableFile):
            table, _, table_id = self._read(reference, "max_model_bytes")
            reference = Reference(table, table_id)
        digest = sha256(model).hexdigest()
        digests = {name: sha256(sidecars[name]).hexdigest() for name in sorted(sidecars)}
        id_with = partial(
            model_id,
            digest,
            metadata=metadata,
            preprocessor=sha256(preprocessor).hexdigest() if preprocessor else None,
            reference_id=reference.id if reference else None,
        )
        with suppress(NotFoundError):
            if self._store.models.get(id_with(digests)).checked_by == __version__ and (
                known := self._store.models.renew(id_with(digests), metadata.name)
            ):
                return self._announced(known, False)
        checked = check_model(model, sidecars, metadata, self._settings, preprocessor)
        used = {name: digests[name] for name in digests if name in checked.sidecars}
        table = None
        if reference:

            def read(metadata: Metadata) -> Network:
                return read_network(
                    model, sidecars, metadata, preprocessor=preprocessor, verify=False
                )

            table, rows = reference.fitted(read(metadata))
            names = [column.name for column in rows.columns]
            if names != [column.name for column in checked.description.columns]:
                metadata = metadata.model_copy(update={"features": names})
                checked.description = describe(read(metadata))
        with self._store.blobs.drafting() as drafts:
            stored = StoredModel(
                id=id_with(used),
                name=metadata.name,
                file_name=_bare(file_name),
                title=title,
                uploaded_by=by,
                sha256=digest,
                file=drafts.write(model),
                sidecars={name: drafts.write(sidecars[name]) for name in used},
                preprocessor=drafts.write(preprocessor) if preprocessor else None,
                reference=None if table is None else _write(table, drafts)[0],
                reference_id=reference.id if reference else None,
                reference_rows=0 if table is None else len(rows),
                metadata=metadata,
                description=checked.description,
                checked_by=__version__,
            )
            return self._announced(*self._store.models.add(stored))

    def add_dataset(
        self, file: TableFile, *, name: str | None = None, keep: bool = False, by: str | None = None
    ) -> tuple[StoredDataset, bool]:
        """Read a table and store it; with `keep`, until it is deleted."""
        check_name(Metadata.of(name=name).name)
        try:
            return self._add_dataset(file, name, keep, by)
        finally:
            return_memory()  # Arrow's allocator gives back only what the calling thread has freed

    def _add_dataset(
        self, file: TableFile, name: str | None, keep: bool, by: str | None
    ) -> tuple[StoredDataset, bool]:
        table, digest, dataset_id = self._read(file, "max_dataset_bytes")
        if known := self._store.datasets.renew(dataset_id, name, keep=keep):
            return known, False
        with self._store.blobs.drafting() as drafts:
            blob, pieces = _write(table, drafts)
            dataset = StoredDataset(
                id=dataset_id,
                name=name,
                file_name=_bare(file.name),
                uploaded_by=by,
                sha256=digest,
                file=blob,
                pieces=pieces,
                rows=table.num_rows,
                columns=table.column_names,
            )
            return self._store.datasets.add(dataset, keep=keep)

    def _read(self, file: TableFile, limit: str) -> tuple[pa.Table, str, str]:
        """A table, the digest of its file, and its id."""
        digest = file_digest(cast(Any, file.stream), "sha256").hexdigest()
        file.stream.seek(0)
        try:
            table = read_table(
                file.stream,
                name=file.name,
                content_type=file.content_type,
                max_bytes=getattr(self._settings, limit),
                max_columns=self._settings.max_dataset_columns,
            )
        except LimitError:
            raise self._settings.refusal(limit, "The table has too many bytes") from None
        except DataError as error:
            columns = cast(int, error.details.get("columns", 0))
            self._settings.enforce("max_dataset_columns", columns, "The table has {} columns")
            raise
        return table, digest, content_id(digest, table.column_names, table.num_rows)

    def _announced(self, model: StoredModel, new: bool) -> tuple[StoredModel, bool]:
        self._networks.announce_change()
        self._networks.announce_use(self._store, model.name or model.id)
        return model, new


def _write(table: pa.Table, drafts: Drafts) -> tuple[Blob, list[tuple[int, int]]]:
    """The blob, and its `StoredDataset.pieces`."""
    (blob, sink), pieces = drafts.open(), []
    with sink:
        write_stored(table, sink, lambda rows: pieces.append((rows, blob.chunks)))
    return blob, pieces


def _bare(file_name: str | None) -> str | None:
    return PureWindowsPath(file_name or "").name[:255] or None
