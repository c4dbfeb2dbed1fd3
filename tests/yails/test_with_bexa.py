import pandas as pd
import pytest

from tests.yails.streams import accuracy, as_frame, trained, weather
from yails_stream import BEXAClassifier, InputError, YAILSClassifier

PAST, NEXT = list(weather(400, noise=0)), list(weather(200, seed=1, noise=0))


def test_a_warm_start_makes_bexas_rules_the_foreground():
    X, y = as_frame(PAST)
    model = YAILSClassifier()
    model.warm_start(X, y)
    expected = BEXAClassifier(max_conditions=4, post_prune=False).fit(X, y).rules

    def meanings(rules):
        return {(rule.label, tuple(rule.matches(x) for x, _ in PAST + NEXT)) for rule in rules}

    assert meanings(model.foreground) >= meanings(expected)
    assert YAILSClassifier.from_bytes(model.to_bytes()).to_bytes() == model.to_bytes()
    assert accuracy(model, NEXT) > accuracy(YAILSClassifier(), NEXT)


def test_a_bad_warm_start_changes_nothing():
    model = YAILSClassifier()
    with pytest.raises(InputError, match="label"):
        model.warm_start(pd.DataFrame({"a": [1, 2]}), ["x", None])
    assert model.n_learned == 0


def test_distilling_sums_up_the_window_and_changes_nothing():
    model = trained([*((x, "old") for x, _ in NEXT), *PAST], YAILSClassifier(window=400))
    before, summary = model.to_bytes(), model.distill()
    assert model.to_bytes() == before
    assert 0 < len(summary.rules) < 15
    assert "old" not in {rule.label for rule in summary.rules}
    assert sum(summary.predict_one(x) == y for x, y in NEXT) / len(NEXT) > 0.9
    assert YAILSClassifier().distill().rules == []
