"""A rule set whose points add up, and what both kinds share: `validate` and stored exports."""

import json
import math
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

from tests.rules.examples import rule, scorecard, text_scorecard
from yails_stream import InputError, ModelFileError, RuleSet
from yails_stream.rules import tables
from yails_stream.rules.json_form import rule_from_json, rule_to_json

POINTS = [
    ("IF country = XX THEN review", None),
    ("IF amount > 220 AND hour <= 4 THEN fraud", 2.31),
    ("IF amount > 900 THEN fraud", 2.0),
    ("IF country in {a, b, c, d, e, f, g} THEN fraud", -0.8),
]
BASE = {"ok": 0.0, "fraud": -4.1, "review": -20.0}
SHARES = [(0.01,), (0.2, 0.1), (0.05,), (0.7,)]
ROWS = [
    {"country": "XX", "amount": 950, "hour": 3},
    {"country": "FR", "amount": 950, "hour": 3},
    {"country": "a", "amount": 950, "hour": 3},
    {"country": "FR", "amount": 300, "hour": 3},
    {"country": None, "amount": None, "hour": 9},
]


def card(costs=None):
    return scorecard(POINTS, BASE, costs, shares=SHARES, rare="fraud")


def test_points_add_up_unless_an_expert_decides():
    rules = card()
    assert [rules.predict_one(x) for x in ROWS] == ["review", "fraud", "ok", "ok", "ok"]
    assert [rules.match_one(x) for x in ROWS] == [0, 4, 4, 4, 4]
    assert rules.match_many(pd.DataFrame(ROWS)).tolist() == [0, 4, 4, 4, 4]
    expert, *others = map(rules.predict_proba_one, ROWS)
    assert expert == {"ok": 0, "fraud": 0, "review": 1}
    log_odds = [math.log(p["fraud"] / p["ok"]) for p in others]
    assert log_odds == pytest.approx([0.21, -0.59, -1.79, -4.1])
    assert (rules.base, rules.labels) == (BASE, ["review", "ok", "ok", "ok", "ok"])
    assert rules.probabilities[[1, -1]].tolist() == [list(p.values()) for p in others[2:]]


def test_costs_move_the_answer_but_not_an_experts():
    labels = [card({"fraud": 7, "review": 0}).predict_one(x) for x in ROWS]
    assert labels == ["review", "fraud", "fraud", "fraud", "ok"]
    assert card(dict.fromkeys(BASE, 0)).predict_one(ROWS[1]) == "ok"


def test_the_leading_rule_added_most_for_the_answer_even_by_taking_points_away():
    explanation = card().explain_one({"country": "a", "amount": 300, "hour": 3})
    assert (explanation.label, explanation.rule.points) == ("ok", -0.8)
    assert [each.points for each in explanation.contributions] == [0.8, -2.31]


def test_overlapping_pieces_of_an_unspaced_text_are_one_reason():
    pieces = {"退款": 2, "款申": 1.5, "申请": 2, "退": 0.5, "请尽": -0.25, "谢谢": -1, "vip": 0.5}
    points = [(f"IF note contains {piece} THEN claim", own) for piece, own in pieces.items()]
    rules = scorecard(points, {"other": 0, "claim": 0})
    reasons = rules.reasons_one({"note": "VIP的退款申请尽快, 谢谢"}, n=None)
    assert [reason.value for reason in reasons] == ["退款申请", "谢谢", "vip"]
    assert [reason.points for reason in reasons] == pytest.approx([5.75, -1, 0.5])


def test_an_exact_tie_goes_to_the_first_class():
    points = [("IF a > 0 THEN y", 0.1), ("IF a > 0 THEN y", 0.2)]
    for base in {"x": 0.3, "y": 0}, {"y": 0, "x": 0.3}:
        rules, first = scorecard(points, base), next(iter(base))
        assert rules.predict_one({"a": 1}) == rules.predict_many({"a": [1]})[0] == first
        assert rules.predict_proba_one({"a": 1}) == {"x": 0.5, "y": 0.5}


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("build", [lambda: (card({"fraud": 7}), ROWS), text_scorecard])
def test_a_batch_gets_the_answers_of_its_rows(make, build):
    rules, rows = build()
    assert list(rules.predict_many(make(rows))) == [rules.predict_one(x) for x in rows]
    expected = [list(rules.predict_proba_one(x).values()) for x in rows]
    assert np.asarray(rules.predict_proba_many(make(rows))).tolist() == expected
    assert len(rules.predict_proba_many(make(rows)[:0])) == 0


