"""A batch that is grouped by class is interleaved, and any other keeps its order."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import load_digits

from tests.yails.streams import as_frame, trained, weather
from yails_stream import InputError, YAILSClassifier
from yails_stream.data.ordering import learning_order


def in_runs(classes, lengths):
    return np.repeat(np.array(classes), lengths)


def drawn_runs(n_runs, n_classes, length, seed):
    return in_runs(np.random.default_rng(seed).integers(n_classes, size=n_runs), length)


GROUPED = {
    "sorted": in_runs(range(10), 180),
    "three short classes": in_runs(range(3), 50),
    "two sorted files": in_runs([*range(10), *range(10)], 90),
    "two files in different orders": in_runs([0, 1, 2, 3, 2, 0, 3, 1], 200),
    "300 classes of 5 rows": in_runs(range(300), 5),
    "two such files": in_runs([*range(300), *range(300)], 5),
    "a rare class last": in_runs([0, 1], [990, 10]),
}


@pytest.mark.parametrize("name", GROUPED)
def test_each_class_is_spread_evenly_in_its_own_order(name):
    labels = GROUPED[name]
    order = learning_order(labels)
    assert sorted(order) == list(range(len(labels)))
    assert order.tolist() == learning_order(labels.max() - labels).tolist()
    mixed = labels[order]
    assert list(dict.fromkeys(mixed)) == list(dict.fromkeys(labels))
    for label, count in enumerate(np.bincount(labels)):
        assert np.all(np.diff(order[mixed == label]) > 0)
        assert abs(np.sum(mixed[: len(mixed) // 2] == label) - count / 2) <= 1.5


def test_a_class_does_not_foretell_the_next():
    labels = GROUPED["sorted"]
    mixed = labels[learning_order(labels)]
    followers = pd.crosstab(mixed[:-1], mixed[1:], normalize="index")
    assert followers.to_numpy().max() < 0.2


@pytest.mark.parametrize(
    "labels",
    [
        in_runs([], 0).astype(int),
        in_runs([0], 5000),
        in_runs([0, 1], 50),
        in_runs([0, 1], [997, 3]),
        in_runs([0, 1] * 20, 100),
        np.arange(1000),
        np.arange(1000) % 24,
    ],
)
def test_other_batches_keep_their_order(labels):
    assert learning_order(labels) is None


@pytest.mark.parametrize("n_rows", [100, 200, 500, 1000, 4000])
@pytest.mark.parametrize(("n_classes", "length"), [(2, 1), (2, 4), (40, 10)])
def test_streams_with_natural_runs_keep_their_order(n_rows, n_classes, length):
    for seed in range(20):
        assert learning_order(drawn_runs(n_rows // length, n_classes, length, seed)) is None


@pytest.mark.parametrize("method", ["learn_many", "warm_start"])
def test_sorted_digits_are_learned_as_well_as_shuffled_ones(method):
    X, y = load_digits(return_X_y=True)
    rows = np.random.default_rng(0).permutation(len(y))
    shuffled, held_out = rows[:1300], rows[1300:]
    scores = []
    for taught in shuffled, shuffled[np.argsort(y[shuffled], kind="stable")]:
        model = YAILSClassifier()
        getattr(model, method)(X[taught], y[taught])
        scores.append(np.mean(model.predict_many(X[held_out]) == y[held_out]))
    assert scores[1] > max(scores[0] - 0.02, 0.93)


SORTED = sorted(weather(600, unknown=0.1), key=lambda example: example[1])


def test_rows_keep_their_labels_and_weights():
    X, y = as_frame(SORTED)
    weights, looped, model = 1 + np.arange(600) % 3, YAILSClassifier(), YAILSClassifier()
    for row in learning_order(pd.factorize(y)[0]):
        looped.learn_one(*SORTED[row], w=weights[row])
    model.learn_many(X, y, w=weights)
    assert model.to_bytes() == looped.to_bytes()


def test_sparse_rows_keep_their_entries():
    counts, y = np.random.default_rng(0).poisson(0.3, (300, 6)), in_runs(range(3), 100)
    rows = [{name: n for name, n in enumerate(row) if n} for row in counts.tolist()]
    model = YAILSClassifier()
    model.learn_many(scipy.sparse.csr_array(counts), y)
    assert model.to_bytes() == trained((rows[i], y[i]) for i in learning_order(y)).to_bytes()


@pytest.mark.parametrize("method", ["predict_then_learn_many", "answer_then_learn_many"])
def test_rows_that_are_answered_keep_their_order(method):
    model = YAILSClassifier()
    getattr(model, method)(*as_frame(SORTED))
    assert model.to_bytes() == trained(SORTED).to_bytes()


def test_an_error_names_the_row_as_it_was_given():
    days = ["2024-02-25"] * 300
    days[250] = 45_000
    model = YAILSClassifier()
    with pytest.raises(InputError, match="'day' in row 250"):
        model.learn_many({"day": days}, in_runs(range(3), 100))
    assert model.n_learned == 0
