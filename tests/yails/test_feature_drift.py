"""Each feature's drift beside the remembered examples."""

import random

import pytest

from yails_stream import YAILSClassifier


def rows(n, seed):
    chance = random.Random(seed)
    return [
        {
            "amount": chance.random(),
            "fee": 1,
            "country": chance.choice(["de", "fr", "es"]),
            "customer": f"c{chance.randrange(10**6)}",
            "age": None if chance.random() < 0.2 else chance.randrange(18, 80),
        }
        for _ in range(n)
    ]


@pytest.fixture(scope="module")
def model():
    """A small memory keeps far more of the rare class than its share."""
    model = YAILSClassifier(window=256)
    for x in rows(20_000, 0):
        model.learn_one(x, x["amount"] > 0.98)
    return model


def test_the_same_stream_has_not_drifted(model):
    before = model.to_bytes()
    found = {each.name: each for each in model.feature_drift(rows(1000, 1))}
    assert len(found) == 5 and all(0 <= each.drift < 0.1 for each in found.values())
    assert found["age"][2:] == pytest.approx((0.2, 0.2), abs=0.05)
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("name", "value"),
    [("amount", 0.9), ("amount", "n/a"), ("fee", 0), ("fee", 2), ("country", "xx"), ("age", None)],
)
def test_only_the_feature_that_changed_has_drifted(model, name, value):
    changed = [x | {name: value} for x in rows(500, 1)] + rows(500, 2)
    assert [each.name for each in model.feature_drift(changed) if each.drift > 0.25] == [name]


def test_an_absent_feature_is_unknown_and_nothing_has_no_drift(model):
    assert {each.unknown_share for each in model.feature_drift([{}])} == {1.0}
    assert model.feature_drift([]) == YAILSClassifier().feature_drift([{"a": 1}]) == []
