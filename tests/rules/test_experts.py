"""A learned model is taken away as SQL, and overruled by an expert."""

import copy
import datetime as dt
import itertools
import re
from types import SimpleNamespace

import pandas as pd
import pytest

from tests.rules.payments import BAD_MERCHANTS, new_model, payments, queries, teach
from yails_stream import RuleSet, RuleSyntaxError, UnknownRuleError, YAILSClassifier, parse_rule

EXPERT = "IF country = XX AND amount >= 500 THEN review"
SUSPECT = {"country": "XX", "amount": 500}


@pytest.fixture(scope="module")
def learned():
    return teach(new_model(), payments(15_000))


@pytest.fixture
def model(learned):
    return copy.deepcopy(learned)


def all_rules(model):
    return model.foreground + model.background


def fraud_rule(model, feature):
    return next(
        rule
        for rule in model.foreground
        if rule.label == "fraud" and feature in {c.feature for c in rule.conditions}
    )


def reloaded(model):
    return YAILSClassifier.from_bytes(model.to_bytes())


def test_the_frozen_rules_find_the_fraud_in_python_json_and_sql(learned, database):
    rows, labels = zip(*payments(1_000, seed=1), strict=True)
    rules = learned.freeze()
    answers = database.check(rules, rows)
    assert RuleSet.from_json(rules.to_json()).predict_many(pd.DataFrame(rows)).tolist() == answers
    on_fraud = [answer for answer, y in zip(answers, labels, strict=True) if y == "fraud"]
    assert on_fraud.count("fraud") > 0.8 * len(on_fraud)
    assert answers.count("fraud") < 1.2 * len(on_fraud)


def test_a_rule_on_dates_is_frozen_and_run_as_dates(database):
    spring = dt.datetime(2024, 3, 1, tzinfo=dt.UTC)
    rows = [x for x, _ in payments(2_000) if x["signed up"]]
    model = teach(new_model(), ((x, x["signed up"] > spring) for x in rows))
    assert re.search("signed up (>|<=) 2024-0", str(model.freeze()))
    assert set(database.check(model.freeze(), queries())) == {True, False}


def test_every_learned_rule_parses_back_and_previews(learned):
    before = learned.to_bytes()
    for rule in all_rules(learned):
        assert parse_rule(str(rule)) == (rule.conditions, rule.label)
    for rule in learned.foreground:
        assert str(learned.preview_rule(str(rule))) == str(rule)
    assert learned.to_bytes() == before


def test_a_preview_counts_what_the_model_remembers():
    examples = list(payments(500))
    model = teach(new_model(), examples)
    for text in (
        "IF amount >= 123.45 AND country != FR THEN fraud",
        'IF note contains "urgent" THEN fraud',
        "IF signed up < 2024-02-10 AND vip = true THEN ok",
    ):
        rule = model.preview_rule(text)
        matched = [y for x, y in examples if rule.matches(x)]
        assert rule.support == len(matched) > 0
        assert rule.consistency == pytest.approx(matched.count(rule.label) / len(matched))


def test_an_expert_rule_decides_through_every_call(model):
    rule = model.add_rule(EXPERT)
    assert str(rule) == EXPERT and rule.expert and model.foreground[0].id == rule.id
    answer, explanation = model.answer_one(SUSPECT), model.explain_one(SUSPECT)
    assert (answer.label, answer.source, answer.rule.id) == ("review", "expert", rule.id)
    assert (explanation.label, explanation.source, explanation.rule.id) == (
        "review",
        "expert",
        rule.id,
    )
    assert sum(model.predict_proba_one(SUSPECT).values()) == pytest.approx(1)

    rows = [*queries(), *({**queries(1)[0], **SUSPECT, "amount": a} for a in (500, 499.99, None))]
    expected = [rule.matches(x) for x in rows]
    assert [model.predict_one(x) == "review" for x in rows] == expected
    assert (model.predict_many(pd.DataFrame(rows)) == "review").tolist() == expected


