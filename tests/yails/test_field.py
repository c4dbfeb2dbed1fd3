"""The jobs that users have, on generated streams. The floors sit a little under today's figures."""

import random

import numpy as np
import pandas as pd
import pytest
from river import compose, feature_extraction
from sklearn.metrics import roc_auc_score

from tests.yails.streams import trained, weather
from yails_stream import YAILSClassifier


def answered(X, y, model=None, **options):
    """Each row's answer from before it was learned: whether it was right, and its probabilities."""
    model = model or YAILSClassifier()
    found = model.answer_then_learn_many(X, y, **options)
    is_right = np.array(model.classes, object)[found.labels] == y
    return model, is_right, pd.DataFrame(found.probabilities, columns=model.classes)


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_corner_is_found(seed):
    X = pd.DataFrame(np.random.default_rng(seed).random((100_000, 4)), columns=list("abcd"))
    y = np.where((X.a > 0.955) & (X.b > 0.955), "rare", "usual")
    model, is_right, _ = answered(X, y)
    assert is_right[50_000:][y[50_000:] == "rare"].mean() >= 0.9
    assert "rare" in {rule.label for rule in model.foreground}


def test_bad_merchants_are_ranked_first_and_listed():
    rng = np.random.default_rng(0)
    merchants = rng.integers(2000, size=80_000)
    X = pd.DataFrame({"merchant": [f"m{each}" for each in merchants], "amount": rng.random(80_000)})
    y = np.where(merchants < 20, "fraud", "ok")
    model, _, probabilities = answered(X, y)
    assert roc_auc_score(y[40_000:] == "fraud", probabilities["fraud"][40_000:]) > 0.999
    fraud = [rule for rule in model.foreground if rule.label == "fraud"]
    listed = [{value for c in rule.conditions for value in c.values} for rule in fraud]
    assert {f"m{each}" for each in range(20)} == set.union(*listed)
    assert len(fraud) <= 2


def test_each_of_300_categories_decides_its_class():
    codes = np.random.default_rng(0).permutation(np.arange(9000) % 300)
    model = YAILSClassifier()
    model.learn_many(pd.DataFrame({"code": [f"c{each}" for each in codes]}), codes)
    assert [model.predict_one({"code": f"c{each}"}) for each in range(300)] == list(range(300))