def test_thousands_of_rules_give_the_plain_sum():
    rules, rows = text_scorecard(n_rows=5)
    for x in rows:
        scores = dict(rules.base)
        for each in rules.rules:
            scores[each.label] += each.points * each.matches(x)
        odds = np.exp(list(scores.values()))
        assert list(rules.predict_proba_one(x).values()) == pytest.approx(odds / odds.sum())


def test_sparse_counts():
    points = [("IF 0 > 0 THEN y", 2.0), ("IF 2 <= 0 (or absent) THEN y", -1.5)]
    counts = scipy.sparse.csr_array([[1, 0, 0], [1, 5, 2], [0, 0, 1]])
    assert list(scorecard(points, {"x": 1, "y": 0}).predict_many(counts)) == ["x", "y", "x"]


def test_an_ordered_list_has_a_finite_base():
    base = RuleSet([], ["a", "b", "c"], [[0.25, 0.75, 0]]).base
    assert base == pytest.approx({"a": math.log(0.25), "b": math.log(0.75), "c": math.log(1e-12)})


def test_an_empty_scorecard():
    rules = RuleSet.from_json(RuleSet.scorecard([], [], {}).to_json())
    assert (rules.predict_one({}), rules.predict_proba_one({}), rules.base) == (None, {}, {})
    assert (rules.to_sql("spark"), str(rules)[:8]) == ("NULL", "No rules")
    assert rules.predict_many(pd.DataFrame({"a": [1]})).isna().all()
    assert rules.predict_proba_many(pd.DataFrame({"a": [1]})).shape == (1, 0)
    assert rules.validate({"a": [1]}, ["x"]).shape == (0, 4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"points": POINTS[::-1], "shares": None}, "must come before"),
        ({"points": [("IF a > 0 THEN ok", math.nan)], "shares": None}, "points of ok"),
        ({"points": [("IF a > 0 THEN ok", 6e8)] * 2, "shares": None}, "at most 1,000,000,000"),
        ({"base": BASE | {"ok": -math.inf}}, "points of ok"),
        ({"shares": SHARES[1:]}, "a tuple for each rule"),
        ({"shares": [(1.5,), *SHARES[1:]]}, "from 0 to 1"),
        ({"rare": "spam"}, "rare class spam"),
    ],
)
def test_bad_parts_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        scorecard(**{"points": POINTS, "base": BASE, "shares": SHARES} | change)


def test_each_constructor_needs_its_own_parts():
    with pytest.raises(ValueError, match="points for each class"):
        RuleSet.scorecard([], ["a", "b"], {"a": 0})
    with pytest.raises(ValueError, match=r"RuleSet\.scorecard"):
        RuleSet([rule("IF a > 0 THEN x", points=1.0)], ["x"], [[1], [1]])


def test_it_prints_as_a_sum():
    figures = [(0, 0), (412, 0.38), (1, 1.0), (15_000, 0.002)]
    rules = [
        replace(each, support=support, consistency=share)
        for each, (support, share) in zip(card().rules, figures, strict=True)
    ]
    assert str(RuleSet.scorecard(rules, BASE, BASE, {"fraud": 7})).splitlines() == [
        "The first of these rules that a row meets decides outright:",
        "DECIDES review  IF country = XX",
        "Otherwise each class starts at its base, and every rule that a row meets adds points.",
        "The totals are log-odds. The answer is the highest probability times cost (fraud 7).",
        "Base: +0.00 ok, -4.10 fraud, -20.00 review",
        "+2.31 fraud  IF amount > 220 AND hour <= 4   [412 examples, 38% fraud]",
        "+2.00 fraud  IF amount > 900   [1 example, 100% fraud]",
        "-0.80 fraud  IF country in {a, b, c, … 4 more}   [15,000 examples, 0.20% fraud]",
    ]


def test_points_are_in_a_rules_json_and_tables():
    expert, learned = card().rules[:2]
    saved = rule_to_json(learned)
    assert rule_from_json(saved) == learned and saved.pop("points") == 2.31
    assert rule_from_json(saved).points is None
    points = tables.to_dataframe({"foreground": [expert, learned]})["points"]
    assert points.isna().tolist() == [True, False] and points[1] == 2.31
    assert "<td>2.31</td>" in tables.to_html("", [expert, learned])


