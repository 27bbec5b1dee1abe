"""Everything that is stored, over the back end that the settings choose."""

from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import StoredDataset, StoredModel
from pellucid.storage.backend import Backend
from pellucid.storage.blobs import Blobs
from pellucid.storage.catalog import Catalog
from pellucid.storage.redis import RedisBackend
from pellucid.storage.sqlite import SqliteBackend


class Store:
    """Making one connects to nothing, so it can be made before a fork."""

    def __init__(self, settings: Settings) -> None:
        self.backend: Backend
        if settings.redis_url:
            self.backend = RedisBackend(str(settings.redis_url.get_secret_value()))
        else:
            self.backend = SqliteBackend(settings.data_dir / "store.sqlite")
        self.blobs = Blobs(self.backend)
        self.models = Catalog(self.backend, StoredModel, "model")
        self.datasets = Catalog(
            self.backend, StoredDataset, "data set", settings.dataset_ttl_seconds
        )

    def sweep(self, now: float) -> None:
        """Delete what has expired."""
        self.datasets.sweep(now)
        self.blobs.sweep(now)
        self.backend.shrink()