@pytest.mark.parametrize(
    "condition",
    [
        "amount = 250.5",
        "100 <= amount < 250.5",
        "amount != 250.5 AND amount is a number",
        "country not in {FR, DE, unseen}",
        "merchant in {'Shop \"7\"', 'Shop \"8\"', unseen}",
        "email = customer1@shop.example",
        "note contains rent AND note does not contain fee",
        "note contains unseen",
        "signed up >= 2024-02-10 AND vip = false",
        "signed up = 2024-02-10",
        "device = phone",
        "attempts < 3 (or absent)",
    ],
)
@pytest.mark.parametrize("is_new", [False, True])
def test_an_expert_rule_tests_exactly_what_it_says(model, condition, is_new):
    model = new_model() if is_new else model
    rule = model.add_rule(f"IF {condition} THEN review")
    odd = [
        {"amount": 250.5, "email": "customer1@shop.example", "note": "Unseen.", "attempts": 3},
        {"country": "other", "merchant": "unseen", "device": "phone", "attempts": 0},
        {"signed up": "2024-02-10T01:00+01:00", "vip": False, "attempts": None, "amount": "n/a"},
        {"signed up": 1707523200},  # that day's first second
    ]
    rows = [*queries(100), *odd, {}]
    expected = [rule.matches(x) for x in rows]
    assert any(expected) and not all(expected)
    for each in model, teach(reloaded(model), payments(200, seed=2)):
        assert [each.answer_one(x).source == "expert" for x in rows] == expected


def test_of_clashing_expert_rules_the_oldest_wins(model):
    first = model.add_rule("IF country = XX THEN review")
    model.add_rule("IF amount >= 500 THEN fraud")
    assert model.predict_one(SUSPECT) == model.freeze().predict_one(SUSPECT) == "review"
    edited = model.edit_rule(first.id, "IF country = XX THEN ok")
    assert (edited.id, edited.version) == (first.id, first.version + 1)
    assert model.predict_one(SUSPECT) == "ok"
    model.remove_rule(first.id)
    assert model.predict_one(SUSPECT) == "fraud"


def test_bare_words_name_the_classes_and_categories_that_the_model_has():
    model = teach(YAILSClassifier(), [({"code": str(i % 9)}, str(i % 2)) for i in range(100)])
    assert str(model.add_rule("IF code = 7 THEN 1")) == 'IF code = "7" THEN "1"'
    assert model.answer_one({"code": "7"}).source == "expert" and model.classes == ["0", "1"]


def test_a_refused_change_changes_nothing(model):
    before = model.to_bytes()
    with pytest.raises(RuleSyntaxError, match="'lots'"):
        model.add_rule("IF amount > lots THEN new")
    with pytest.raises(RuleSyntaxError):
        model.edit_rule(model.foreground[0].id, "IF")
    for change in model.pin, model.remove_rule, model.ban_rule, model.allow_rule, model.rule:
        with pytest.raises(UnknownRuleError):
            change(10**15)
    assert model.to_bytes() == before


@pytest.fixture(scope="module")
def drifted(learned):
    """A model that was overruled, and then saved and loaded through 36,000 drifting events."""
    model = copy.deepcopy(learned)
    added, merchants = model.add_rule(EXPERT), fraud_rule(model, "merchant")
    adopted = model.edit_rule(merchants.id, str(merchants))
    banned = fraud_rule(model, "note")
    model.ban_rule(banned.id)
    model.ban_feature("sex")
    stream, n_matched, stages = payments(36_000, seed=3, span=6_000), 0, []
    for _ in range(3):
        rows, labels = zip(*itertools.islice(stream, 12_000), strict=True)
        model.learn_many(pd.DataFrame(rows), labels)
        model = reloaded(model)
        n_matched += sum(map(added.matches, rows))
        stages.append(all_rules(model))
    return SimpleNamespace(**locals())