def test_json_and_pickle_keep_everything():
    rules = card({"fraud": 7})
    assert json.loads(rules.to_json())["format"] == 2
    for copy in RuleSet.from_json(rules.to_json()), pickle.loads(pickle.dumps(rules)):
        assert (copy.rules, copy.base, copy.costs) == (rules.rules, BASE, {"fraud": 7})
        assert (copy.shares, copy.rare) == (SHARES, "fraud")
        assert list(map(copy.predict_proba_one, ROWS)) == list(map(rules.predict_proba_one, ROWS))
    odd = scorecard([("IF a > 0 THEN false", np.float32(0.5))], {("x", 1): 0, False: 1}, rare=False)
    assert RuleSet.from_json(odd.to_json()).rare is False


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"format": 2', '"format": 3'),
        ('"format": 2', '"format": 1'),
        *(('"points": 2.31', f'"points": {bad}') for bad in ("NaN", '"2"', "true", "1e300", "[]")),
        ('"points": 2.0', '"points": null'),
        ("-4.1, ", ""),
        ("-4.1", "null"),
        ('"rare": "fraud"', '"rare": "spam"'),
        ("[0.2, 0.1]", "[0.2]"),
        ('"consistency": 0.9', '"consistency": "high"'),
        ('"support": 10', '"support": -1'),
        ('"lower": 900.0', '"lower": 9.0'),
        ('"summary": "IF amount > 900', '"summary": "IF amount > 9'),
    ],
)
def test_forged_json_is_refused(old, new):
    with pytest.raises(ModelFileError, match="not a rule set"):
        RuleSet.from_json(card().to_json().replace(old, new))


@pytest.mark.parametrize("name", ["yails", "bexa", "empty"])
def test_exports_of_format_1_answer_as_they_did(name):
    stored = json.loads((Path(__file__).parent / "stored/format-1.json").read_text())
    then, rows = stored["rule_sets"][name], stored["rows"]
    rules = RuleSet.from_json(json.dumps(then["export"]))
    assert [rules.predict_one(x) for x in rows] == then["labels"]
    assert [list(rules.predict_proba_one(x).values()) for x in rows] == then["probabilities"]


def test_validate_counts_every_labelled_row_that_meets_a_rule_with_points():
    found = card().validate(pd.DataFrame(ROWS), ["fraud", "fraud", None, "ok", "spam"])
    assert list(found) == ["text", "n_matched", "stated", "delivered"]
    assert found["text"].tolist() == [text for text, _ in POINTS]
    assert found["n_matched"].tolist() == [1, 3, 2, 0]
    assert found["stated"].tolist() == [1, 0.9, 0.9, 0.9]
    assert found["delivered"].tolist() == pytest.approx([0, 2 / 3, 1, math.nan], nan_ok=True)


def test_validate_counts_the_rows_that_an_ordered_rule_decides():
    rules = [rule("IF a > 1 THEN x"), rule("IF a > 0 THEN y")]
    ordered = RuleSet(rules, ["x", "y"], [[0.8, 0.2], [0.3, 0.7], [0.5, 0.5]])
    found = ordered.validate({"a": [2, 2, 1, 0]}, ["x", "y", "y", "y"])
    assert found.drop(columns="text").to_numpy().tolist() == [[2, 0.8, 0.5], [1, 0.7, 1]]


@pytest.mark.parametrize("classes", [(False, True), (0, 1), ("0", "1")])
@pytest.mark.parametrize("no_yes", [(False, True), (0.0, 1.0), ("0", "1"), ("False", "true")])
def test_validate_reads_labels_as_files_spell_them(classes, no_yes):
    rules = [replace(rule("IF a > 0 THEN x", points=1.0), label=classes[1])]
    no, yes = no_yes
    found = RuleSet.scorecard(rules, classes, dict.fromkeys(classes, 0)).validate(
        {"a": [1] * 4}, [yes, yes, yes, no]
    )
    assert found["delivered"].tolist() == [0.75]


def test_validate_names_bad_input():
    with pytest.raises(InputError, match="has 1 values for 5 rows"):
        card().validate(pd.DataFrame(ROWS), ["ok"])
    with pytest.raises(InputError, match="such as 'OK', and none is one of the classes: ok, fraud"):
        card().validate(pd.DataFrame(ROWS), ["OK"] * 5)
    with pytest.raises(InputError, match="have no names"):
        card().validate(np.zeros((1, 3)), ["ok"])
