"""A rule set's SQL, run in SQLite and in PostgreSQL, equals the rule set on every row."""

import datetime as dt
import decimal
import math
import re
import sys

import numpy as np
import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.examples import TEXTS, make_rule, telling
from yails_stream import Contains, Interval, RuleSet, ValueSet
from yails_stream.data.text import words
from yails_stream.rules.sql.words import DOTTED_I

NOON = dt.datetime(2024, 2, 25, 12)
TICK = dt.timedelta(microseconds=1)
INDIA = dt.timezone(dt.timedelta(hours=5.5))
AROUND_NOON = [NOON - TICK, NOON, NOON + TICK, dt.datetime(1969, 12, 31, 23, 59, 59, 500_000)]
ON_NUMBERS = ["a > 0.3", "a >= 0.3", "a < 10", "3 <= a < 9", "a is a number", "a <= 0 (or absent)"]
ON_CODES = ["a = 3", "a != 3", "a not in {3, 0.3, x}"]
ON_DATES = [
    *(f"a {sign} 2024-02-25T12:00:00Z" for sign in ("<", "<=", ">", ">=", "=", "!=")),
    *("a >= 2024-02-25", "a > 2024-02-25T12:00:00.000001Z", "a > 1969-12-31T23:59:59.4Z"),
]
COLUMNS = [
    ("DOUBLE PRECISION", [0.3, 0.1 + 0.2, 3.0, -1e300, math.inf, math.nan], ON_NUMBERS + ON_CODES),
    ("REAL", [0.3, 0.31, 3.0], ON_NUMBERS + ON_CODES),
    ("BIGINT", [0, 3, 2**60, 2**60 + 1], [*ON_NUMBERS, *ON_CODES, f"a = {2**60 + 1}"]),
    ("TEXT", ["9", "21", "0.3", "1e3", "n/a", "", "3 m"], [*ON_NUMBERS, "a != n/a", 'a = "9"']),
    ("TEXT", ["x", "X", "x ", "NaN", ""], ["a = x", "a != x", 'a in {"", X}', "a not in {}"]),
    ("BOOLEAN", [True, False], ["a = True", "a != True", "a in {False, x}", "a > 0"]),
    ("DATE", [dt.date(2024, 2, 24), dt.date(2024, 2, 25)], [*ON_DATES, 'a = "x"']),
    ("TIMESTAMP", AROUND_NOON, ON_DATES),
    ("TIMESTAMPTZ", [t.replace(tzinfo=dt.UTC).astimezone(INDIA) for t in AROUND_NOON], ON_DATES),
    (
        "TEXT",
        [
            "2024-02-25",
            "2024-02-25T12:00Z",
            "2024-02-25T14:00+02:00",
            "2024-02-25 12:00:00.5",
            "now",
        ],
        ON_DATES,
    ),
]


@pytest.mark.parametrize(("kind", "values", "conditions"), COLUMNS)
def test_each_condition_on_each_type_of_column(database, kind, values, conditions):
    rows = [{"a": value} for value in [*values, None]]
    conditions = [*conditions, "a is known", "a is unknown"]
    answers = {y for c in conditions for y in database.check(telling(c), rows, {"a": kind})}
    assert answers == {0, -1}


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("TIME", [dt.time(9, 30), dt.time(9, 30, 0, 1)]),
        ("INTERVAL", [dt.timedelta(hours=9.5), dt.timedelta(days=2, seconds=1)]),
    ],
)
def test_times_and_durations(database, kind, values):
    rules = telling([Interval("a", 34_200.0, None, "duration")])
    assert database.check(rules, [{"a": a} for a in [*values, None]], {"a": kind}) == [-1, 0, -1]


@pytest.mark.parametrize(
    ("kind", "values"),
    [("BOOLEAN", [True, False]), ("INTEGER", [1, 0]), ("DOUBLE PRECISION", [1.0, 0.0])],
)
def test_true_is_one_and_false_is_zero(database, kind, values):
    rows = [{"a": value} for value in [*values, None]]
    for condition in ("a = true", "a = 1", "a != false", "a != 0", "a in {true, 7, x}"):
        assert database.check(telling(condition), rows, {"a": kind}) == [0, -1, -1]


def test_the_text_true_is_not_true(database):
    assert database.check(telling("a = true", "a > 0"), [{"a": "true"}]) == [-1]


def test_unknown_values_among_other_conditions(database):
    rules = telling("a is unknown AND b > 1", "a is known AND b is unknown", "a is unknown")
    pairs = [(None, 2.0), (math.nan, 2.0), (0.0, math.nan), (None, None), (1.0, 1.0)]
    rows = [{"a": a, "b": b} for a, b in pairs]
    assert database.check(rules, rows, {"a": "DOUBLE PRECISION"}) == [0, 0, 1, 2, -1]


def test_other_dialects_take_nan_for_unknown():
    known = "`a` IS NOT NULL AND CAST(`a` AS STRING) NOT IN ('NaN', 'nan', '-nan')"
    lines = telling("a is known", "a is unknown").to_sql("spark").splitlines()
    assert lines[1:3] == [f"  WHEN {known} THEN 0", f"  WHEN NOT ({known}) THEN 1"]


