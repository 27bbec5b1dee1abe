"""Everything that a team has stored, in the places that the settings choose."""

from copy import copy

from pellucid.schemas.caller import DEFAULT_TEAM
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import Place, StoredDataset
from pellucid.storage.backend import ALL, Backend
from pellucid.storage.blobs import Blobs
from pellucid.storage.buckets import Bucket, Folder, bucket_at
from pellucid.storage.catalog import Catalog
from pellucid.storage.models import ModelCatalog
from pellucid.storage.redis import RedisBackend
from pellucid.storage.sqlite import SqliteBackend
from pellucid.storage.teams import TEAMS, TeamBackend


class Store:
    """The default team's. Making one connects to nothing, so it can be made before a fork."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.shared: Backend
        """The back end without a team's prefix."""
        self._buckets: dict[Place, Bucket] = {}
        """New blobs go to the first."""
        if settings.blob_url:
            self._buckets["objects"] = bucket_at(settings.blob_url)
        if settings.redis_url:
            self.shared = RedisBackend(str(settings.redis_url.get_secret_value()))
        else:
            self.shared = SqliteBackend(settings.data_dir / "store.sqlite")
            self._buckets["folder"] = Folder(settings.data_dir / "blobs")
        self._open(DEFAULT_TEAM)

    def for_team(self, team: str) -> "Store":
        other = copy(self)
        other._open(team)
        return other

    def teams(self) -> list["Store"]:
        """The store of every team that has one, always in the same order."""
        return [self.for_team(team) for team in (DEFAULT_TEAM, *self.shared.members(TEAMS, ALL))]

    def _open(self, team: str) -> None:
        self.team = team
        self.backend = self.shared if team == DEFAULT_TEAM else TeamBackend(self.shared, team)
        self.blobs = Blobs(self.backend, self._buckets, self._settings)
        self.models = ModelCatalog(self.backend, self.blobs)
        self.datasets = Catalog(
            self.backend, self.blobs, StoredDataset, "data set", self._settings.dataset_ttl_seconds
        )
