"""What holds on any stream, with any parameters."""

import math
import pickle
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.paper import plain
from tests.yails.streams import trained
from yails_stream import YAILSClassifier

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
        "promote_on": st.sampled_from(["predict", "label"]),
        "quality": st.sampled_from(["m-estimate", "paper"]),
        "seed": st.integers(0, 3),
    }
)
quick = settings(max_examples=25)


def check_counts(model, examples):
    rules = model.foreground + model.background
    assert len({rule.id for rule in rules}) == len(rules) <= model.max_rules
    for rule in rules:
        found = [y for _, y in plain.covered(rule.conditions, examples[-model.window :])]
        assert rule.support == len(found)
        assert rule.consistency * rule.support == pytest.approx(found.count(rule.label))
        assert len({c.feature for c in rule.conditions}) == len(rule.conditions)
        assert len(rule.conditions) <= model.max_conditions


@quick
@given(params, streams)
def test_counts_equal_a_recount(params, examples):
    examples = [({"number": -1, "mixed": "a"}, "x"), *examples]  # so that both hold numbers
    check_counts(trained(examples, YAILSClassifier.paper(**params)), examples)


@quick
@given(params, streams, rows)
def test_an_explanation_agrees_with_its_prediction(params, examples, x):
    model = trained(examples, YAILSClassifier.paper(**params))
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
@given(params, streams, st.integers(0, 70))
def test_a_save_and_load_at_any_point_gives_the_same_model(params, examples, stop):
    paused = pickle.loads(pickle.dumps(trained(examples[:stop], YAILSClassifier.paper(**params))))
    reordered = [(dict(reversed(x.items())), y) for x, y in examples[stop:]]
    assert (
        trained(reordered, paused).to_bytes()
        == trained(examples, YAILSClassifier.paper(**params)).to_bytes()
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
    model, resumed = (YAILSClassifier.paper(window=300, max_rules=100) for _ in range(2))
    for stop in range(250, 3001, 250):
        resumed = trained(examples[stop - 250 : stop], pickle.loads(pickle.dumps(resumed)))
        assert trained(examples[stop - 250 : stop], model).to_bytes() == resumed.to_bytes()
        check_counts(model, examples[:stop])


def test_sparse_rows_and_many_classes():
    rng = random.Random(0)
    examples = [
        ({f"word {rng.randrange(300)}": 1 for _ in range(20)} | {"kind": f"k{n % 40}"}, n % 40)
        for n in range(1200)
    ]
    model = trained(examples[:600], YAILSClassifier.paper())
    resumed = trained(examples[600:], YAILSClassifier.from_bytes(model.to_bytes()))
    assert trained(examples[600:], model).to_bytes() == resumed.to_bytes()
    assert sum(model.predict_one(x) == y for x, y in examples[:200]) > 190
