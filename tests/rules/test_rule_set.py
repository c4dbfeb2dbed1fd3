import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse

from tests.rules.examples import rule, telling
from yails_stream import BEXAClassifier, InputError, ModelFileError, RuleSet

RULES = [
    rule("IF country = XX THEN fraud", 1, expert=True),
    rule("IF amount > 500 THEN fraud", 2),
]
PROBABILITIES = [[0.9, 0.1], [0.8, 0.2], [0.99, 0.01]]


def test_costs_move_the_label_and_an_expert_keeps_its_own():
    rows = [{"country": "XX", "amount": 900}, {"amount": 900}, {"amount": None}, {}]
    plain = RuleSet(RULES, ["ok", "fraud"], PROBABILITIES)
    costly = RuleSet(RULES, ["ok", "fraud"], PROBABILITIES, {"fraud": 10})
    assert [plain.predict_one(x) for x in rows] == ["fraud", "ok", "ok", "ok"]
    assert [costly.predict_one(x) for x in rows] == ["fraud", "fraud", "ok", "ok"]
    assert costly.predict_proba_one(rows[1]) == {"ok": 0.8, "fraud": 0.2}
    assert str(plain).splitlines() == [
        "IF country = XX THEN fraud  [10.0%; expert]",
        "IF amount > 500 THEN fraud  [20.0%; answers ok]",
        "ELSE ok  [99.0%]",
    ]


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
def test_frames_get_the_answers_of_their_rows(make):
    rng = np.random.default_rng(0)
    choices = {
        "amount": [0.3, 0.5, 7.0, None],
        "code": [1, 2, 2**60 + 1, 2**60],
        "vip": [True, False, None],
        "day": [dt.date(2024, 2, 25), dt.date(2024, 3, 1), None],
        "sent": ["2024-02-25T10:00:00Z", "2024-02-26", None],
        "note": ["a Refund", "refunds", "", None],
    }
    rows = [{k: v[rng.integers(len(v))] for k, v in choices.items()} for _ in range(400)]
    rules = telling(
        "missing != 1",
        f"code = {2**60 + 1} AND amount >= 0.5",
        "note contains refund AND vip != True",
        "day = 2024-02-25 AND code > 1 AND missing <= 0 (or absent)",
        'sent = "2024-02-25T10:00:00Z" AND amount != 7',
        "sent > 2024-02-25T10:00:00Z AND day > 2024-02-26",
        "note does not contain refund AND amount < 0.5",
    )
    expected = [rules.predict_one(x) for x in rows]
    assert set(expected) == {1, 2, 3, 4, 5, 6, -1}
    assert np.asarray(rules.predict_many(make(rows))).tolist() == expected
    probabilities = [list(rules.predict_proba_one(x).values()) for x in rows]
    assert np.asarray(rules.predict_proba_many(make(rows))).tolist() == probabilities


def test_arrays_and_sparse_matrices():
    counts = np.array([[0, 2], [1, 0], [0, 0], [np.nan, 3]])
    rules = telling("0 <= 0 (or absent) AND 1 > 0", "0 > 0")
    for X in counts, scipy.sparse.csr_array(counts):
        assert rules.predict_many(X).tolist() == [0, 1, -1, -1]
    with pytest.raises(InputError, match="have no names"):
        telling("amount > 0").predict_many(counts)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.Table.from_pylist])
@pytest.mark.parametrize("value", [0.0, 0, False, "", dt.date(2024, 2, 25)])
def test_frames_tell_which_values_are_known(make, value):
    rows = [{"a": value, "b": 1.0}, {"a": None, "b": 1.0}, {"a": None, "b": float("nan")}]
    rules = telling(
        "missing is known", "a is known", "b is known AND missing is unknown", "b is unknown"
    )
    assert [rules.predict_one(x) for x in rows] == [1, 2, 3]
    assert np.asarray(rules.predict_many(make(rows))).tolist() == [1, 2, 3]


def test_a_sparse_zero_is_unknown_as_an_absent_key_is():
    counts = np.array([[0, 2], [1, 0], [np.nan, 0], [np.nan, 3]])
    rules = telling("0 is known", "0 is unknown AND 1 is known", "1 is unknown")
    assert rules.predict_many(counts).tolist() == [0, 0, 1, 1]
    in_frame = pd.DataFrame(counts).astype(pd.SparseDtype(float, 0))
    for X in scipy.sparse.csr_array(counts), in_frame:
        assert rules.predict_many(X).tolist() == [1, 0, 2, 1]


