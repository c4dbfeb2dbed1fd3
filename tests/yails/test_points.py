"""The sum of points, and the index behind it, against plain versions."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.yails.streams import pool_rules, tickets, trained, weather
from yails_stream import YAILSClassifier
from yails_stream.data.text import words
from yails_stream.rules.thresholds import short_threshold


def with_rare_class(examples):
    return [(x, "flood" if (x["humidity"] or 0) > 97 else y) for x, y in examples]


def plain_points(model, weights):
    """The formula of docs/algorithm.md. `weights` is by kind, then by class."""
    state, n_classes = model._engine.state, len(model.classes)
    weights, is_common = weights[:, :n_classes], state.classes.is_common[:n_classes] > 0
    means = weights[:, is_common].mean(axis=1, keepdims=True)
    return np.where(is_common, means[0] + state.points.blend @ (weights - means), weights[0])


def plain_base(model):
    state, n_classes = model._engine.state, len(model.classes)
    weights = state.points.weights[0].astype(float)
    weights[0, :n_classes] += np.log(
        state.classes.weights[:n_classes] / state.classes.weights.sum()
    )
    return plain_points(model, weights) + state.classes.correction[:n_classes]


@pytest.mark.parametrize("change", [list, with_rare_class])
def test_a_score_is_the_base_plus_the_points_of_the_printed_rules_that_match(change):
    model = trained(change(weather(3000)))
    state, rules = model._engine.state, pool_rules(model)
    slots = {rule_id: slot for slot, rule_id in enumerate(state.pool.rule_id.tolist())}
    assert state.classes.n_common == 3
    for x, _ in weather(20, seed=2):
        matching = [state.points.weights[slots[rule.id]] for rule in rules if rule.matches(x)]
        odds = np.exp(plain_base(model) + sum(plain_points(model, each) for each in matching))
        assert list(model.predict_proba_one(x).values()) == pytest.approx(
            odds / odds.sum(), rel=0.01
        )


@pytest.mark.parametrize("change", [list, with_rare_class])
def test_an_explanation_adds_up_to_the_log_odds(change):
    model = YAILSClassifier(text_attributes=["note"], redundancy="full")
    trained(change(tickets(6000)), model)
    base, n_checked = dict(zip(model.classes, plain_base(model), strict=True)), 0
    for x, _ in tickets(60, seed=1):
        explanation = model.explain_one(x)
        if not explanation.withheld:
            chances = explanation.probabilities
            label, rival = sorted(chances, key=chances.get, reverse=True)[:2]
            points = sum(part.points for part in explanation.contributions)
            log_odds = math.log(chances[label] / chances[rival])
            assert base[label] - base[rival] + points == pytest.approx(log_odds, abs=0.01)
            n_checked += 1
    assert n_checked > 10


def test_the_index_that_is_kept_step_by_step_equals_one_built_afresh():
    model = trained(tickets(5000), YAILSClassifier(max_rules=100))
    kept, fresh = (
        each._engine.state.bins for each in (model, model.clone(include_attributes=True))
    )
    assert kept.refusing.any()
    for name in ("cells", "in_use", "refusing"):
        np.testing.assert_array_equal(getattr(kept, name), getattr(fresh, name))


def test_no_two_rules_test_the_same():
    rules = pool_rules(trained(weather(3000)))
    assert len({rule.conditions for rule in rules}) == len(rules) > 100


def test_an_id_that_changes_its_ways_is_followed():
    rng, model = np.random.default_rng(0), YAILSClassifier()
    for shift in (0, 1):
        shops = rng.integers(2000, size=60_000)
        model.learn_many(pd.DataFrame({"shop": shops.astype(str)}), (shops + shift) % 2)
    assert (
        np.mean([model.predict_one({"shop": str(shop)}) != shop % 2 for shop in range(2000)]) > 0.9
    )


@settings(max_examples=200)
@given(st.one_of(st.text(max_size=40), st.text(st.characters(max_codepoint=127), max_size=40)))
def test_kernels_split_text_as_the_library_does(text):
    model = YAILSClassifier(text_attributes=["t"])
    model.learn_one({"t": text}, "a")
    engine = model._engine
    learned = [engine.spelled_at(place)[1] for place in range(engine.state.values.n_entries)]
    assert sorted(learned) == sorted(set(words(text)))


def test_a_short_threshold_parts_any_two_numbers():
    numbers = [-np.inf, -1e308, -3.0, -5e-324, 0.0, 1e-9, 1.00001, 1.00002, 1e22, 1e308, np.inf]
    numbers += [np.nextafter(1.00002, 2)]
    for below, above in itertools.combinations(sorted(numbers), 2):
        assert below <= short_threshold(below, above) < above
