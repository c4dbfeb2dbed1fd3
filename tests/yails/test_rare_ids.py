"""Rare classes whose causes are ids, in bursts or for good."""

import numpy as np
import pandas as pd
import pytest

from tests.yails.streams import pool_rules
from yails_stream import YAILSClassifier


def cards(is_bursty, n=60_000):
    """150 of 2,000 cards have 6 frauds each, together or spread out."""
    rng = np.random.default_rng(0)
    card, is_fraud = rng.integers(2000, size=n), np.zeros(n, bool)
    for stolen in range(150):
        rows = rng.integers(n - 6) + np.arange(6) if is_bursty else rng.integers(n, size=6)
        card[rows], is_fraud[rows] = stolen, True
    return pd.DataFrame({"card": [f"c{each}" for each in card], "noise": rng.random(n)}), is_fraud


@pytest.mark.parametrize("is_bursty", [True, False])
def test_the_scorecard_lists_cards_only_if_their_frauds_go_on(is_bursty):
    model = YAILSClassifier()
    model.learn_many(*cards(is_bursty))
    asked = pd.DataFrame({"card": [f"c{each}" for each in range(2000)], "noise": 0.5})
    scores = model.freeze().predict_proba_many(asked)[True]
    lift = scores[:150].mean() / scores[150:].mean()
    assert lift < 2 if is_bursty else lift > 10
    burstiness = model._engine.state.columns["burstiness"].max()
    assert burstiness > 0.8 if is_bursty else burstiness < 0.1


def test_the_whole_model_has_the_scorecards_rule_for_a_rare_class():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((30_000, 12)) * 1000).add_prefix("x")
    model = YAILSClassifier()
    model.learn_many(X, X.x0 > 987)
    (rule,) = model.foreground
    assert any(twin.conditions == rule.conditions for twin in pool_rules(model))
    assert rule.id not in {twin.id for twin in pool_rules(model)}
