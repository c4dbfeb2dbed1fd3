"""Kinds of input that have broken other online learners."""

import datetime as dt
import itertools
import math
import random
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from tests.yails.streams import accuracy, pool_rules, trained, weather
from yails_stream import MAX_FEATURES, InputError, Interval, ValueSet, YAILSClassifier


def all_rules(model):
    return model.foreground + model.background


def told_apart(values, **params):
    """Each value is its own class. Returns the model once it has learned them all."""
    rows = [({"a": value}, index) for index, value in enumerate(values)]
    model = trained(rows * 60, YAILSClassifier(**params))
    assert [model.predict_one(x) for x, _ in rows] == list(range(len(values)))
    return model


def test_queries_change_nothing():
    quiet, asked = YAILSClassifier(), YAILSClassifier()
    for x, y in weather(300):
        quiet.learn_one(x, y)
        asked.learn_one(x, y)
        asked.predict_proba_one({"a": 200_000, "outlook": "hail", "temp": "n/a"})
        asked.debug_one(x)
    assert asked.to_bytes() == quiet.to_bytes()


def test_before_any_label():
    model = YAILSClassifier()
    assert (model.predict_proba_one({"a": 1}), model.predict_one({"a": 1})) == ({}, None)
    assert "nothing has been learned" in model.debug_one({"a": 1})
    assert (model.foreground, len(model.to_dataframe())) == ([], 0)


@pytest.mark.parametrize(
    ("make", "max_rules"),
    [
        *((YAILSClassifier.paper, max_rules) for max_rules in (3, 4, 8, 1024)),
        # Its search needs a slot to try new rules in, beside one for each class.
        *((YAILSClassifier, max_rules) for max_rules in (4, 8, 1024)),
    ],
)
@pytest.mark.parametrize("seed", range(5))
def test_an_early_class_keeps_its_rule_when_rules_are_few(make, seed, max_rules):
    rows = [({"a": a}, y) for a, y in [(1, 10), (2, 5), (3, 15)] for _ in range(50)]
    model = trained(rows, make(max_rules=max_rules, seed=seed))
    assert [model.predict_one({"a": a}) for a in (1, 2, 3)] == [10, 5, 15]


