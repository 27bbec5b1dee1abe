"""Taking in models and data sets, whatever brought them."""

from collections.abc import Mapping
from hashlib import sha256

import orjson

from pellucid import tables
from pellucid.errors import LimitError
from pellucid.loading.networks import Networks
from pellucid.model.metadata import Metadata
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import StoredDataset, StoredModel
from pellucid.service.operations.sandbox import check_model
from pellucid.storage.catalog import ID_LENGTH, check_name
from pellucid.storage.store import Store


def _content_id(*content: object) -> str:
    return sha256(orjson.dumps(content)).hexdigest()[:ID_LENGTH]


class Uploads:
    """Adding returns the stored record, and whether it is new."""

    def __init__(self, store: Store, networks: Networks, settings: Settings) -> None:
        self._store, self._networks, self._settings = store, networks, settings

    def add_model(
        self, model: bytes, sidecars: Mapping[str, bytes], metadata: Metadata
    ) -> tuple[StoredModel, bool]:
        size = len(model) + sum(map(len, sidecars.values()))
        self._settings.enforce("max_model_bytes", size, "The model has {} bytes")
        check_name(metadata.name)
        stored, new = self._add_model(model, sidecars, metadata)
        self._networks.announce_change()
        self._networks.announce_use(stored.name or stored.id)
        return stored, new

    def delete_model(self, reference: str) -> None:
        self._store.models.delete(reference)
        self._networks.announce_change()

    def add_dataset(
        self,
        data: bytes,
        *,
        name: str | None = None,
        file_name: str | None = None,
        content_type: str | None = None,
        keep: bool = False,
    ) -> tuple[StoredDataset, bool]:
        """Read a table and store it; with `keep`, until it is deleted."""
        check_name(Metadata.of(name=name).name)
        settings = self._settings
        try:
            table = tables.read_table(
                data,
                name=file_name,
                content_type=content_type,
                max_bytes=settings.max_dataset_bytes,
            )
        except LimitError:
            raise settings.refusal("max_dataset_bytes", "The table has too many bytes") from None
        digest = sha256(data).hexdigest()
        dataset_id = _content_id(digest, table.column_names, table.num_rows)
        if known := self._store.datasets.renew(dataset_id, name, keep=keep):
            return known, False
        with self._store.blobs.drafting() as drafts:
            dataset = StoredDataset(
                id=dataset_id,
                name=name,
                sha256=digest,
                file=drafts.write(tables.to_bytes(table)),
                rows=table.num_rows,
                columns=table.column_names,
            )
            return self._store.datasets.add(dataset, keep=keep)

    def _add_model(
        self, model: bytes, sidecars: Mapping[str, bytes], metadata: Metadata
    ) -> tuple[StoredModel, bool]:
        digest, said = sha256(model).hexdigest(), metadata.model_dump(exclude_none=True)
        digests = {name: sha256(sidecars[name]).hexdigest() for name in sorted(sidecars)}
        if known := self._store.models.renew(_content_id(digest, digests, said), metadata.name):
            return known, False
        checked = check_model(model, sidecars, metadata, self._settings)
        used = {name: digests[name] for name in digests if name in checked.sidecars}
        with self._store.blobs.drafting() as drafts:
            stored = StoredModel(
                id=_content_id(digest, used, said),
                name=metadata.name,
                sha256=digest,
                file=drafts.write(model),
                sidecars={name: drafts.write(sidecars[name]) for name in used},
                metadata=metadata,
                description=checked.description,
            )
            return self._store.models.add(stored)
