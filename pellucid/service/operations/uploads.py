"""Taking in models and data sets, whatever brought them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import PureWindowsPath
from typing import Any, BinaryIO, NamedTuple, cast

import orjson
import pyarrow as pa

from pellucid import __version__, tables
from pellucid.errors import DataError, LimitError, ModelError
from pellucid.loading.networks import Networks
from pellucid.model.description import describe
from pellucid.model.metadata import Metadata
from pellucid.model.network import Network
from pellucid.phrases import listing, show
from pellucid.reader import read_network
from pellucid.schemas.errors import NotFoundError
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Blob, StoredDataset, StoredModel
from pellucid.service.operations.sandbox import check_model
from pellucid.storage.blobs import Drafts
from pellucid.storage.catalog import ID_LENGTH, check_name
from pellucid.storage.store import Store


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
        reference: TableFile | None = None,
        file_name: str | None = None,
        by: str | None = None,
    ) -> tuple[StoredModel, bool]:
        """All that can change an answer is part of the id: the files, and the metadata."""
        size = sum(map(len, [model, *sidecars.values(), preprocessor or b""]))
        self._settings.enforce("max_model_bytes", size, "The model has {} bytes")
        check_name(metadata.name)
        table, table_id = (
            self._read(reference, "max_model_bytes")[::2] if reference else (None, None)
        )
        digest, said = sha256(model).hexdigest(), metadata.model_dump(exclude_none=True)
        more = [preprocessor and sha256(preprocessor).hexdigest(), table_id]
        digests = {name: sha256(sidecars[name]).hexdigest() for name in sorted(sidecars)}

        def model_id(used: Mapping[str, str]) -> str:
            return _content_id(digest, used, said, *(more if any(more) else []))

        with suppress(NotFoundError):
            if self._store.models.get(model_id(digests)).checked_by == __version__ and (
                known := self._store.models.renew(model_id(digests), metadata.name)
            ):
                return self._announced(known, False)
        checked = check_model(model, sidecars, metadata, self._settings, preprocessor)
        used = {name: digests[name] for name in digests if name in checked.sidecars}
        if table is not None:

            def read(metadata: Metadata) -> Network:
                return read_network(
                    model, sidecars, metadata, preprocessor=preprocessor, verify=False
                )

            if names := _names_from_reference(read(metadata), table):
                metadata = metadata.model_copy(update={"features": names})
                checked.description = describe(read(metadata))
        with self._store.blobs.drafting() as drafts:
            stored = StoredModel(
                id=model_id(used),
                name=metadata.name,
                file_name=_bare(file_name),
                uploaded_by=by,
                sha256=digest,
                file=drafts.write(model),
                sidecars={name: drafts.write(sidecars[name]) for name in used},
                preprocessor=drafts.write(preprocessor) if preprocessor else None,
                reference=None if table is None else _write(table, drafts),
                reference_rows=0 if table is None else table.num_rows,
                metadata=metadata,
                description=checked.description,
                checked_by=__version__,
            )
            return self._announced(*self._store.models.add(stored))

    def described(self, model: StoredModel) -> dict[str, Any]:
        """A model's fields, with how this release reads it, or else why it refuses to."""
        description, refusal = model.description, None
        if model.checked_by != __version__:
            try:
                description = self._networks.load(self._store, model.id).model.description
            except (ModelError, DataError, LimitError) as error:
                refusal = str(error)
        return dict(model) | dict(description) | {"refusal": refusal}

    def model_file(self, reference: str, part: str) -> tuple[Blob, str]:
        """One of a model's files as it was uploaded, and a plain name to save it under."""
        model = self._store.models.get(reference)
        parts = {**model.sidecars, "model": model.file, "preprocessor": model.preprocessor}
        if not (blob := parts.get(part)):
            has = listing([name for name in parts if parts[name]])
            raise NotFoundError(f"The model has no file {show(part)}. It has {has}.")
        names = {"model": f"{model.name or model.id}.onnx", "preprocessor": "preprocessor.onnx"}
        return blob, names.get(part) or re.sub(r"[^ -~]", "_", part)

    def delete_model(self, reference: str) -> None:
        self._store.models.delete(reference)
        self._networks.announce_change()

    def add_dataset(
        self, file: TableFile, *, name: str | None = None, keep: bool = False, by: str | None = None
    ) -> tuple[StoredDataset, bool]:
        """Read a table and store it; with `keep`, until it is deleted."""
        check_name(Metadata.of(name=name).name)
        table, digest, dataset_id = self._read(file, "max_dataset_bytes")
        if known := self._store.datasets.renew(dataset_id, name, keep=keep):
            return known, False
        with self._store.blobs.drafting() as drafts:
            dataset = StoredDataset(
                id=dataset_id,
                name=name,
                file_name=_bare(file.name),
                uploaded_by=by,
                sha256=digest,
                file=_write(table, drafts),
                rows=table.num_rows,
                columns=table.column_names,
            )
            return self._store.datasets.add(dataset, keep=keep)

    def _read(self, file: TableFile, limit: str) -> tuple[pa.Table, str, str]:
        """A table, the digest of its file, and its id."""
        digest = file_digest(cast(Any, file.stream), "sha256").hexdigest()
        file.stream.seek(0)
        try:
            table = tables.read_table(
                file.stream,
                name=file.name,
                content_type=file.content_type,
                max_bytes=getattr(self._settings, limit),
            )
        except LimitError:
            raise self._settings.refusal(limit, "The table has too many bytes") from None
        return table, digest, _content_id(digest, table.column_names, table.num_rows)

    def _announced(self, model: StoredModel, new: bool) -> tuple[StoredModel, bool]:
        self._networks.announce_change()
        self._networks.announce_use(self._store, model.name or model.id)
        return model, new


def _names_from_reference(network: Network, table: pa.Table) -> list[str] | None:
    """Check that reference rows fit a model. Returns their header, if the model has no names."""
    try:
        rows = tables.bind(network, table)
    except DataError as error:
        message = f"The reference rows do not fit the model. {error}"
        raise DataError(message, code=error.code, **error.details) from None
    if rows.sources is None or any(column.named for column in network.columns):
        return None
    return [name or column.name for name, column in zip(rows.sources, network.columns, strict=True)]


def _write(table: pa.Table, drafts: Drafts) -> Blob:
    blob, sink = drafts.open()
    with sink:
        tables.write_stored(table, sink)
    return blob


def _bare(file_name: str | None) -> str | None:
    return PureWindowsPath(file_name or "").name[:255] or None


def _content_id(*content: object) -> str:
    return sha256(orjson.dumps(content)).hexdigest()[:ID_LENGTH]
