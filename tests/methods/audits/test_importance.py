import io
import tracemalloc

import numpy as np
import pyarrow.parquet as pq
import pytest

import pellucid
from pellucid.methods import passes
from pellucid.methods.importance import Importance, ImportanceOptions
from pellucid.methods.lines import writing
from pellucid.tables import bind
from tests import nets
from tests.methods.audits.models import SHAPES, assert_survives_json, linear, load, table_for


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(passes, "_TASK_SECONDS", 1e-5)
    monkeypatch.setattr(passes, "_CHUNK_COMPOSITIONS", 2000)


def exported(network, data, **options):
    analysis, sink = (
        Importance(network, bind(network, data), ImportanceOptions(**options)),
        io.BytesIO(),
    )
    with writing(lambda: sink) as analysis.write_lines:
        analysis.run()
    return pq.read_table(sink).to_pandas()


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("name", SHAPES)
def test_it_is_the_mean_of_each_rows_fcp(name):
    network = load(name)
    table = table_for(network)
    for head in network.heads:
        each = pellucid.fcp(network, table, layers="all", head=head.name)
        own = head.composition(each.compositions, each.classes)

        result = pellucid.importance(network, table, head=head.name, shapley_rows=0)

        assert result.feature_importance == pytest.approx(abs(own).mean(0), abs=1e-5)
        assert result.group_importance == pytest.approx(abs(each.grouped).mean(0), abs=1e-5)
        assert [entry.label for entry in result.by_class] == list(head.classes or ())
        for index, entry in enumerate(result.by_class):
            assert entry.rows == (chosen := each.classes == index).sum()
            if entry.rows:
                assert entry.feature_composition == pytest.approx(own[chosen].mean(0), abs=1e-5)
                assert entry.group_importance == pytest.approx(
                    abs(each.grouped[chosen]).mean(0), abs=1e-5
                )
        for layer in result.layers[:-1]:
            activations, parts = each.layers[layer.name]
            grouped = abs(network.sum_groups(parts)).mean(0)
            assert layer.feature_composition == pytest.approx(parts.mean(0), abs=1e-5)
            assert layer.group_importance == pytest.approx(grouped, abs=1e-5)
            assert layer.active_share == pytest.approx((activations != 0).mean(0))
            assert [top[0] for top in layer.top_groups] == [
                result.groups[best] for best in grouped.argmax(axis=1)
            ]
        lines = exported(network, table, head=head.name)
        assert lines[list(network.features)].to_numpy() == pytest.approx(own, abs=1e-5)
        assert lines["prediction"].tolist() == pytest.approx(each.predictions, abs=1e-3)
        assert lines["row"].tolist() == list(range(1, len(table) + 1))
        assert_survives_json(result)


def test_a_class_that_is_never_predicted_has_null_and_not_zero():
    network = linear([[1, -1], [3, -3]], last="Softmax", classes=["yes", "no"])

    yes, no = pellucid.importance(network, [[1, 1], [1, 1]]).by_class

    assert yes.feature_importance.tolist() == [0.25, 0.75]
    assert (no.rows, no.feature_importance, no.group_composition) == (0, None, None)


def test_each_number_of_a_regression_is_an_output():
    network = linear([[1, 0], [0, 1]], task="regression")
    first, second = network.output_names

    by_default, asked = (pellucid.importance(network, [[1, 2]], head=h) for h in (None, second))

    assert (by_default.head, by_default.feature_importance.tolist()) == (first, [1, 0])
    assert (asked.head, asked.feature_importance.tolist()) == (second, [0, 1])
    with pytest.raises(pellucid.OptionError, match="no output 'other'"):
        pellucid.importance(network, [[1, 2]], head="other")


def test_the_table_of_rows_keeps_features_that_are_named_like_its_own_columns():
    network = linear([[1, 0], [3, 0]], features=["row", "prediction"], classes=["a", 1])

    assert exported(network, [[1, 1]]).to_dict("records") == [
        {"row_": 1, "prediction_": "a", "row": 0.25, "prediction": 0.75}
    ]


@pytest.mark.usefixtures("small_chunks")
def test_threads_do_not_change_the_answer_and_errors_name_the_row():
    network = nets.network([6, 9, 3])
    rows = bind(network, table_for(network, 2000))
    one, three = (
        Importance(network, rows, ImportanceOptions(shapley_rows=9), n).run() for n in (1, 3)
    )
    assert one.to_json() == three.to_json()

    with pytest.raises(pellucid.DataError, match="Row 1501 "):
        pellucid.importance(linear([[1e30]]), np.eye(2000, 1, -1500) * 1e30)


def test_memory_does_not_grow_with_the_rows():
    network = nets.network([20, 40, 20, 2])

    def peak(count):
        rows = bind(network, np.random.default_rng(0).normal(size=(count, 20)))
        tracemalloc.start()
        Importance(network, rows, ImportanceOptions(shapley_rows=9)).run()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(10)
    assert peak(100_000) < 1.5 * peak(10_000)
