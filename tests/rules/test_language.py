"""Rules print what they test, and parse back to themselves."""

import datetime as dt
import json
import pickle
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.examples import AWKWARD, CONDITIONS, KEYS, make_rule, rule
from yails_stream import Contains, Interval, Known, RuleSyntaxError, ValueSet, parse_rule
from yails_stream.rules import parsing
from yails_stream.rules.json_form import rule_from_json, rule_to_json


@settings(max_examples=200)
@given(st.lists(CONDITIONS, min_size=1, max_size=3), KEYS)
def test_every_printed_rule_parses_back_to_itself(conditions, label):
    original = make_rule(conditions, label)
    parsed = make_rule(*parse_rule(str(original)))
    restored = rule_from_json(json.loads(json.dumps(rule_to_json(original))))
    assert parsed == original == restored
    assert str(restored) == str(original)
    # Python holds 1, 1.0 and True equal, and repr does not.
    keys = [
        repr([r.label, *(c.feature for c in r.conditions)]) for r in (original, parsed, restored)
    ]
    assert len(set(keys)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "IF country = XX AND amount > 500 THEN fraud",
        "IF amount >= 500 AND age < 21 AND items = 3 AND 0.5 <= rate < 0.75 THEN 1",
        "IF credit score <= -1.5e-07 AND city in {New York, Coeur d'Alene, OR, IN} THEN >50K",
        'IF subject contains "refund" AND subject does not contain "thanks" THEN card_payment',
        'IF code in {1, "1", True, "True", 007} AND e-mail != a@b.example THEN "0"',
        "IF day > 2024-02-25T10:30:00Z AND due = 2024-03-01T00:00:00Z THEN late",
        "IF 09:30:00 <= opened < 17:00:00 AND closed != 00:00:00 THEN late",
        "IF debit > 0 AND cash <= 1 (or absent) AND 0 is a number AND (a, 1) = n/a THEN (x,)",
        "IF net income is unknown AND known is known AND state = unknown THEN unknown",
    ],
)
def test_ordinary_rules_print_as_written(text):
    assert str(rule(text)) == text


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("if a>5 and b=='x' then y", "IF a > 5 AND b = x THEN y"),
        ("\n IF a <> 'O''Neil'\n AND b NOT IN (1, 2.0,)\nTHEN 'y' ", None),
        (
            "IF t CONTAINS Refund AND a = true THEN y",
            'IF t contains "refund" AND a = True THEN y',
        ),
        ("IF t >= 2024-02-25 12:00+02:00 THEN y", "IF t >= 2024-02-25T10:00:00Z THEN y"),
        ("IF t < '2024-02-25' AND a > .5 THEN y", "IF t < 2024-02-25T00:00:00Z AND a > 0.5 THEN y"),
    ],
)
def test_what_analysts_type(typed, printed):
    assert str(rule(typed)) == (printed or "IF a != O'Neil AND b not in {1, 2} THEN y")


@pytest.mark.parametrize(
    ("text", "word", "hint"),
    [
        ("", "", "starts with IF"),
        ("amount > 5 THEN x", "amount", "starts with IF"),
        ("IF amount > lots THEN x", "lots", "a number"),
        ("IF amount > $500 THEN x", "$500", "a number"),
        ("IF amount > 1,000 THEN x", ",000", "AND or THEN"),
        ("IF amount > nan THEN x", "nan", "a number"),
        ("IF day > 2024-02-30 THEN x", "2024-02-30", "date"),
        ("IF amount => 5 THEN x", "=>", "expected =, !="),
        ("IF amount is null THEN x", "is", "after amount"),
        ("IF a = 1 OR b = 2 THEN x", "OR", "two rules"),
        ("IF a = 1 b = 2 THEN x", "=", "AND or THEN"),
        ("IF NOT a = 1 THEN x", "NOT", "a feature"),
        ("IF a = THEN x", "THEN", "a value"),
        ("IF a = 1", "", "AND or THEN"),
        ("IF a = 1 THEN", "", "a label"),
        ("IF a = 1 THEN x ELSE y", "ELSE", "nothing after"),
        ("IF a = 1 THEN x;", ";", "nothing after"),
        ("IF a in {1, 2 THEN x", "THEN", "comma or }"),
        ("IF a = (1, 2) THEN x", "(1,", "one value"),
        ('IF a = "b THEN x', '"b', "never closed"),
        ('IF a = "C:\\data" THEN x', '"C:\\data"', "backslash"),
        ("IF a = “b” THEN x", "“b”", "straight quotes"),
        ('IF t contains "credit card" THEN x', '"credit', "one word"),
        ("IF 9 < a <= 5 THEN x", "5", "below the lower"),
        ("IF a > 0 (or absent) THEN x", "(or", "reads as 0"),
    ],
)
def test_an_error_points_at_the_word(text, word, hint):
    with pytest.raises(RuleSyntaxError) as caught:
        parse_rule(text)
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.word == word and text[error.position :].startswith(word)
    assert hint in str(error)


@settings(max_examples=500)
@given(
    st.lists(st.sampled_from([*AWKWARD, "9" * 400]) | st.text(max_size=2), max_size=6), st.data()
)
def test_any_text_is_a_rule_or_a_syntax_error(noise, data):
    pieces = "IF 1 < a <= 2 AND b in { c , 3 } AND t contains w AND d = e THEN ( x , )".split()  # noqa: SIM905
    for piece in noise:
        start = data.draw(st.integers(0, len(pieces)))
        pieces[start : start + data.draw(st.integers(0, 1))] = [piece]
    try:
        parsed = rule(" ".join(pieces))
    except RuleSyntaxError:
        return
    assert rule(str(parsed)) == parsed


