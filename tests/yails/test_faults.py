"""Inputs that once misled or broke the learner, each tried through public calls alone."""

import datetime as dt
import random

import numpy as np
import pandas as pd
import pytest

from tests.rules.databases import SQLite
from tests.yails.streams import trained
from yails_stream import YAILSClassifier, parse_rule


def guests(n, seed):
    """Three buyers in ten have no customer id, and of those the large orders are fraud."""
    rng = random.Random(seed)
    for _ in range(n):
        customer = None if rng.random() < 0.3 else f"c{rng.randrange(100)}"
        amount = round(rng.uniform(0, 1000), 2)
        is_fraud = customer is None and amount > 500
        yield {"customer": customer, "amount": amount}, "fraud" if is_fraud else "ok"


def check_rules_print_export_and_load(model):
    examples = list(guests(300, seed=100))
    rows = [x for x, _ in examples]
    for rule in model.foreground:
        assert parse_rule(str(rule)) == (rule.conditions, rule.label)
    for x in rows:
        answer = model.explain_one(x)
        assert answer.source != "foreground" or answer.rule.matches(x)
    exported = SQLite().check(model.freeze(), rows)
    assert "fraud" in exported
    loaded = YAILSClassifier.from_bytes(model.to_bytes())
    assert sum(loaded.predict_one(x) == y for x, y in examples) > 285


@pytest.mark.parametrize("seed", range(10))
def test_guests_get_rules_that_print_and_export_in_a_model_that_loads(seed):
    check_rules_print_export_and_load(trained(guests(6000, seed)))


@pytest.mark.parametrize("seed", range(10))
def test_guests_after_customers_are_forgotten(seed):
    examples = list(guests(6000, seed))
    model = trained(examples[:1000])
    for start in range(1000, 6000, 500):
        for customer in range(start // 100, start // 100 + 5):
            model.forget("customer", f"c{customer}")
        assert all(rule.conditions for rule in model.foreground)
        trained(examples[start : start + 500], model)
    check_rules_print_export_and_load(model)


@pytest.mark.parametrize("share", [0.2, 0.6, 0.01])
def test_being_unknown_is_evidence(share):
    rng = np.random.default_rng(0)
    is_bad = rng.random(6000) < share
    X = pd.DataFrame({"income": np.where(is_bad, np.nan, rng.lognormal(10, 1, 6000))})
    model = YAILSClassifier()
    model.learn_many(X.assign(age=rng.integers(18, 80, 6000)), np.where(is_bad, "bad", "good"))
    assert model.predict_proba_one({"income": None, "age": 40})["bad"] > 0.9
    assert model.predict_proba_one({"income": 30_000, "age": 40})["bad"] < 0.02
    assert "IF income is unknown THEN bad" in map(str, model.foreground)
    assert model.freeze().predict_one({"income": None, "age": 40}) == "bad"


def test_an_expert_may_test_for_an_unknown_value():
    model = trained(guests(500, 0))
    rule = model.add_rule("IF customer is unknown AND amount is known THEN review")
    rows = [{"amount": 1}, {"amount": 1, "customer": None}, {"amount": 1, "customer": "c1"}, {}]
    assert [model.predict_one(x) == "review" for x in rows] == [True, True, False, False]
    assert rule.support == sum(x["customer"] is None for x, _ in guests(500, 0))


def mistakes_after_a_drift(model, n_before, disturb):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((n_before + 4000, 3)), columns=list("abc"))
    model.learn_many(X[:n_before], X.a[:n_before] > 0.5)
    disturb(model)
    later, truth = X[n_before:], (X.b[n_before:] > 0.5).to_numpy()
    return (model.predict_then_learn_many(later, truth) != truth).sum()


