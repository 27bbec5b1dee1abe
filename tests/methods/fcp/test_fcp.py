import numpy as np
import orjson
import pytest

import pellucid
from pellucid.methods.fcp import FcpOptions, FcpReply, cost, explain
from pellucid.reader import read_network
from pellucid.structs import to_json
from pellucid.tables import bind
from tests import nets
from tests.methods.fcp.literal import entering_activations, literal_fcp

ACTIVATIONS = {
    "Relu": lambda z: np.maximum(z, 0),
    "Tanh": np.tanh,
    "Sigmoid": lambda z: 1 / (1 + np.exp(-z)),
}


def reply(network, data, **options):
    text = to_json(pellucid.fcp(network, data, **options).reply())
    FcpReply.model_validate_json(text)
    return orjson.loads(text)


def test_the_papers_worked_example():
    first = np.array([[-0.01, 0.3, 0.8], [0.4, -0.1, 0.6]])
    second = np.array([[0.7, -0.5], [-0.2, 0.1], [0.3, 0.4]])
    model = nets.chain([(first, np.zeros(3)), (second, np.zeros(2))], "Sigmoid", "Sigmoid")

    result = pellucid.fcp(read_network(model), [0.5, 0.8], layers="all")

    activations, compositions = result.layers["hidden_1"]
    printed = {"abs": 0.005}
    assert activations[0] == pytest.approx([0.58, 0.52, 0.71], **printed)
    hidden = np.array([[-0.02, 0.98], [0.65, -0.35], [0.45, 0.55]])
    assert compositions[0] == pytest.approx(hidden, **printed)
    assert result.compositions[0] == pytest.approx(
        np.array([[0.04, 0.96], [0.53, -0.47]]), **printed
    )


@pytest.mark.parametrize("seed", range(40))
def test_random_networks_match_the_literal_paper(seed):
    random = np.random.default_rng(seed)
    hidden = random.integers(1, 15, seed % 4).tolist()
    widths = [int(random.choice([1, 2, 5, 17, 33])), *hidden, int(random.choice([1, 2, 7]))]
    name, dtype = list(ACTIVATIONS)[seed % 3], [np.float32, np.float64][seed % 5 == 0]
    layers = nets.random_layers(widths, seed)
    layers[0][1][0] = -50 if name == "Relu" else 0  # a dead neuron
    layers[0][0][:, -1] = 0  # a neuron that no feature reaches
    rows = random.normal(size=(4, widths[0])).round(1)
    rows[0], rows[1, 0] = 0, 0
    network = read_network(nets.chain(layers, name, None, dtype))

    result = pellucid.fcp(network, rows, layers="all")

    found = [*(layer.compositions for layer in result.layers.values()), result.compositions]
    for index, row in enumerate(rows):
        entering = entering_activations(layers, ACTIVATIONS[name], row)
        expected = literal_fcp([weights for weights, _ in layers], entering)
        for ours, theirs in zip(found, expected, strict=True):
            assert ours[index] == pytest.approx(theirs, abs=1e-4 if dtype == np.float32 else 1e-12)
    assert not result.compositions[0].any()
    assert np.array_equal(pellucid.fcp(network, rows).compositions, result.compositions)


def test_chunks_and_threads_change_nothing():
    network = nets.network([40, 300, 70, 3])
    rows = bind(network, np.random.default_rng(0).normal(size=(2000, 40)))
    assert len(network.chunks(len(rows))) > 2

    one, many = (explain(network, rows, FcpOptions(), threads) for threads in (1, 3))

    assert np.array_equal(one.compositions, many.compositions)
    last = pellucid.fcp(network, rows.values[-1])
    assert one.compositions[-1] == pytest.approx(last.compositions[0], abs=1e-5)


@pytest.mark.parametrize("scale", [1e-40, 1e-25, 1e25])
def test_extreme_values_still_normalise(scale):
    result = pellucid.fcp(nets.network([3, 8, 2], "Tanh"), np.array([[1.0, -2, 3]]) * scale)
    assert np.abs(result.compositions).sum(axis=-1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("activation", ["Relu", "Tanh"])
def test_an_overflow_names_its_row(activation):
    network = read_network(nets.chain([(np.full((2, 2), 4.0), np.zeros(2))] * 2, activation))
    with pytest.raises(pellucid.DataError, match="Row 2"):
        pellucid.fcp(network, [[1, 1], [3e38, 3e38]])


def test_top_features_are_in_the_users_terms():
    network = pellucid.load(nets.CORPUS / "sklearn_columns_onehot/model.onnx")
    instance = {"age": 42, "plan": "plus", "monthly spend": 44.81, "region": "moon"}

    body = reply(network, [instance], top=4, target="stays")

    (explanation,) = body["explanations"]
    assert body["output_names"] == ["stays"]
    assert explanation["values"] == [42, "plus", 44.81, "moon"]
    assert explanation["prediction"] == ["leaves", "stays"][np.argmax(explanation["output"])]
    top = {feature["name"]: feature for feature in explanation["top_features"]}
    assert (top["age"]["value"], top["plan"]["value"]) == (42, "plus")
    parts = dict(zip(body["features"], explanation["compositions"][0], strict=True))
    assert top["plan"]["composition"] == parts["plan=plus"]
    sizes = [abs(feature["composition"]) for feature in top.values()]
    assert sizes == sorted(sizes, reverse=True)

    other = reply(network, [instance], target="leaves")["explanations"][0]["top_features"]
    assert [-f["composition"] for f in other] == [f["composition"] for f in top.values()]


def test_groups_from_metadata_show_the_column_that_is_set():
    names = ["age", "red", "green"]
    network = nets.network([3, 5, 2], features=names, groups={"colour": ["red", 2]})

    result = pellucid.fcp(network, [[30, 0, 1]], target=0)

    colour = next(f for f in result.top_features()[0] if f["name"] == "colour")
    assert colour["value"] == "green"
    assert colour["composition"] == result.compositions[0, 0, 2]


def test_layers_and_heads_can_be_chosen():
    body = reply(nets.network([3, 5, 4, 2]), [[1, 2, 3]], layers=["hidden_2"])
    assert [layer["name"] for layer in body["explanations"][0]["layers"]] == ["hidden_2"]

    network = pellucid.load(nets.CORPUS / "extend_two_heads/model.onnx")
    (explanation,) = reply(network, np.ones((1, 13)), head="amount", top=1)["explanations"]
    assert explanation["prediction"] == explanation["output"][3]
    largest = max(explanation["compositions"][3], key=abs)
    assert explanation["top_features"][0]["composition"] == largest


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"layers": ["hidden_9"]}, "no layer 'hidden_9'"),
        ({"target": "cat"}, "no class 'cat'"),
        ({"head": "other"}, "no output 'other'"),
        ({"top": 0}, "'top'"),
        ({"tpo": 1}, "'tpo'"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(pellucid.OptionError, match=cause):
        pellucid.fcp(nets.network([2, 3, 2]), [[1, 2]], **options)


def test_cost_covers_the_reply():
    network, options = nets.network([4, 6, 3]), FcpOptions(layers="all")
    explanations = reply(network, np.ones((5, 4)), layers="all")["explanations"]
    numbers = sum(
        np.size(e["compositions"]) + np.size(e["layers"][0]["compositions"]) for e in explanations
    )
    assert numbers <= cost(network, 5, options)[1] <= 2 * numbers