@pytest.mark.parametrize(
    ("make", "hint"),
    [
        (lambda: "IF a = " + "x " * parsing.MAX_RULE_LENGTH, "characters"),
        (lambda: "IF " + "a = 1 AND " * parsing.MAX_CONDITIONS + "a = 1 THEN x", "conditions"),
        (lambda: "IF a in {" + "1," * parsing.MAX_VALUES + "} THEN x", "values"),
        (lambda: "IF " + "(" * 100_000, "nest"),
    ],
)
def test_limits(make, hint):
    with pytest.raises(RuleSyntaxError, match=hint):
        parse_rule(make())


def test_a_long_list_is_whole_in_print_and_short_in_summary():
    listed = make_rule([ValueSet("merchant", tuple(f"m{i}" for i in range(5000)))], "fraud")
    assert rule(str(listed)) == listed
    assert listed.summary == "IF merchant in {m0, m1, m2, … 4997 more} THEN fraud"
    with pytest.raises(RuleSyntaxError, match="summary"):
        parse_rule(listed.summary)


def feature(name, kind, categories=(), unit=None, is_count=False):
    return SimpleNamespace(
        name=name, kind=kind, categories=categories, unit=unit, is_count=is_count
    )


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("IF code in {7, 1.50, true} THEN 1", 'IF code in {"7", "1.50", "true"} THEN "1"'),
        ('IF shop in {7, "7"} THEN 2', 'IF shop in {7, "7"} THEN 2'),
        ("IF both = 7 AND 3 > 0 THEN 2.0", 'IF both = 7 AND "3" > 0 THEN 2'),
        ("IF flag = 1 THEN 2", "IF flag = 1 THEN 2"),
        ("IF paid = true THEN false", 'IF paid = "TRUE" THEN "False"'),
        ("IF code = 2024-02-25 THEN new", 'IF code = "2024-02-25" THEN new'),
        ("IF cash < 1 AND cash > 0 THEN x", "IF cash < 1 (or absent) AND cash > 0 THEN x"),
        ("IF day > 86400 THEN x", "IF day > 1970-01-02T00:00:00Z THEN x"),
    ],
)
def test_bare_words_mean_what_they_mean_to_the_model(typed, meant):
    features = [
        feature("code", "nominal", ("7", "A1")),
        feature("shop", "nominal", (3, 4)),
        feature("paid", "nominal", ("TRUE", "FALSE")),
        feature("flag", "nominal", (True, "1")),
        feature("both", "nominal", (7, "7")),
        feature("3", "numeric", unit="number"),
        feature("cash", "numeric", unit="number", is_count=True),
        feature("day", "numeric", unit="moment"),
    ]
    assert str(make_rule(*parse_rule(typed, features, ["0", "1", 2, "False"]))) == meant


@pytest.mark.parametrize(
    ("text", "met", "failed"),
    [
        ("a >= 5", [5, "5", 5.1], [4.999, "n/a"]),
        ("a < 5", [4.999, True], [5]),
        ("a = 1", [1, 1.0, True], ["1", False, 2]),
        ("a = true", [True, 1, 1.0], ["1", "True", 0, 2]),
        ("a != false", [True, "0", 2], [False, 0, -0.0]),
        ('a != "1"', [1, True, "x"], ["1"]),
        ("a = 2024-02-25", [dt.date(2024, 2, 25), "2024-02-25T01:00+01:00"], ["2024-02-26"]),
        ('a = "2024-02-25"', [dt.date(2024, 2, 25), "2024-02-25"], ["2024-02-25T00:00:00"]),
        ("a > 2024-02-25", ["2024-02-25T00:00:01Z", dt.date(2025, 1, 1)], ["2024-02-25"]),
        ("a contains refund", ["REFUND!", "a re-refund"], ["refunds", "my_refund", "", 5]),
        ("a does not contain refund", ["refunds", ""], ["Refund"]),
    ],
)
def test_what_conditions_test(text, met, failed):
    (condition,) = rule(f"IF {text} THEN x").conditions
    assert [condition.holds({"a": a}) for a in met] == [True] * len(met)
    assert [condition.holds({"a": a}) for a in failed] == [False] * len(failed)
    assert condition.holds({"a": None}) is None
    assert condition.holds({}) is False


def test_whether_a_value_is_known_is_never_left_open():
    known, unknown = rule("if a IS KNOWN and a is\n unknown then x").conditions
    assert (known, unknown) == (Known("a"), Known("a", negated=True))
    for value in (0, False, "", "n/a", "NaN", float("inf"), dt.date(2024, 2, 25)):
        assert (known.holds({"a": value}), unknown.holds({"a": value})) == (True, False)
    for x in ({"a": None}, {"a": float("nan")}, {}):
        assert (known.holds(x), unknown.holds(x)) == (False, True)


def test_an_absent_count_is_zero():
    assert Interval("cash", None, 0.0, "count").holds({}) is True
    assert Interval("cash", 0.0, None, "count").holds({}) is False
    assert Interval("cash", None, 0.0, "count") != Interval("cash", None, 0.0)


def test_conditions_are_equal_when_they_pass_the_same_rows():
    assert ValueSet("a", ("x", 3.0)) == ValueSet("a", (3, "x"))
    assert ValueSet("a", (True,)) == ValueSet("a", (1,)) != ValueSet("a", ("1",))
    with pytest.raises(ValueError, match="one word"):
        Contains("a", "two words")
