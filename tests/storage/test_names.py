"""Names and their versions."""

import random

import pytest

from pellucid.schemas.errors import ConflictError, NotFoundError
from tests import nets
from tests.storage.steps import add_data, add_model, stock, stored_bytes, submit


def listed(catalog, name=None):
    return [(upload.name, upload.version) for upload in catalog.page(100, 0, name)[0]]


def test_deleting_a_name_leaves_what_another_name_holds(core):
    datasets, same = core.store.datasets, add_data(core, "ours").id
    assert add_data(core, "theirs").id == same
    assert datasets.get("ours").name == "ours"
    datasets.delete("theirs")
    assert (datasets.references(), listed(datasets)) == ({"ours": same}, [("ours", 1)])
    assert core.store.blobs.read(datasets.get("ours").file)
    datasets.delete("ours")
    assert (listed(datasets), stored_bytes(core)) == ([], 0)


def test_deleting_a_name_takes_all_its_versions(core):
    for seed in (1, 2):
        add_model(core, nets.mlp([2, 2], seed=seed), name="cust")
    assert listed(core.store.models, "cust") == [("cust", 2), ("cust", 1)]
    core.models.delete("cust")
    assert (listed(core.store.models), stored_bytes(core)) == ([], 0)


def test_a_name_never_falls_back_to_an_older_version(core):
    datasets = core.store.datasets
    older, latest = (add_data(core, "cust", seed).id for seed in (1, 2))
    datasets.delete(latest)
    assert (datasets.references(), listed(datasets)) == ({older: older}, [(None, None)])


def test_a_name_stays_whole_while_a_job_needs_an_older_version(core):
    stock(core)
    job = submit(core)
    add_data(core, "d", seed=1)
    with pytest.raises(ConflictError) as refusal:
        core.store.datasets.delete("d")
    assert refusal.value.details["jobs"] == [job.job_id]
    assert listed(core.store.datasets) == [("d", 2), ("d", 1)]


def test_random_uploads_and_deletions_agree_with_a_plain_model_of_names(core):
    chance, datasets = random.Random(0), core.store.datasets
    names, stored = {}, set()
    for _ in range(60):
        name, roll = chance.choice("abc"), chance.random()
        if roll < 0.65:
            stored.add(added := add_data(core, name, chance.randrange(4)).id)
            names[name] = [*(other for other in names.get(name, []) if other != added), added]
        elif roll < 0.8 and stored:
            datasets.delete(gone := chance.choice(sorted(stored)))
            stored.remove(gone)
            kept = {each: ids for each, ids in names.items() if ids[-1] != gone}
            names = {each: [other for other in ids if other != gone] for each, ids in kept.items()}
        elif name in names:
            datasets.delete(name)
            stored -= set(names.pop(name)).difference(*names.values())
        else:
            with pytest.raises(NotFoundError):
                datasets.delete(name)
        uploads = datasets.page(100, 0)[0]
        assert {upload.id for upload in uploads} == stored
        assert all(upload.id in names[upload.name] for upload in uploads if upload.name)
        for each in "abc":
            assert [one.id for one in datasets.page(100, 0, each)[0]] == names.get(each, [])[::-1]


def test_one_file_with_different_metadata_is_different_models(core):
    said = [{}, {"threshold": 0.1}, {"threshold": 0.9}, {"favourable": 0}, {"favourable": 1}]
    models = [add_model(core, name="m", **metadata) for metadata in said]
    heads = [core.model(model.id).network.heads[0] for model in models]
    assert [head.threshold for head in heads[1:3]] == [0.1, 0.9]
    assert [list(head.favourable) for head in heads] == [[], [], [], [0], [1]]
    assert core.model("m").model.id == models[-1].id
    assert add_model(core, name="m", threshold=0.1).id == models[1].id
    assert core.model("m").network.heads[0].threshold == 0.1


def test_a_header_may_not_move_a_name_that_an_earlier_one_had(core):
    model = add_model(core).id
    claims = [["a", "b"], ["a", "b"], ["c", "d"], ["b", "a"], ["d", "e"], ["a", "e"]]
    refused = [core.store.models.claim_header(model, header) for header in claims]
    assert refused == [None, None, None, ["a", "b"], ["c", "d"], None]
    core.models.delete(model)
    assert core.store.models.claim_header(add_model(core).id, ["b", "a"]) is None