@pytest.mark.parametrize(
    "start",
    [
        lambda model: model.learn_one({"a": 0.1, "b": 0.1, "c": 0.1}, "stray"),
        lambda model: model.add_rule("IF c > 2 THEN review"),
    ],
    ids=["label", "expert"],
)
def test_one_stray_class_changes_little(start):
    plain, model = YAILSClassifier(), YAILSClassifier()
    start(model)
    found = [mistakes_after_a_drift(each, 100_000, id) for each in (plain, model)]
    assert found[1] < 1.5 * found[0] < 600
    assert model.preview_rule("IF a >= 0 THEN true").support > 3900  # all since the drift
    assert {c.feature for rule in model.foreground if not rule.expert for c in rule.conditions} == {
        "b"
    }


def test_one_huge_weight_changes_little():
    def weigh(model):
        model.learn_one({"a": 0.9, "b": 0.1, "c": 0.5}, True, w=1e9)

    plain, heavy = (mistakes_after_a_drift(YAILSClassifier(), 5000, each) for each in (id, weigh))
    assert heavy < 1.5 * plain < 600


def test_each_of_300_numbers_decides_its_class():
    rng = np.random.default_rng(0)
    numbers, classes = rng.integers(300, size=9000), rng.permutation(300)
    model = YAILSClassifier()
    model.learn_many(pd.DataFrame({"a": numbers}), classes[numbers])
    assert (model.predict_many(pd.DataFrame({"a": np.arange(300)})) == classes).sum() >= 290


def test_each_of_1000_categories_decides_its_class():
    codes = np.random.default_rng(0).integers(1000, size=8000)
    X = pd.DataFrame({"code": [f"c{code}" for code in codes]})
    is_right = YAILSClassifier().predict_then_learn_many(X, codes) == codes
    could_be_known = pd.Series(codes).duplicated()
    assert is_right[4000:].mean() > could_be_known[4000:].mean() - 0.03


def wide_rows(n_rows, n_features, rng):
    return [{f"f{at}": rng.gauss(0, 1) for at in range(n_features)} for _ in range(n_rows)]


def test_a_date_that_comes_late_to_a_wide_stream_is_a_date():
    rng, start, middle = random.Random(0), dt.date(2024, 1, 1), dt.date(2024, 7, 1)
    first, *rows = wide_rows(3000, 70, rng)
    rows = [x | {"day": start + dt.timedelta(rng.randrange(365))} for x in rows]
    model = trained([(first, False), *((x, x["day"] > middle) for x in rows)])
    assert any(str(rule).startswith("IF day > 2024-07-0") for rule in model.foreground)
    days = [{"day": day.isoformat()} for day in (start, middle, dt.date(2024, 12, 1))]
    assert SQLite().check(model.freeze(), [first | day for day in days]) == [False, False, True]


def test_a_sparse_amount_in_a_wide_stream_gets_its_threshold():
    rng = random.Random(0)
    rows = wide_rows(12_000, 64, rng)
    rows = [x | {"refund": rng.randrange(1, 1000)} if rng.random() < 0.05 else x for x in rows]
    model = trained((x, x.get("refund", 0) > 500) for x in rows)
    for answer in (model.predict_one, model.freeze().predict_one):
        found = [answer(x | {"refund": refund}) for x in rows[:20] for refund in (300, 700)]
        assert found == [False, True] * 20


@pytest.mark.parametrize("nominal", [None, ["f"]])
@pytest.mark.parametrize("taught", [(False, True), (0, 1)])
def test_true_and_1_are_one_value(taught, nominal):
    examples = [({"f": taught[0]}, "no"), ({"f": taught[1]}, "yes")] * 100
    model = trained(examples, YAILSClassifier(nominal))
    rows = [{"f": value} for value in (False, 0, 0.0, True, 1, 1.0)]
    for answer in (model.predict_one, model.freeze().predict_one):
        assert list(map(answer, rows)) == ["no"] * 3 + ["yes"] * 3
    assert model.predict_many(pd.DataFrame({"f": [0, 1]})).tolist() == ["no", "yes"]
    trained([({"f": False}, "no"), ({"f": 1}, "yes")], model)
    model.add_rule("IF f = true THEN review")
    assert list(map(model.predict_one, rows)) == ["no"] * 3 + ["review"] * 3
    assert model.forget("f", 1).n_examples == 101
