"""What holds for any stream, however mixed its values."""

import math
import pickle
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.yails.streams import pool_rules, trained
from yails_stream import YAILSClassifier, parse_rule

numbers = st.one_of(st.integers(-3, 3), st.floats(), st.floats(0, 1))
categories = st.sampled_from(["a", "b", "c", "", "2", "n/a", "nan", True, False])
values = st.one_of(st.none(), numbers, categories)
FEATURES = {"number": numbers, "text": categories, "mixed": values, "code": values}
rows = st.fixed_dictionaries({}, optional=FEATURES)
labels = st.sampled_from(["x", "y", 3])
streams = st.lists(st.tuples(rows, labels), min_size=15, max_size=70)
params = st.fixed_dictionaries(
    {
        "nominal_attributes": st.just(["code"]),
        "window": st.sampled_from([1, 7, 65, 1024]),
        "max_rules": st.sampled_from([2, 20, 70]),
        "max_conditions": st.integers(1, 4),
        "redundancy": st.sampled_from(["dynamic", "static", "full"]),
        "min_reliability": st.sampled_from([0.0, 0.9]),
        "seed": st.integers(0, 3),
    }
)
quick = settings(max_examples=50)


@quick
@given(params, streams)
def test_rules_have_their_own_ids_and_test_each_feature_once(params, examples):
    model = trained(examples, YAILSClassifier(**params))
    rules = model.foreground + model.background
    assert len({rule.id for rule in rules}) == len(rules) == len(model.to_dataframe())
    for rule in rules:
        assert parse_rule(str(rule)) == (rule.conditions, rule.label)
        assert len({condition.feature for condition in rule.conditions}) == len(rule.conditions)


def check_matches(model, x):
    """The pool's rules that add points are just those that match as they are printed."""
    rules = {rule.id: rule for rule in pool_rules(model)}
    parts = [part for part in model.explain_one(x).contributions if part.rule.id in rules]
    matching = {rule.id for rule in rules.values() if rule.matches(x)}
    if not model._engine.query.n_filled:
        assert {part.rule.id for part in parts} == matching
    for part in parts:  # where values were filled in, only those can have been in doubt
        assert all(x.get(condition.feature) is None for condition in part.failed + part.unknown)


@quick
@given(params, streams, st.lists(rows, min_size=1, max_size=8))
def test_the_rules_that_add_points_are_the_printed_rules_that_match(params, examples, queries):
    model = trained(examples, YAILSClassifier(**params | {"redundancy": "full"}))
    for x in queries + [x for x, _ in examples[-5:]]:
        check_matches(model, x)


@quick
@given(params, streams, rows)
def test_an_explanation_agrees_with_its_prediction(params, examples, x):
    model = trained(examples, YAILSClassifier(**params))
    explanation, answer, probabilities = (
        model.explain_one(x),
        model.answer_one(x),
        model.predict_proba_one(x),
    )
    assert explanation.label == answer.label == model.predict_one(x)
    assert explanation.probabilities == answer.probabilities == probabilities
    assert probabilities[explanation.label] == max(probabilities.values())
    assert math.isclose(sum(probabilities.values()), 1)
    assert (explanation.source == "prior") == (explanation.rule is None) == (answer.rule is None)
    if explanation.rule is not None:
        assert answer.rule == (explanation.rule.id, str(explanation.rule))
        assert explanation.rule in [contribution.rule for contribution in explanation.contributions]
        assert sum(abs(c.share) for c in explanation.contributions) == pytest.approx(1)


@quick
@given(
    params,
    st.lists(st.tuples(st.fixed_dictionaries(FEATURES), labels), min_size=15, max_size=50),
    st.lists(st.integers(0, 50), max_size=4),
)
def test_any_split_into_batches_gives_the_same_model(params, examples, cuts):
    model, bounds = YAILSClassifier(**params), sorted([0, *cuts, len(examples)])
    for part in map(slice, bounds, bounds[1:]):
        X = pd.DataFrame([x for x, _ in examples[part]], dtype=object)
        model.learn_many(X, [y for _, y in examples[part]])
    assert model.to_bytes() == trained(examples, YAILSClassifier(**params)).to_bytes()


@quick
@given(params, streams, st.integers(0, 70))
def test_a_save_and_load_at_any_point_gives_the_same_model(params, examples, stop):
    paused = pickle.loads(pickle.dumps(trained(examples[:stop], YAILSClassifier(**params))))
    reordered = [(dict(reversed(x.items())), y) for x, y in examples[stop:]]
    assert (
        trained(reordered, paused).to_bytes()
        == trained(examples, YAILSClassifier(**params)).to_bytes()
    )


def restless(n, rng):
    """Thresholds that keep moving, more categories than bins, and features that come and go."""
    for row in range(n):
        era = row // 400
        shop = f"shop {era * 25 + int(rng.expovariate(1 / 30))}"
        amount = rng.gauss(era, 1) * 10 ** (era % 3)
        x = {
            "time": row,
            "shop": shop,
            "amount": rng.choice([amount, amount, amount, None, math.inf, "n/a"]),
            "late": amount if era > 1 and rng.random() < 0.6 else rng.choice([shop, shop, "12"]),
            f"sensor {row // 150}": rng.random(),
        }
        yield x, rng.choice([shop[-1] in "123", amount > era, "other"])


def test_a_restless_stream_keeps_the_model_sound():
    examples = list(restless(3000, random.Random(0)))
    model = resumed = YAILSClassifier(window=20, max_rules=100, redundancy="full")
    for stop in range(250, 3001, 250):
        resumed = trained(examples[stop - 250 : stop], pickle.loads(pickle.dumps(resumed)))
        assert trained(examples[stop - 250 : stop], model).to_bytes() == resumed.to_bytes()
        for x, _ in examples[stop - 5 : stop + 5]:
            check_matches(model, x)