def test_json_and_pickle_keep_everything():
    rules = RuleSet(
        [rule("IF (a, 1) > -inf AND t < 2024-02-25 AND c in {1, '1', True} THEN (x, 2)", lift=3.0)],
        [True, ("x", 2)],
        [[0.6, 0.4], [1, 0]],
        {("x", 2): 2},
    )
    for copy in RuleSet.from_json(rules.to_json()), pickle.loads(pickle.dumps(rules)):
        assert (copy.rules, copy.classes, copy.costs) == (rules.rules, rules.classes, rules.costs)
        assert copy.labels == [("x", 2), True] and str(copy) == str(rules)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text[:-9],
        lambda text: "[]",
        lambda text: text.replace('"format": 1', '"format": 2'),
        lambda text: text.replace('"answer": "ok"', '"answer": "fraud"'),
        lambda text: text.replace('"default"', '"other"'),
        lambda text: text.replace("0.99", "1.99"),
        lambda text: text.replace('"label": "fraud"', '"label": "spam"'),
        lambda text: text.replace('["XX"]', "[null]"),
        lambda text: text.replace('"lower": 500.0', '"lower": 900.0'),
    ],
)
def test_broken_json_is_refused(change):
    with pytest.raises(ModelFileError, match="not a rule set"):
        RuleSet.from_json(change(RuleSet(RULES, ["ok", "fraud"], PROBABILITIES).to_json()))


def test_bexa_freezes_to_the_same_answers(database):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"temp": rng.integers(0, 40, 300), "sky": rng.choice(list("abcd"), 300)})
    y = np.where((X.temp > 15) & (X.sky != "a"), "play", "stay")
    model = BEXAClassifier(stop_growth=0, post_prune=False).fit(X, y)
    rules = model.freeze()
    assert rules.predict_proba_many(X).equals(model.predict_proba_many(X))
    assert rules.rules[0].lift == pytest.approx(1 / np.mean(y == rules.rules[0].label))
    rows = [*X.to_dict("records"), {"temp": None, "sky": "new"}, {"temp": 20, "sky": None}]
    assert database.check(rules, rows) == [model.predict_one(x) for x in rows]


@pytest.mark.parametrize("nominal", [None, ["f"]])
@pytest.mark.parametrize("learned", [bool, int])
def test_true_and_one_are_one_value_to_bexa_and_its_exports(database, learned, nominal):
    X = pd.DataFrame({"f": [learned(1), learned(0), learned(0)] * 20})
    model = BEXAClassifier(nominal_attributes=nominal).fit(X, ["yes", "no", "no"] * 20)
    for each in model, BEXAClassifier.from_bytes(model.to_bytes()), model.freeze():
        for asked in bool, int, float:
            rows = [{"f": asked(1)}, {"f": asked(0)}]
            assert [each.predict_one(x) for x in rows] == ["yes", "no"]
            assert list(each.predict_many(pd.DataFrame(rows))) == ["yes", "no"]
            assert database.check(model.freeze(), rows) == ["yes", "no"]


def test_bexa_joins_true_and_one_and_prints_each_feature_its_own_way():
    X = pd.DataFrame({"code": [1, 1, 2, 2] * 20, "vip": [True, False, 1, 0] * 20})
    y = [True, False, False, False] * 20
    model = BEXAClassifier(nominal_attributes=["code", "vip"], post_prune=False).fit(X, y)
    printed = {str(each) for rule in model.rules for each in rule.conditions}
    assert printed == {"code = 1", "code = 2", "vip = True", "vip = False"}
    assert {rule.support for rule in model.rules if not rule.label} == {40}
    assert model.predict_one({"code": True, "vip": 1}) is True


def test_bexa_gives_figures_on_the_rows_that_each_rule_decides():
    rng = np.random.default_rng(2)
    X = pd.DataFrame(rng.integers(0, 10, (400, 3)), columns=list("abc"))
    y = np.array((X.a > 4) | (X.b > 4) | (rng.random(400) < 0.05))
    model = BEXAClassifier(stop_growth=0, post_prune=False).fit(X, y)
    model = BEXAClassifier.from_bytes(model.to_bytes())
    matches = model.freeze().match_many(X)
    assert model.rules_in_order != model.rules
    for position, decider in enumerate(model.rules_in_order):
        decided = y[matches == position].tolist()
        assert decider.support == len(decided)
        assert decider.consistency * len(decided) == pytest.approx(decided.count(decider.label))


def test_classes_may_come_as_an_array():
    classes = np.array([0, 1])
    rules = RuleSet([], classes, [[0.6, 0.4]], {classes[1]: 2})
    assert RuleSet.from_json(rules.to_json()).predict_one({}) == 1


def test_an_empty_rule_set():
    rules = RuleSet.from_json(BEXAClassifier().freeze().to_json())
    assert (rules.predict_one({}), rules.predict_proba_one({}), rules.to_sql()) == (
        None,
        {},
        "NULL",
    )
    assert rules.predict_many(pd.DataFrame({"a": [1]})).isna().all()