@pytest.mark.parametrize("load", [load_iris, load_breast_cancer, load_digits])
def test_a_sorted_table_may_be_learned_row_by_row(load):
    X, y = load(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    test, train = order[: len(y) // 4], order[len(y) // 4 :]
    train = train[np.argsort(y[train], kind="stable")]
    model = trained((dict(enumerate(X[row].tolist())), int(y[row])) for row in train)
    assert np.mean(model.predict_many(X[test]) == y[test]) > 0.88


def test_three_hundred_classes():
    labels = [f"class {index}" for index in range(300)]
    model = trained(
        ({"a": index % 20, "b": index // 20}, y) for _ in range(4) for index, y in enumerate(labels)
    )
    probabilities = model.predict_proba_one({"a": 3, "b": 3})
    assert list(probabilities) == labels
    assert sum(probabilities.values()) == pytest.approx(1)


def test_one_positive_after_a_thousand_negatives():
    model = trained([({"a": 0}, False)] * 1000 + [({"a": 1}, True)])
    for a in (0, 1):
        assert sum(model.predict_proba_one({"a": a}).values()) == pytest.approx(1)


@pytest.mark.parametrize("positive", [lambda a: a > 0.99, lambda a: 0.42 < a <= 0.43])
def test_a_rare_class_is_learned_and_keeps_its_rule(positive):
    rng = random.Random(0)
    rows = [({"a": (a := rng.random()), "b": rng.random()}, positive(a)) for _ in range(20_000)]
    model = trained(rows[:10_000])
    found = [model.predict_then_learn_one(x, y).label for x, y in rows[10_000:]]
    recalled = [label for label, (_, y) in zip(found, rows[10_000:], strict=True) if y]
    assert sum(recalled) / len(recalled) > 0.8
    assert any(rule.label and rule.consistency > 0.8 for rule in all_rules(model))


@pytest.mark.parametrize("blank", [math.nan, None, pd.NA, pd.NaT, "n/a", "7"])
def test_a_feature_that_turns_numeric_late(blank):
    rng = random.Random(0)
    model = trained(({"a": blank, "b": rng.random()}, rng.random() < 0.5) for _ in range(300))
    rows = [({"a": (a := rng.random()), "b": rng.random()}, a > 0.5) for _ in range(1000)]
    assert accuracy(trained(rows[:500], model), rows[500:]) > 0.95


def test_numbers_as_text_and_what_is_no_value():
    model = trained(
        [({"days": days}, y) for days, y in [(21, "long"), (3, "short"), ("n/a", "none")] * 40]
    )
    assert model.predict_proba_one({"days": "21"}) == model.predict_proba_one({"days": 21})
    assert model.predict_one({"days": "n/a"}) == "none"
    before = model.to_bytes()
    for bad in ([21], {"n": [21]}, b"21", 10**400, np.array([21, 22])):
        with pytest.raises(InputError, match="days"):
            model.learn_one({"new": 1, "days": bad}, "new class")
        with pytest.raises(InputError, match="days"):
            model.predict_one({"days": bad})
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("x", "y", "w", "field"),
    [
        ({"a": 1}, None, 1, "label"),
        ({"a": 1}, math.nan, 1, "label"),
        ({"a": 1}, ["x"], 1, "label"),
        ({"a": 1}, "x", -1, "weight"),
        ({"a": 1}, "x", math.inf, "weight"),
        ([1], "x", 1, "features"),
        (dict.fromkeys(range(MAX_FEATURES + 1), 0), "x", 1, "features"),
    ],
)
def test_a_bad_example_is_named_and_changes_nothing(x, y, w, field):
    model = YAILSClassifier()
    with pytest.raises(InputError, match=field):
        model.learn_one(x, y, w=w)
    assert model.to_bytes() == YAILSClassifier().to_bytes()


def test_nominal_codes():
    model = told_apart([-3, 0, 15, 10**12, 2**62, 2**62 + 1], nominal_attributes=["a"])
    assert all(isinstance(c, ValueSet) for rule in all_rules(model) for c in rule.conditions)
    assert model.predict_one({"a": 15.0}) == model.predict_one({"a": np.int64(15)}) == 2
    assert sum(model.predict_proba_one({"a": 99}).values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "values",
    [
        [-math.inf, -1e308, 0.0, 1e308, math.inf],
        [1.0, math.nextafter(1.0, 2), math.nextafter(1.0, 0)],
        [0.0, 1e-9, 1.00001, 1.00002],
        [1_700_000_000, 1_700_000_001, 1_700_000_002],
        [dt.datetime(2024, 5, 1, 12, 0, second) for second in range(3)],
        [np.datetime64(f"2024-05-0{day}", "ns") for day in (1, 2, 3)],
        [dt.timedelta(seconds=1), np.timedelta64(2_000_000_000, "ns"), dt.time(0, 0, 3)],
    ],
)
def test_close_and_extreme_values_are_told_apart_and_printed_apart(values):
    conditions = {c for rule in all_rules(told_apart(values)) for c in rule.conditions}
    assert len({str(condition) for condition in conditions}) == len(conditions)


def test_how_conditions_print():
    assert str(Interval("temp", 22.0, 28.5)) == "22 < temp <= 28.5"
    assert str(Interval("a", -0.0, 1e-9)) == "0 < a <= 1e-09"
    assert str(Interval("at", 86_400.0, None, "moment")) == "at > 1970-01-02T00:00:00Z"
    assert str(ValueSet("outlook", ("rain",), negated=True)) == "outlook != rain"
    assert str(ValueSet("a\nb", ("", "x, y", "p AND q"))) == '"a\\nb" in {"", "x, y", "p AND q"}'


def test_a_constant_column_is_in_no_rule():
    model = trained(({**x, "one": 1.0}, y) for x, y in weather(500))
    assert "one" not in {c.feature for rule in all_rules(model) for c in rule.conditions}


@pytest.mark.parametrize(
    "extra",
    [
        lambda row: {"id": f"row {row}"},
        lambda row: {f"name {row}": 1.0},
        lambda row: {f"word {row // 3}": True},
    ],
)
def test_endless_new_names_are_forgotten(extra):
    rows = [({**x, **extra(row)}, y) for row, (x, y) in enumerate(weather(9000))]
    model = trained(rows[:4000], YAILSClassifier(window=256))
    assert accuracy(model, rows[4000:]) > 0.85
    assert model.memory_used < 8e6
    assert len(model.features) < 100
    assert YAILSClassifier.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_a_frequent_category_takes_a_bin_from_rare_ones():
    rng = random.Random(0)
    shops = [f"shop {row}" for row in range(300)]
    shops += [rng.choice(["big", f"small {row}"]) for row in range(2000)]
    model = trained(({"shop": shop}, shop == "big") for shop in shops)
    assert (model.predict_one({"shop": "big"}), model.predict_one({"shop": "new"})) == (True, False)


def test_random_labels_leave_a_ten_feature_model_small():
    rng = np.random.default_rng(0)
    model = YAILSClassifier()
    model.learn_many(pd.DataFrame(rng.random((20, 10))), rng.integers(4, size=20))
    assert model._raw_memory_usage < 1e6
    model.learn_many(pd.DataFrame(rng.random((20_000, 10))), rng.integers(4, size=20_000))
    assert model._raw_memory_usage < 6e6


@pytest.mark.parametrize("make", [YAILSClassifier, YAILSClassifier.paper])
@pytest.mark.parametrize("name", ["window", "max_rules", "max_conditions"])
@pytest.mark.parametrize("size", [1, 2])
def test_tiny_capacities(make, name, size):
    model = trained(weather(300, unknown=0.1), make(**{name: size}))
    assert len(pool_rules(model)) <= model.max_rules
    assert all(len(rule.conditions) <= model.max_conditions for rule in all_rules(model))
    assert sum(model.predict_proba_one({"temp": 20}).values()) == pytest.approx(1)
    assert YAILSClassifier.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()


def test_counters_pass_two_to_the_31():
    model = trained(weather(1024))
    model._engine.state.n_learned = 2**31 - 1024
    model._engine.state.memory.n_added = 2**31 - 1024
    model._engine.state.last_id = 2**31 - 5
    model = YAILSClassifier.from_bytes(model.to_bytes())
    assert accuracy(model, list(weather(2000, seed=1))) > 0.9
    assert max(rule.id for rule in all_rules(model)) > 2**31 < model.n_learned


def test_one_condition_on_xor():
    rows = [({"a": a, "b": b}, a != b) for a, b in itertools.product((0, 1), repeat=2)] * 100
    assert {
        len(r.conditions) for r in all_rules(trained(rows, YAILSClassifier(max_conditions=1)))
    } == {1}


@pytest.mark.parametrize("make", [YAILSClassifier, YAILSClassifier.paper])
def test_a_simple_concept_gets_one_rule_per_class(make):
    model = trained([({"a": a}, a > 4) for a in range(1, 9)] * 100, make())
    assert sorted(map(str, model.foreground)) == ["IF a <= 4 THEN False", "IF a > 4 THEN True"]


def test_four_threads_predict_while_one_learns():
    examples = [({**x, f"new {row // 50}": 1}, y) for row, (x, y) in enumerate(weather(1500))]
    model, done, sums = trained(examples[:1]), threading.Event(), []

    def ask():
        while not done.is_set():
            sums.append(sum(model.predict_proba_one(examples[0][0]).values()))
            model.predict_many(pd.DataFrame([examples[0][0]]))

    threads = [threading.Thread(target=ask) for _ in range(4)]
    for thread in threads:
        thread.start()
    trained(examples[1:], model)
    done.set()
    for thread in threads:
        thread.join()
    assert sums
    assert sums == pytest.approx([1] * len(sums))
    assert model.to_bytes() == trained(examples).to_bytes()


def test_markup_stays_text_in_a_notebook():
    model = trained([({"<b>$a": a}, f"<i>{a}") for a in "xy"] * 30)
    assert "&lt;b&gt;" in model._repr_html_()
    assert "<b>" not in model._repr_html_()
    assert "<i>" not in model._repr_html_()
