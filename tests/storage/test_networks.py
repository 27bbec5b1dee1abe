"""The cache of loaded models."""

import pytest

from pellucid.errors import ModelError
from pellucid.schemas.settings import Settings
from pellucid.service.operations.core import Core
from tests import nets
from tests.storage.steps import add_model


@pytest.fixture
def core(tmp_path):
    core = Core(Settings(data_dir=tmp_path))
    core.prepare()
    return core


def limited(core, size):
    return Core(Settings(data_dir=core.settings.data_dir, model_cache_bytes=int(size)))


def cached_after(core, *names):
    for name in names:
        core.model(name)
    return [name for name in core.store.models.references() if core.networks.peek(core.store, name)]


def test_the_cache_keeps_to_its_bytes_but_always_holds_the_last_model(core):
    for name, width in {"a": 500, "b": 500, "c": 500, "huge": 2000}.items():
        add_model(core, nets.mlp([2, width]), name=name)
    core = limited(core, 2.5 * core.model("a").size)
    assert cached_after(core, "a", "b", "a", "c") == ["a", "c"]
    assert cached_after(core, "huge") == ["huge"]


def test_an_embedding_table_counts(core):
    g = nets.Graph()
    embedded = g.Flatten(g.Gather(g.normal(1000, 2), g.input(1, dtype="int64")))
    model = g.model(g.dense(embedded, 2, 2))
    add_model(core, model, name="a"), add_model(core, model, name="b")
    assert cached_after(limited(core, 45_000), "a", "b") == ["b"]


def test_a_model_that_an_earlier_release_took_is_shown_with_why_it_is_now_refused(core):
    model = add_model(core, name="old")
    g = nets.Graph()
    with core.store.blobs.drafting() as drafts:
        model.file, model.checked_by = drafts.write(g.model(g.Relu(g.input(2)))), None
        core.store.backend.transact(lambda each: each.put(core.store.models.key(model.id), model))
        with pytest.raises(ModelError) as refusal:
            core.model("old")
        assert core.models.described(core.store.models.get("old")).refusal == str(refusal.value)
