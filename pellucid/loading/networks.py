"""The bounded cache of loaded models that each process keeps, for all teams together."""

import mmap
import os
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import orjson

from pellucid import __version__, tables
from pellucid.arrays import Array
from pellucid.errors import PellucidError
from pellucid.methods.shapley import Explainer
from pellucid.model.columns import Rows
from pellucid.model.description import describe
from pellucid.model.network import Network
from pellucid.reader import read_network
from pellucid.schemas.settings import Settings
from pellucid.schemas.stored import StoredModel
from pellucid.storage.store import Store
from pellucid.tables.stored import read_stored

_NOTE_BYTES = 4096
_COPIES = 3
"""onnxruntime and the FCP kernel keep a model's arrays in forms of their own."""

_Key = tuple[str, str]
"""A team, and an id or a name."""


@dataclass(slots=True)
class Loaded:
    model: StoredModel
    """With the description of `network`, whatever the release that stored it made of the file."""
    network: Network
    size: int
    unloaded: bool
    """Whether the KServe routes refuse it."""
    used_at: float = 0
    last_reference: tuple[str, Rows] | None = None
    """The data set that a request last gave as reference rows, with those rows."""
    last_explainer: Explainer | None = None
    """It has run the reference rows, which the next request for Shapley values may share."""


class Networks:
    """Serving a loaded model needs no storage. `refresh` notices what has changed there."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._loaded: dict[_Key, Loaded] = {}
        self._changing = threading.Lock()
        self._loading = threading.Lock()
        # Shared with forked siblings, so that on one machine a change shows at once.
        self._stamp = mmap.mmap(-1, 8)
        self._seen = b""  # so that the first load refreshes
        self._wanted = mmap.mmap(-1, _NOTE_BYTES)
        self._followed = self._wanted[:]

    def peek(self, store: Store, reference: str, *, trusting: bool = False) -> Loaded | None:
        """A model that is loaded already, unless a change from this machine may have touched it.

        `trusting` is for when storage cannot say whether it did.
        """
        loaded = self._loaded.get((store.team, reference))
        if loaded is None or not (trusting or self._stamp[:] == self._seen):
            return None
        loaded.used_at = time.monotonic()
        return loaded

    def load(self, store: Store, reference: str) -> Loaded:
        """The model that a team's store has under a reference now."""
        [model_id] = store.models.resolve([reference])
        if model_id is None:
            raise store.models.missing(reference)
        loaded = self._loaded.get((store.team, model_id)) or self._read(store, model_id)
        loaded.used_at = time.monotonic()
        found = {(store.team, model_id): loaded, (store.team, reference): loaded}
        with self._changing:
            self._loaded = self._trimmed(self._loaded | found)
        if self._stamp[:] != self._seen:
            self.refresh()
        return loaded

    def announce_change(self) -> None:
        """Make this machine's processes ask storage before they serve another request."""
        self._stamp[:] = os.urandom(8)

    def announce_use(self, store: Store, reference: str) -> None:
        """Have this machine's processes load a model before they are asked for it."""
        self._wanted[:] = orjson.dumps([store.team, reference]).ljust(_NOTE_BYTES)[:_NOTE_BYTES]

    def follow(self) -> None:
        """Load the model that was last announced."""
        if (wanted := self._wanted[:]) != self._followed:
            self._followed = wanted
            with suppress(PellucidError, orjson.JSONDecodeError):  # a request will say why
                team, reference = orjson.loads(wanted)
                self.load(self._store.for_team(team), reference)

    def refresh(self) -> None:
        """Forget the models that were deleted and the names that were pointed elsewhere."""
        stamp, known, stale = self._stamp[:], self._loaded, set[_Key]()
        for team in {team for team, _ in known}:
            models, keys = self._store.for_team(team).models, [k for k in known if k[0] == team]
            unloaded = models.unloaded()
            for key, model_id in zip(keys, models.resolve([k[1] for k in keys]), strict=True):
                known[key].unloaded = known[key].model.id in unloaded
                if model_id != known[key].model.id:
                    stale.add(key)
        with self._changing:
            self._loaded = {key: one for key, one in self._loaded.items() if key not in stale}
            self._seen = stamp

    def _read(self, store: Store, model_id: str) -> Loaded:
        model = store.models.get(model_id)
        with self._loading:  # many requests for one cold model load it once
            if loaded := self._loaded.get((store.team, model_id)):
                return loaded
            network = _network_of(store, model)
            model.description = describe(network)
            unloaded = model_id in store.models.unloaded()
            loaded = Loaded(model, network, _size_of(network), unloaded, time.monotonic())
            with self._changing:
                self._loaded = self._loaded | {(store.team, model_id): loaded}
            return loaded

    def _trimmed(self, cache: dict[_Key, Loaded]) -> dict[_Key, Loaded]:
        """Without the models that were used longest ago, so far as the limits demand."""
        settings, kept, size = self._settings, set[int](), 0
        distinct = {id(loaded): loaded for loaded in cache.values()}
        for loaded in sorted(distinct.values(), key=lambda each: -each.used_at):
            size += loaded.size
            if kept and (
                len(kept) >= settings.model_cache_size or size > settings.model_cache_bytes
            ):
                break
            kept.add(id(loaded))
        return {key: loaded for key, loaded in cache.items() if id(loaded) in kept}


def _size_of(network: Network) -> int:
    """Its weights and embedding tables, its program and its reference rows."""
    arrays: list[Array] = [one.weights for layer in network.layers for one in layer.connections]
    for step in network.circuit.program.steps:
        arrays += [step.cells, *step.constants]
    own = sum({id(array): array.nbytes for array in arrays}.values())
    return _COPIES * own + (network.reference.values.nbytes if network.reference else 0)


def _network_of(store: Store, model: StoredModel) -> Network:
    """One that another release let in must pass this release's checks too."""
    read = store.blobs.read
    network = read_network(
        read(model.file),
        {name: read(blob) for name, blob in model.sidecars.items()},
        model.metadata,
        preprocessor=read(model.preprocessor) if model.preprocessor else None,
        verify=model.checked_by != __version__,
    )
    if model.reference:
        table = read_stored(read(model.reference))
        return replace(network, reference=tables.bind(network, table))
    return network
