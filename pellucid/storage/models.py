"""What is kept about models beyond what every upload has."""

from pellucid.model.metadata import Metadata
from pellucid.schemas.stored import StoredModel
from pellucid.storage.backend import ALL, Backend, Transaction
from pellucid.storage.blobs import Blobs
from pellucid.storage.catalog import Catalog, content_id

_UNLOADED = "model-unloaded"
_MOST_HEADERS = 32


def model_id(
    digest: str,
    sidecars: dict[str, str],
    metadata: Metadata,
    preprocessor: str | None,
    reference_id: str | None,
) -> str:
    """From the digests of all its files and from its metadata: all that can change an answer."""
    more = [preprocessor, reference_id] if preprocessor or reference_id else []
    return content_id(digest, sidecars, metadata.model_dump(exclude_none=True), *more)


class ModelCatalog(Catalog[StoredModel]):
    def __init__(self, backend: Backend, blobs: Blobs) -> None:
        super().__init__(backend, blobs, StoredModel, "model")

    def unloaded(self) -> frozenset[str]:
        """The ids that the KServe routes do not serve."""
        keys = self._backend.members(_UNLOADED, ALL)
        return frozenset(key.removeprefix(self.key("")) for key in keys)

    def set_unloaded(self, reference: str, unloaded: bool) -> None:
        def mark(transaction: Transaction) -> None:
            key = self.key(self._require(transaction, reference).id)
            transaction.index(_UNLOADED, key, 0 if unloaded else None)

        self._backend.transact(mark)

    def claim_header(self, model_id: str, header: list[str]) -> list[str] | None:
        """Note the names of the columns that fed a model which has no names of its own.

        If an earlier header had one of them in another place, return that one and note nothing.
        """
        places = {name: place for place, name in enumerate(header)}

        def claim(transaction: Transaction) -> list[str] | None:
            model = self._require(transaction, model_id)
            if header in model.headers:
                return None
            for earlier in model.headers:
                if any(places.get(name, place) != place for place, name in enumerate(earlier)):
                    return earlier
            if len(model.headers) < _MOST_HEADERS:
                model.headers.append(header)
                self._save(transaction, model)
            return None

        return self._backend.transact(claim)

    def _remove(self, transaction: Transaction, upload: StoredModel) -> None:
        super()._remove(transaction, upload)
        transaction.index(_UNLOADED, self.key(upload.id), None)