def test_expert_rules_and_bans_hold_through_drift(drifted):
    for rules in drifted.stages:
        assert list(map(str, rules[:2])) == [EXPERT, str(drifted.adopted)]
        for rule in rules:
            assert "sex" not in {condition.feature for condition in rule.conditions}
            assert rule.label != "fraud" or rule.conditions != drifted.banned.conditions
    added = drifted.model.rule(drifted.added.id)
    assert (added.n_matched, added.n_right) == (drifted.n_matched, 0)


def test_expert_rules_and_bans_are_in_the_sql(drifted, database):
    rows, rules = queries(), drifted.model.freeze()
    for x, answer in zip(rows, database.check(rules, rows), strict=True):
        assert (answer == "review") == drifted.added.matches(x)
        assert answer != "ok" or not drifted.adopted.matches(x)
    assert "sex" not in rules.to_sql(database.dialect)


def test_a_banned_rule_stops_deciding_until_it_is_allowed(model):
    urgent = [x | {"note": "urgent"} for x in queries() if x["merchant"] not in BAD_MERCHANTS]
    banned = fraud_rule(model, "note")

    def share_flagged():
        teach(model, payments(8_000, seed=4))
        return sum(model.predict_one(x) == "fraud" for x in urgent) / len(urgent)

    model.ban_rule(banned.id)
    assert list(map(str, model.banned_rules)) == [str(banned)]
    assert share_flagged() < 0.1
    model.allow_rule(banned.id)
    assert share_flagged() > 0.9


@pytest.mark.parametrize(
    ("feature", "values"),
    [
        ("merchant", ['Shop "0"', 'Shop "1"', "unseen", None]),
        ("note", ["urgent", "rent", None]),
        ("amount", [1.0, 999.0, None]),
    ],
)
def test_a_banned_feature_changes_no_probability(model, feature, values):
    def assert_no_effect(model):
        for x in queries(50):
            without = {name: value for name, value in x.items() if name != feature}
            expected = model.predict_proba_one(without)
            assert all(model.predict_proba_one(x | {feature: v}) == expected for v in values)

    model.add_rule("IF merchant = unseen AND note contains rent AND amount > 5 THEN review")
    model.ban_feature(feature)
    assert_no_effect(model)
    assert_no_effect(teach(reloaded(model), payments(3_000, seed=5, span=1_000)))
    assert model.banned_features == [feature] and not model.feature_importances.get(feature)


def test_a_banned_feature_is_not_stored_and_can_be_allowed_again(model):
    model.ban_feature("merchant")
    assert b"Shop" not in teach(model, payments(1_000, seed=6)).to_bytes()
    model.allow_feature("merchant")
    assert fraud_rule(teach(model, payments(15_000, seed=7)), "merchant")


def test_a_forgotten_value_is_in_no_rule_and_no_file(model):
    email = "mallory@evil.example"
    examples = list(payments(3_000, seed=8))
    examples[::30] = [
        (x | {"email": email, "note": "xylophone"}, "fraud") for x, _ in examples[::30]
    ]
    teach(model, examples)
    model.ban_rule(model.add_rule(f"IF email = {email} THEN ok").id)
    model.add_rule(f"IF email in {{{email}, eve@evil.example}} THEN review")
    assert email.encode() in model.to_bytes()

    forgotten = model.forget("email", email)
    assert forgotten.n_examples > 0 and forgotten.n_rules > 0
    assert b"mallory" not in model.to_bytes()
    assert "mallory" not in model.freeze().to_json() + str(model.features)
    assert model.preview_rule("IF note contains xylophone THEN fraud").support == 0
    assert model.predict_one({"email": "eve@evil.example"}) == "review"
    x = queries(1)[0]
    stranger = model.predict_proba_one(x | {"email": "stranger@shop.example"})
    assert model.predict_proba_one(x | {"email": email}) == stranger
    teach(reloaded(model), payments(100))


def test_a_mature_model_takes_a_new_class(model):
    for label in "third", "fourth", "fifth":
        model.learn_one(queries(1)[0], label)
        model = reloaded(model)
    assert {model.predict_one(x) for x in queries()[1:]} == {"ok", "fraud"}
