"""The bounded cache of loaded models that each process keeps."""

import mmap
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from pellucid.model.network import Network
from pellucid.reader import read_network
from pellucid.schemas.errors import NotFoundError
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import StoredModel
from pellucid.storage.store import Store

_LONGEST_REFERENCE = 128


@dataclass(slots=True)
class Loaded:
    model: StoredModel
    network: Network
    size: int
    used_at: float


class Networks:
    """Serving a loaded model needs no storage. `refresh` notices what has changed there."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._loaded: dict[str, Loaded] = {}
        """By each id and name that was asked for."""
        self.unloaded = frozenset[str]()
        """The ids that the KServe routes do not serve."""
        self._changing = threading.Lock()
        self._loading = threading.Lock()
        # Shared with forked siblings, so that on one machine a change shows at once.
        self._stamp = mmap.mmap(-1, 8)
        self._seen = b""  # so that the first load refreshes
        self._wanted = mmap.mmap(-1, _LONGEST_REFERENCE)
        self._followed = self._wanted[:]

    def peek(self, reference: str, *, trusting: bool = False) -> Loaded | None:
        """A model that is loaded already, unless a change from this machine may have touched it.

        `trusting` is for when storage cannot say whether it did.
        """
        loaded = self._loaded.get(reference)
        if loaded is None or not (trusting or self._stamp[:] == self._seen):
            return None
        loaded.used_at = time.monotonic()
        return loaded

    def load(self, reference: str) -> Loaded:
        """The model that storage has under a reference now."""
        [model_id] = self._store.models.resolve([reference])
        if model_id is None:
            raise self._store.models.missing(reference)
        loaded = self._loaded.get(model_id) or self._read(model_id)
        loaded.used_at = time.monotonic()
        with self._changing:
            self._loaded = self._trimmed({**self._loaded, model_id: loaded, reference: loaded})
        if self._stamp[:] != self._seen:
            self.refresh()
        return loaded

    def announce_change(self) -> None:
        """Make this machine's processes ask storage before they serve another request."""
        self._stamp[:] = os.urandom(8)

    def announce_use(self, reference: str) -> None:
        """Have this machine's processes load a model before they are asked for it."""
        self._wanted[:] = reference.encode().ljust(_LONGEST_REFERENCE)

    def follow(self) -> None:
        """Load the model that was last announced."""
        if (wanted := self._wanted[:]) != self._followed:
            self._followed = wanted
            with suppress(NotFoundError):
                self.load(wanted.decode().rstrip())

    def refresh(self) -> None:
        """Forget the models that were deleted and the names that were pointed elsewhere."""
        stamp, known = self._stamp[:], self._loaded
        current = dict(zip(known, self._store.models.resolve(list(known)), strict=True))
        unloaded = self._store.models.unloaded()
        with self._changing:
            self._loaded = {
                reference: loaded
                for reference, loaded in self._loaded.items()
                if current.get(reference, loaded.model.id) == loaded.model.id
            }
            self._seen, self.unloaded = stamp, unloaded

    def _read(self, model_id: str) -> Loaded:
        model, read = self._store.models.get(model_id), self._store.blobs.read
        with self._loading:  # many requests for one cold model load it once
            if loaded := self._loaded.get(model_id):
                return loaded
            sidecars = {name: read(blob) for name, blob in model.sidecars.items()}
            network = read_network(read(model.file), sidecars, model.metadata, verify=False)
            size = sum(one.weights.nbytes for layer in network.layers for one in layer.connections)
            loaded = Loaded(model, network, size, time.monotonic())
            with self._changing:
                self._loaded = {**self._loaded, model_id: loaded}
            return loaded

    def _trimmed(self, cache: dict[str, Loaded]) -> dict[str, Loaded]:
        """Without the models that were used longest ago, so far as the limits demand."""
        settings, kept, size = self._settings, set[str](), 0
        distinct = {loaded.model.id: loaded for loaded in cache.values()}
        for loaded in sorted(distinct.values(), key=lambda each: -each.used_at):
            size += loaded.size
            if kept and (
                len(kept) >= settings.model_cache_size or size > settings.model_cache_bytes
            ):
                break
            kept.add(loaded.model.id)
        return {key: loaded for key, loaded in cache.items() if loaded.model.id in kept}
