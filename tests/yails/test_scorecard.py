"""The scorecard as a risk officer reads it: what it says, and whether it delivers that."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from tests.yails.streams import as_frame, trained, weather
from yails_service.demo.payments import BREACHED, payment_stream
from yails_stream import InputError, RuleSet, YAILSClassifier


def fitted(X, y, **params):
    model = YAILSClassifier(**params)
    model.learn_many(X, y)
    return model


def features_of(rule):
    return {condition.feature for condition in rule.conditions}


@pytest.fixture(scope="module")
def payments():
    X, y = as_frame(itertools.islice(payment_stream(), 50_000))
    return fitted(X[:30_000], y[:30_000]), X[30_000:], y[30_000:]


def test_it_matches_a_tree_of_as_many_leaves():
    X, y = as_frame(weather(6000))
    rules, encoded = fitted(X[:4000], y[:4000]).freeze(), pd.get_dummies(X)
    tree = DecisionTreeClassifier(max_leaf_nodes=len(rules) + 1, random_state=0)
    by_tree = tree.fit(encoded[:4000], y[:4000]).score(encoded[4000:], y[4000:])
    assert len(rules) <= 15
    assert (rules.predict_many(X[4000:]) == y[4000:]).mean() >= by_tree - 0.005
    assert all(r.lift > 1 and r.points > 0 and len(r.conditions) <= 3 for r in rules.rules)


def test_the_demos_rules_read_as_its_truth(payments):
    merchants, abroad, at_night, *others = payments[0].freeze().rules
    assert set(merchants.conditions[0].values) == set(BREACHED)
    assert str(abroad) == "IF amount > 150 AND channel = online AND country = abroad THEN fraud"
    assert features_of(at_night) == {"card_age_days", "hour"}
    assert all(rule.label == "fraud" and rule.points < 1 for rule in others)


@pytest.mark.parametrize("max_rules", [None, 5])
def test_rules_and_scores_deliver_what_they_state(payments, max_rules):
    model, X, y = payments
    rules = model.freeze(max_rules)
    found = rules.validate(X, y)
    error = np.sqrt(found.stated * (1 - found.stated) / found.n_matched)
    assert ((found.delivered - found.stated).abs() < 5 * error).all()
    scores = rules.predict_proba_many(X)["fraud"].to_numpy()
    top = np.argsort(-scores)[: len(X) // 20]
    assert scores[top].mean() == pytest.approx((np.array(y)[top] == "fraud").mean(), rel=0.15)


def test_static_redundancy_is_the_frozen_scorecard_and_the_source_says_who_agrees(payments):
    model, X, _ = payments
    model = model.clone({"costs": {"fraud": 3}}, include_attributes=True)
    rules, static = model.freeze(), model.clone({"redundancy": "static"}, include_attributes=True)
    assert np.allclose(static.predict_proba_many(X), rules.predict_proba_many(X), atol=1e-9)
    sources = set()
    for x in X[:3000].to_dict("records"):
        answer, alone = model.answer_one(x), rules.predict_one(x)
        assert static.predict_one(x) == alone
        assert answer.source == ("foreground" if answer.label == alone else "background")
        sources.add(answer.source)
    assert sources == {"foreground", "background"}


def test_an_unknown_value_does_not_raise_a_frozen_risk(payments):
    model = payments[0].clone({"costs": {"fraud": 20}}, include_attributes=True)
    x = {"amount": 20, "merchant": "shop-001", "channel": "chip", "country": "home", "hour": 12}
    for name in [*x, "card_age_days"]:
        query = x | {"card_age_days": 500, name: None}
        assert model.freeze().predict_proba_one(query)["fraud"] < 0.01


@pytest.mark.parametrize("seed", range(3))
def test_a_certain_rule_is_found_once_with_its_round_threshold(seed):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((40_000, 5)), columns=list("abcde"))
    X["amount"] = rng.lognormal(3.8, 0.65, len(X)).round(2)
    y = (X.amount > 220) | (rng.random(len(X)) < np.where(X.a > 0.99, 0.4, 0.003))
    texts = list(map(str, fitted(X, y, seed=seed).freeze().rules))
    assert texts[:2] == ["IF amount > 220 THEN True", "IF a > 0.99 THEN True"]
    assert len(set(texts)) == len(texts) <= 4


def test_codes_among_numbers_are_told_apart():
    rng = np.random.default_rng(0)
    code = rng.choice([-9, -8, -7, 0], 6000, p=[0.05, 0.05, 0.05, 0.85])
    X = pd.DataFrame({"x": np.where(code, code, rng.integers(1, 100, 6000))})
    rules = fitted(X, np.isin(code, [-9, -7])).freeze()
    assert [rules.predict_one({"x": x}) for x in (-9, -8, -7, 50)] == [True, False, True, False]


@pytest.mark.parametrize("seed", range(3))
def test_ids_are_judged_on_examples_that_did_not_choose_them(seed):
    rng = np.random.default_rng(seed)
    risks = rng.gamma(1.0, 0.02, 2000)
    shops, noise = rng.integers(0, 2000, (2, 80_000))
    X = pd.DataFrame({"shop": shops.astype(str), "noise": noise.astype(str)})
    y = rng.random(len(X)) < risks[shops]
    rules = fitted(X[:40_000], y[:40_000]).freeze()
    found = rules.validate(X[40_000:], y[40_000:])
    assert "shop" in features_of(rules.rules[0])
    assert np.allclose(found.stated, found.delivered, rtol=0.35)


def test_ids_whose_frauds_came_in_one_burst_are_not_listed():
    rng = np.random.default_rng(0)
    shops, day = rng.integers(0, 300, 40_000), np.arange(40_000) // 400
    y = rng.random(len(shops)) < np.where(shops == day, 0.9, 0.005)
    rules = fitted(pd.DataFrame({"shop": shops.astype(str)}), y).freeze()
    assert rules.predict_proba_one({"shop": "50"})[True] < 0.02


@pytest.mark.parametrize("n_each", [10, 37, 700])
def test_counts_are_counts(n_each):
    model = trained([({"sky": "rain"}, "bus"), ({"sky": "sun"}, "walk")] * n_each)
    assert model.foreground
    for rule in model.foreground:
        assert (rule.support, rule.consistency, rule.n_right) == (n_each, 1, rule.n_matched)
        assert rule.n_matched <= rule.support


def test_a_promoted_rule_keeps_its_wording_and_version():
    model = trained(weather(2000))
    for rule in model.best_background(8):
        assert model.promote(rule.id)
        promoted = next(each for each in model.foreground if each.id == rule.id)
        assert (str(promoted), promoted.version) == (str(rule), rule.version)
        assert promoted.points > 0


def test_a_scorecard_of_any_size_changes_nothing_and_follows_the_experts():
    model = trained(weather(3000))
    model.add_rule("IF temp > 38 THEN hide")
    before, (X, y) = model.to_bytes(), as_frame(weather(2000, seed=1))
    small, large = model.freeze(max_rules=1), model.freeze(max_rules=40)
    assert model.to_bytes() == before
    assert [rule.expert for rule in small.rules] == [True, False]
    assert (large.predict_many(X) == y).mean() > (small.predict_many(X) == y).mean() + 0.1
    assert RuleSet.from_json(large.to_json()) == large == model.freeze(max_rules=40)
    assert len({rule.id for rule in large.rules}) == len(large)


def test_text_takes_hundreds_of_rules():
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 30, 6000)
    texts = [f"please w{label}x{rng.integers(12)} n{rng.integers(50)}" for label in labels]
    X = pd.DataFrame({"text": texts})
    model = fitted(X[:5000], labels[:5000], text_attributes=["text"])
    assert (model.freeze().predict_many(X[5000:]) == labels[5000:]).mean() < 0.5
    assert (model.freeze(max_rules=1000).predict_many(X[5000:]) == labels[5000:]).mean() > 0.95


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("rate", [0.1, 0.9])
def test_a_monotone_feature_moves_the_risk_one_way(sign, rate):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((8000, 2)), columns=["a", "b"])
    y = rng.random(len(X)) < np.where((X.a - 0.5).abs() > 0.25, rate, rate / 10) * (X.b + 1) / 2
    y[0] = False  # so that True is the second class
    model, grid = fitted(X, y), np.linspace(0, 1, 101)

    def steps(rules):
        frames = (pd.DataFrame({"a": grid, "b": b}) for b in grid[::10])
        return sign * np.diff([rules.predict_proba_many(frame)[True] for frame in frames])

    assert steps(model.freeze(max_rules=10)).min() < 0
    assert steps(model.freeze(monotone={"a": sign})).min() == 0
    assert steps(model.freeze(monotone={"a": sign})).max() > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_rules": 0}, "max_rules"),
        ({"monotone": {"tmep": 1}}, "not one of the model's features"),
        ({"monotone": {"outlook": 1}}, "holds no numbers"),
        ({"monotone": {"temp": 2}}, r"\+1 or -1"),
    ],
)
def test_bad_arguments_to_freeze_are_named(arguments, message):
    with pytest.raises((InputError, ValueError), match=message):
        trained(weather(100)).freeze(**arguments)


def test_an_empty_model_and_one_of_one_class_freeze():
    assert len(YAILSClassifier().freeze(max_rules=5)) == 0
    model = trained([({"a": n}, "only") for n in range(50)])
    assert model.freeze(max_rules=5, monotone={"a": 1}).predict_one({"a": 3}) == "only"


def test_an_experts_text_agrees_with_the_frozen_rules_once_its_feature_has_numbers():
    model = YAILSClassifier()
    model.add_rule('IF code = "1" THEN special')
    trained([({"code": n % 5 + 0.0}, n % 2) for n in range(200)], model)
    for code in ("1", 1, 1.0, 2, "x"):
        assert (model.freeze().predict_one({"code": code}) == "special") == (
            model.predict_one({"code": code}) == "special"
        )


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_rule_that_the_scorecard_cannot_hold_is_not_pinned(dry_run):
    rows = [({"shop": f"s{n % 80}", "till": f"t{n % 3}"}, n % 80 < 8) for n in range(2400)]
    model = trained(rows, YAILSClassifier(max_conditions=1))
    pair = next(rule for rule in model.background if len(rule.conditions) == 2)
    with pytest.raises(ValueError, match="too long"):
        model.pin(pair.id, dry_run=dry_run)
