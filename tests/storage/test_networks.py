"""The cache of loaded models."""

from pellucid.loading.networks import Networks
from pellucid.model.metadata import Metadata
from pellucid.schemas.settings import Settings
from pellucid.service.operations.uploads import Uploads
from pellucid.storage.store import Store
from tests import nets


def test_the_cache_keeps_to_its_bytes_but_always_holds_the_last_model(tmp_path):
    settings = Settings(data_dir=tmp_path, model_cache_bytes=1000)
    store = Store(settings)
    store.backend.create()
    networks = Networks(store, settings)
    widths = {"a": 50, "b": 50, "c": 50, "huge": 500}  # 8 bytes of weights for each neuron
    for name, width in widths.items():
        Uploads(store, networks, settings).add_model(nets.mlp([2, width]), {}, Metadata(name=name))

    def cached_after(*names):
        for name in names:
            networks.load(name)
        return [name for name in widths if networks.peek(name)]

    assert cached_after("a", "b", "a", "c") == ["a", "c"]
    assert cached_after("huge") == ["huge"]
