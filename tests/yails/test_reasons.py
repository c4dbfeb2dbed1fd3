"""Reasons add up to the log-odds, name the true cause, and can be read to a customer."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest

from tests.rules import payments as awkward
from tests.yails.streams import as_frame, trained, weather
from yails_service.demo.payments import BREACHED, payment_stream
from yails_stream import InputError, RuleSet, YAILSClassifier
from yails_stream.rules.shapley import share_out

PLAIN = {"amount": 33.5, "merchant": "shop-001", "channel": "chip", "country": "home"}


@pytest.fixture(scope="module")
def demo():
    model = YAILSClassifier()
    model.learn_many(*as_frame(itertools.islice(payment_stream(), 30_000)))
    return model


def forms_of(model):
    static = model.clone({"redundancy": "static"}, include_attributes=True)
    return model, static, RuleSet.from_json(model.freeze().to_json())


def assert_adds_up(explanation):
    odds = [explanation.probabilities[each] for each in (explanation.target, explanation.rival)]
    total = explanation.base + sum(reason.points for reason in explanation.reasons)
    assert total == pytest.approx(math.log(odds[0] / odds[1]), abs=1e-8)
    sizes = [abs(reason.points) for reason in explanation.reasons]
    assert sizes == sorted(sizes, reverse=True)


def test_shares_are_shapley_values():
    rng = np.random.default_rng(0)
    met, usual, parts = rng.integers(0, 2, 6), rng.random(6), [0.0] * 6
    expected = np.zeros(6)
    for order in itertools.permutations(range(6)):
        known = usual.copy()
        for index in order:
            before, known[index] = known.prod(), met[index]
            expected[index] += (known.prod() - before) / math.factorial(6)
    assert share_out(met, usual, 6, parts) == pytest.approx(usual.prod())
    assert parts == pytest.approx(expected.tolist())


def test_they_add_up_on_words_ids_dates_and_unknown_values():
    model = awkward.teach(awkward.new_model(), awkward.payments(4000))
    for each, x in itertools.product(forms_of(model), [*awkward.queries(100), {}]):
        assert_adds_up(each.explain_one(x))
        assert_adds_up(each.explain_one(x, label="ok"))


def test_with_several_classes_the_rival_is_the_likeliest_other():
    for each in forms_of(trained(weather(2000))):
        for x, _ in weather(50, seed=1):
            explanation = each.explain_one(x | {"humidity": None})
            ranked = sorted(explanation.probabilities.values(), reverse=True)
            assert explanation.target == explanation.label
            assert explanation.probabilities[explanation.rival] == ranked[1]
            assert_adds_up(explanation)


def test_the_base_is_the_same_for_every_row(demo):
    for each in forms_of(demo):
        bases = [each.explain_one(x).base for x, _ in itertools.islice(payment_stream(1), 200)]
        assert np.ptp(bases) < 1e-3


def test_a_new_card_at_night_is_told_so(demo):
    for each in forms_of(demo):
        explanation = each.explain_one(PLAIN | {"card_age_days": 10, "hour": 3})
        age, hour = explanation.reasons[:2]
        assert explanation.target == "fraud"
        assert (age.feature, age.value, hour.text) == ("card_age_days", 10, "hour is 3 (at most 5)")
        assert age.text.startswith("card_age_days is 10 (at most ")
        assert min(age.points, hour.points) > 1


def causes(x):
    if x["merchant"] in BREACHED:
        yield {"merchant"}
    if x["channel"] == "online" and x["country"] == "abroad" and x["amount"] > 150:
        yield {"channel", "country", "amount"}
    if x["card_age_days"] <= 60 and x["hour"] <= 5:
        yield {"card_age_days", "hour"}


def test_the_top_reasons_name_the_true_cause(demo):
    risky = [x for x, _ in itertools.islice(payment_stream(1), 20_000) if any(causes(x))]
    first, whole = [], []
    for x, reasons in zip(risky, demo.reasons_many(pd.DataFrame(risky)), strict=True):
        names = [reason.feature for reason in reasons if reason.points > 0]
        first.append(any(names[0] in cause for cause in causes(x)))
        whole.append(any(set(names[: len(cause)]) == cause for cause in causes(x)))
    assert np.mean(first) > 0.98 and np.mean(whole) > 0.9


def test_a_feature_that_no_foreground_rule_names_is_among_them():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(8000, 30))).add_prefix("f")
    model = YAILSClassifier()
    model.learn_many(X, X.sum(axis=1) > 0)
    named = {each.feature for rule in model.foreground for each in rule.conditions}
    assert set(X) - named
    for name in set(X) - named:
        reasons = model.reasons_one(dict.fromkeys(X, 0.0) | {name: 2.0}, n=None, label=True)
        assert next(reason.points for reason in reasons if reason.feature == name) > 0


def test_a_word_is_its_own_reason_unless_it_is_rare():
    model = YAILSClassifier(text_attributes=["note"])
    trained([({"note": "Zebedee wants a refund"}, "claim")], model)
    trained([({"note": "a refund"}, "claim"), ({"note": "a parcel"}, "post")] * 50, model)
    for each in forms_of(model):
        reasons = each.explain_one({"note": "Zebedee: REFUND!"}, label="claim").reasons
        assert "zebedee" not in str(reasons).lower()
    assert model.reasons_one({"note": "REFUND!"})[0][:2] == ("note", "refund")
    assert model.reasons_one({"note": "REFUND!"})[0].text == 'note contains "refund"'


def test_the_rule_of_an_answer_added_most_for_it(demo):
    for x, _ in itertools.islice(payment_stream(1), 500):
        explanation = demo.explain_one(x)
        own = [each for each in explanation.contributions if each.rule.label == explanation.label]
        assert explanation.rule.id == demo.answer_one(x).rule.id
        assert not own or explanation.rule == max(own, key=lambda each: each.points).rule


def test_an_experts_rule_gives_its_features_and_no_points(demo):
    model = demo.clone(include_attributes=True)
    model.add_rule("IF amount >= 30 AND channel = chip THEN fraud")
    for each in forms_of(model):
        explanation = each.explain_one(PLAIN)
        assert (explanation.source, explanation.base) == ("expert", math.inf)
        assert [reason[2:] for reason in explanation.reasons] == [
            (0, "amount is 33.5 (at least 30)"),
            (0, "channel is chip"),
        ]


def test_they_do_not_depend_on_what_was_asked_before():
    examples, asked = list(itertools.islice(payment_stream(), 6000)), YAILSClassifier()
    for start in range(0, 6000, 150):
        x = examples[start][0]
        explanation = trained(examples[start : start + 150], asked).explain_one(x)
        if start % 750 == 0:
            assert YAILSClassifier.from_bytes(asked.to_bytes()).explain_one(x) == explanation
    assert asked.to_bytes() == trained(examples).to_bytes()


def test_an_explanation_stays_as_it_was_and_can_be_pickled():
    model, x = trained(weather(500)), next(iter(weather(1)))[0]
    model.redundancy = "full"
    kept, read = model.explain_one(x), pickle.loads(pickle.dumps(model.explain_one(x)))
    trained(weather(3000, seed=1), model).forget("outlook", x["outlook"])
    assert kept == read and len(kept.contributions) > 10


def test_a_label_that_is_no_class_is_refused(demo):
    for each in forms_of(demo):
        with pytest.raises(InputError, match="Fraud, not one of the classes"):
            each.explain_one(PLAIN, label="Fraud")


def test_a_static_explanation_has_the_very_probabilities_of_the_prediction():
    model = trained(weather(1000, noise=0.3), YAILSClassifier(redundancy="static"))
    for x, _ in weather(200, seed=1):
        assert model.explain_one(x).probabilities == model.predict_proba_one(x)


def test_overlapping_pieces_of_chinese_are_one_reason():
    texts = {
        "我要退款申请": "claim",
        "退款申请在哪": "claim",
        "我要查包裹": "post",
        "包裹在哪": "post",
    }
    examples = [({"note": text}, label) for text, label in texts.items()] * 50
    model = trained(examples, YAILSClassifier(text_attributes=["note"]))
    explanation = model.explain_one({"note": "请问退款申请"})
    assert explanation.reasons[0].value == "退款申请"
    assert_adds_up(explanation)
