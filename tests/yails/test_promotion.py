"""Redundant rules step in for the foreground, and are then promoted."""

import pytest

from tests.yails.streams import accuracy, trained, twins, weather
from yails_stream import YAILSClassifier


def with_redundant_rules(**params):
    """Returns the model, and a query that lacks the value which its foreground needs."""
    model = trained(twins(600), YAILSClassifier(**params))
    (rule,) = (rule for rule in model.foreground if rule.label == "owl")
    query = {"sound": "owl sound", "track": "owl track"}
    return model, query | {condition.feature: None for condition in rule.conditions}


def test_a_background_rule_answers_and_is_promoted_by_the_query():
    model, query = with_redundant_rules(promote_on="predict")
    explanation, before = model.explain_one(query), model.n_promotions
    assert explanation.source == "background"
    assert explanation.rule in model.background
    assert model.predict_one(query) == "owl"
    assert model.n_promotions == before + 1
    assert explanation.rule.id in [rule.id for rule in model.foreground]


@pytest.mark.parametrize(("label", "n_promoted"), [("owl", 1), ("cat", 0)])
def test_a_background_rule_is_promoted_once_the_label_bears_it_out(label, n_promoted):
    model, query = with_redundant_rules(promote_on="label")
    before = model.n_promotions
    assert (model.explain_one(query).source, model.predict_one(query)) == ("background", "owl")
    assert model.n_promotions == before
    model.learn_one(query, label)
    assert model.n_promotions == before + n_promoted
    assert (model.explain_one(query).source == "foreground") == bool(n_promoted)


@pytest.mark.parametrize("redundancy", ["static", "full"])
def test_only_dynamic_redundancy_promotes(redundancy):
    model, query = with_redundant_rules(redundancy=redundancy, promote_on="predict")
    model.predict_one(query)
    assert model.n_promotions == 0
    assert (model.explain_one(query).source == "background") == (redundancy == "full")


def test_after_a_drift_rules_are_demoted_and_accuracy_returns():
    model = trained(weather(3000))
    old_rules, demoted = set(map(str, model.foreground)), model.n_demotions
    swap = {"play": "stay", "stay": "skate", "skate": "play"}
    drifted = [(x, swap[y]) for x, y in weather(1500, seed=1)]
    trained(drifted[:500], model)
    assert accuracy(model, drifted[500:]) > 0.9
    assert model.n_demotions > demoted
    assert not old_rules & set(map(str, model.foreground))