def test_scores_of_a_rare_class_rank_and_are_calibrated():
    rng, n = np.random.default_rng(0), 40_000
    shops, amounts = rng.zipf(1.3, n) % 3000, rng.random(n)
    chances = 1 / (1 + np.exp(5.5 - rng.normal(0, 1.5, 3000)[shops] - 2 * amounts))
    y = np.where(rng.random(n) < chances, "fraud", "ok")
    X = pd.DataFrame({"shop": shops, "amount": amounts, "id": np.arange(n)})
    scores = answered(X, y, YAILSClassifier(["shop", "id"]))[2]["fraud"][n // 2 :]
    is_fraud = y[n // 2 :] == "fraud"
    assert roc_auc_score(is_fraud, scores) > roc_auc_score(is_fraud, chances[n // 2 :]) - 0.1
    assert scores.mean() == pytest.approx(is_fraud.mean(), rel=0.15)


def test_a_concept_larger_than_the_window_is_learned():
    X = pd.DataFrame(np.random.default_rng(1).random((40_000, 2)), columns=["a", "b"])
    y = ((X.a * 10).astype(int) * 3 + (X.b * 10).astype(int)).to_numpy() % 7
    is_right = answered(X, y)[1]
    assert is_right[30_000:].mean() > 0.95 > is_right[1000:5000].mean()


def test_weights_move_the_answer_and_the_foreground():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(20_000), "b": rng.random(20_000)})
    y = (X.a > 0.5).to_numpy() & (rng.random(20_000) < 0.08)
    model = YAILSClassifier()
    model.learn_many(X, y, w=np.where(y, 20.0, 1.0))
    for answers in (model.predict_many(X[:1000]), model.freeze().predict_many(X[:1000])):
        assert answers[X.a > 0.55].mean() > 0.85
        assert answers[X.a < 0.45].mean() < 0.02


def test_costs_move_the_label_and_not_the_probabilities():
    examples = list(weather(2000, noise=0.3))
    plain, costly = trained(examples), trained(examples, YAILSClassifier(costs={"skate": 30}))
    for x, _ in examples[:200]:
        probabilities = plain.predict_proba_one(x)
        assert costly.predict_proba_one(x) == probabilities
        probabilities["skate"] *= 30
        assert costly.predict_one(x) == max(probabilities, key=probabilities.get)


@pytest.mark.parametrize("query", [{"a": None}, {"a": None, "b": 0.5}, {"b": 0.5}])
def test_an_unknown_value_gives_its_share(query):
    X = pd.DataFrame(np.random.default_rng(0).random((5000, 2)) * [10, 1], columns=["a", "b"])
    model = YAILSClassifier()
    model.learn_many(X, X.a > 7)
    assert model.predict_proba_one(query)[True] == pytest.approx(0.3, abs=0.1)


def test_with_unknown_values_it_is_as_sure_as_it_is_right():
    model, sure, right = trained(weather(5000)), [], []
    for x, y in weather(1500, seed=1):
        probabilities = model.predict_proba_one(x | {"temp": None})
        sure.append(max(probabilities.values()))
        right.append(probabilities[y] == sure[-1])
    assert np.mean(sure) == pytest.approx(np.mean(right), abs=0.07)


def test_one_example_of_a_new_class_does_not_take_over():
    examples = [({**x, "shop": f"s{row % 300}"}, y) for row, (x, y) in enumerate(weather(8000))]
    model = trained([*examples, (examples[0][0], "new")])
    assert sum(model.predict_one(x) == "new" for x, _ in examples[1:300]) <= 3


def notes(n, n_topics, seed=0):
    rng = random.Random(seed)
    for _ in range(n):
        topic = rng.randrange(n_topics)
        own = [f"t{topic}w{rng.randrange(6)}" for _ in range(2)]
        common = [f"word{int(rng.paretovariate(0.7)) % (20 * n_topics)}" for _ in range(6)]
        yield " ".join(rng.sample(own + common, 8)), f"topic {topic}"


def test_text_is_routed_by_rules_on_words():
    texts, y = map(np.array, zip(*notes(4000, 30), strict=True))
    model, is_right, _ = answered(
        pd.DataFrame({"t": texts}), y, YAILSClassifier(text_attributes=["t"])
    )
    assert is_right[2000:].mean() > 0.98
    assert len({rule.label for rule in model.foreground}) >= 25
    assert 't contains "t3w1"' in model.debug_one({"t": "Word1, T3W1!"})


@pytest.mark.parametrize("n_topics", [2, 30])
def test_a_count_of_zero_is_a_missing_key(n_topics):
    texts, y = map(pd.Series, zip(*notes(1500, n_topics), strict=True))
    singly = trained(
        zip(texts, y, strict=True),
        compose.Pipeline(feature_extraction.BagOfWords(), YAILSClassifier()),
    )
    sparse = feature_extraction.BagOfWords().transform_many(texts)
    for X in (sparse, sparse.sparse.to_dense()):
        model = YAILSClassifier()
        model.learn_many(X, y)
        assert model.to_bytes() == singly[1].to_bytes()
        assert (model.predict_many(X[-300:]) == y[-300:]).mean() > 0.97
    assert {c.operator for rule in model.foreground for c in rule.conditions} == {">"}


@pytest.mark.parametrize("at", [0, 500])
def test_stray_names_are_forgotten(at):
    examples = list(weather(20_000))
    examples[at] = {f"stray {each}": 1.0 for each in range(4000)}, "stay"
    model = trained(examples)
    assert len(model.features) == 4
    assert b"stray 1" not in model.to_bytes()
    assert model.memory_used < 4e6


def test_endless_ids_keep_a_bound_and_are_never_shown():
    model, sizes = YAILSClassifier(), []
    for part in range(5):
        rng, ids = np.random.default_rng(part), range(part * 100_000, (part + 1) * 100_000)
        X = pd.DataFrame({"email": [f"u{each}@x.org" for each in ids], "a": rng.random(100_000)})
        model.learn_many(X, X.a > 0.9)
        sizes.append(model.memory_used)
    assert sizes[-1] <= 1.05 * sizes[2] < 48e6
    shown = [model.features, model.foreground, model.background, model.distill().rules]
    explanation = model.explain_one({"email": "u499999@x.org", "a": 0.9})
    assert "@" not in repr([*shown, explanation.rule, explanation.contributions])
