"""A rare class's scores do not depend on when its labels came."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.yails.streams import trained
from yails_stream import YAILSClassifier

ORDERS = {"mixed": 0, "rare last": 1, "rare first": -1}


def days(n_days, n_rows, order, seed=0):
    """1% of rows are true, or half where the amount is over 980."""
    rng = np.random.default_rng(seed)
    for _ in range(n_days):
        amounts = rng.uniform(0, 1000, n_rows).round(2)
        y = rng.random(n_rows) < np.where(amounts > 980, 0.5, 0.01)
        rows = np.argsort(y * ORDERS[order], kind="stable")
        yield pd.DataFrame({"amount": amounts[rows]}), y[rows]


@pytest.mark.parametrize("in_batches", [False, True])
@pytest.mark.parametrize("order", ORDERS)
def test_each_days_rare_labels_come_together(order, in_batches):
    model = YAILSClassifier()
    for X, y in days(20, 1000, order):
        if in_batches:
            model.answer_then_learn_many(X, y)  # which, unlike learn_many, keeps the order
        else:
            trained(zip(X.to_dict("records"), y.tolist(), strict=True), model)
    usual = model.predict_proba_many(pd.DataFrame({"amount": np.arange(10, 950, 10)}))[True]
    assert usual.mean() == pytest.approx(0.01, rel=0.35)
    assert model.predict_proba_one({"amount": 10})[True] < 0.04
    assert model.predict_proba_one({"amount": 992})[True] == pytest.approx(0.5, abs=0.2)


def payments(n_rows, rng, usual):
    shops, amounts = rng.zipf(1.3, n_rows) % 500, rng.random(n_rows)
    risk = np.random.default_rng(1).normal(0, 1, 500)[shops] + 4 * amounts - 1.5
    is_fraud = rng.random(n_rows) < 1 / (1 + np.exp(5 - risk))
    X = pd.DataFrame({"shop": [f"s{shop}" for shop in shops], "amount": amounts})
    X["kind"] = rng.random(n_rows)
    return X, np.where(is_fraud, "fraud", np.array(usual)[(X.kind * len(usual)).astype(int)])


def scores_in_files(order, usual, density=1.0):
    """Answer and then learn ten files. Return the ROC-AUC, and the mean score over the rate."""
    rng, model, scores, truths = np.random.default_rng(0), YAILSClassifier(), [], []
    for file in range(10):
        X, y = payments(4000, rng, usual)
        if file >= 3:
            scores += model.predict_proba_many(X)["fraud"].tolist()
            truths += (y == "fraud").tolist()
        places, is_fraud = np.arange(len(y), dtype=float), y == "fraud"
        if ORDERS[order]:  # spread through one end of the file, among so many other rows
            offsets = np.linspace(0, is_fraud.sum() * (1 / density - 1), is_fraud.sum()) - 0.5
            places[is_fraud] = len(y) - offsets if ORDERS[order] > 0 else offsets
        rows = np.argsort(places, kind="stable")
        model.answer_then_learn_many(X.iloc[rows], y[rows])
    return roc_auc_score(truths, scores), np.mean(scores) / np.mean(truths)


@pytest.mark.parametrize("usual", [["ok"], ["ok", "declined"]], ids=["one usual class", "two"])
def test_labels_in_files_rank_as_well_and_keep_their_rate(usual):
    mixed, _ = scores_in_files("mixed", usual)
    assert mixed > 0.7
    for order, density in [("rare last", 1), ("rare first", 1), ("rare last", 0.5)]:
        area, ratio = scores_in_files(order, usual, density)
        assert area > mixed - 0.02
        assert ratio == pytest.approx(1, abs=0.3)


def test_the_first_file_of_chargebacks_and_then_the_rest():
    rng, model = np.random.default_rng(0), YAILSClassifier()
    model.learn_many(*payments(20_000, rng, ["ok"]))
    (X, y), (later, truth) = payments(3000, rng, ["ok"]), payments(20_000, rng, ["ok"])
    for label in ("fraud", "ok"):
        model.learn_many(X[y == label], y[y == label])
        mean = model.predict_proba_many(later)["fraud"].mean()
        assert mean == pytest.approx((truth == "fraud").mean(), rel=0.35)


def test_a_rate_that_truly_moves_is_followed():
    rng, model = np.random.default_rng(0), YAILSClassifier()
    for rate, n_rows in [(0.01, 30_000), (0.05, 4000)]:
        model.learn_many(pd.DataFrame({"a": rng.random(n_rows)}), rng.random(n_rows) < rate)
    scores = model.predict_proba_many(pd.DataFrame({"a": rng.random(1000)}))[True]
    assert scores.mean() == pytest.approx(0.05, rel=0.35)