def test_decimals(database):
    database.load([{"a": "3.00"}, {"a": "3.01"}], {"a": "NUMERIC(9, 2)"})
    rules = telling("a = 3", "a > 3")
    assert database.run(rules.to_sql(database.dialect)) == [0, 1]
    assert rules.predict_one({"a": decimal.Decimal("3.00")}) == 0


def test_a_value_on_a_bound_falls_on_the_right_side(database):
    rng = np.random.default_rng(0)
    bounds = sorted({round(rng.random() * 10, int(rng.integers(1, 18))) for _ in range(150)})
    bounds = sorted({*bounds, 0.002877, 0.011227})  # SQLite 3.40 misreads these two
    rows = [{"a": a} for bound in bounds for a in (bound, math.nextafter(bound, 11))]
    database.check(telling(*([Interval("a", None, bound)] for bound in bounds)), rows)


def test_long_lists(database):
    rules = telling(
        [ValueSet("shop", tuple(f"it's #{i}" for i in range(0, 9000, 3)))],
        [ValueSet("code", tuple(range(0, 9000, 2)), negated=True)],
    )
    rows = [{"shop": f"it's #{i}", "code": i} for i in range(0, 9000, 43)]
    assert set(database.check(rules, rows)) == {0, 1, -1}


STORABLE = TEXTS.filter(lambda text: "\0" not in text)


@settings(max_examples=60)
@given(STORABLE.filter(bool), st.lists(STORABLE, min_size=3, max_size=3, unique=True))
def test_names_values_and_labels_stay_text(database, name, texts):
    name = "'); DROP TABLE events; --" + name
    first, second, third = texts
    rules = [
        make_rule([ValueSet(name, (first, "\0", "\ud800"))], first),
        make_rule([ValueSet(name, (first, second), negated=True)], third),
    ]
    rule_set = RuleSet(rules, [first, third, second], np.eye(3))
    rows = [{name: text} for text in [*texts, None]]
    assert database.check(rule_set, rows) == [*texts, second]


def test_words(database):
    texts = [
        *("refund", "REFUND!", "a\nrefund", "re-refund.", "“Refund”", "refund…", "refund😀"),
        *("refunds", "refund_1", "prérefund", "refundé", "refund日本", "refund\u0301", "re fund"),
        *(
            "ÉTÉ",
            "l'été",
            "ete",
            "ЖДУ,жду",
            "ΟΔΟΣ",
            "οδος",
            "ΣΟΦΟΣ",
            "οδοσ",
            "Σ",
            "İstanbul",
        ),
        *("\u212aelvin", "STRAẞE", "STRASSE", "a_b", "aXb", "100%", "[a]*?", "日本 語", "", None),
    ]
    rows = [{"note": text} for text in texts]
    database.load(rows)
    for word in sorted({word for text in texts for word in words(text or "")}):
        rules = telling([Contains("note", word)], [Contains("note", word, negated=True)])
        assert database.run(rules.to_sql(database.dialect)) == list(map(rules.predict_one, rows))


def test_only_the_dotted_i_changes_where_words_end_when_lowered():
    cased = (chr(code) for code in range(sys.maxunicode + 1) if chr(code).lower() != chr(code))
    is_word = re.compile(r"\w").fullmatch
    assert [c for c in cased if bool(is_word(c)) != bool(is_word(c.lower()))] == [DOTTED_I]


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ([True, False], [True, False]),
        ([1.5, 2], [1.5, 2]),
        (["x", 2], ["x", "2"]),
        ([("a", 1), ("b", 2)], ["(a, 1)", "(b, 2)"]),
    ],
)
def test_labels_of_every_kind(database, classes, expected):
    database.load([{0: 1}, {0: 0}])
    rules = RuleSet([make_rule([Interval(0, 0.0)], classes[0])], classes, np.eye(2))
    assert database.run(rules.to_sql(database.dialect)) == expected


def test_a_missing_column_is_an_error(database):
    database.load([{"a": 1}])
    with pytest.raises(database.Error, match="country"):
        database.run(telling("country != XX").to_sql(database.dialect))


@pytest.mark.parametrize("dialect", ["duckdb", "mysql", "spark", "bigquery", "snowflake"])
def test_other_dialects_keep_names_and_values(dialect):
    name, value = 'it\'s "a" `name`', 'it\'s \\ a "value"'
    rules = telling([ValueSet(name, (value,), True)], "t > 2024-02-25 AND n contains refund")
    tree = sqlglot.parse_one(rules.to_sql(dialect), read=dialect)
    assert {column.name for column in tree.find_all(sqlglot.exp.Column)} == {name, "t", "n"}
    assert value in {literal.name for literal in tree.find_all(sqlglot.exp.Literal)}


def test_bad_arguments_are_named():
    rules = telling("a > 1")
    with pytest.raises(ValueError, match="'excel' is not an SQL dialect"):
        rules.to_sql("excel")
    with pytest.raises(ValueError, match="fraud is not one of the classes: 0, -1"):
        rules.to_sql(probability_of="fraud")
