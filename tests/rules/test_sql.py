"""A rule set's SQL, run in each database, equals the rule set on every row.

`tests/spark` runs some of these in Spark too.
"""

import datetime as dt
import decimal
import itertools
import math
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.examples import TEXTS, make_rule, scorecard, telling, text_scorecard
from yails_stream import Contains, Interval, RuleSet, ValueSet
from yails_stream.data.text import former_words, words
from yails_stream.rules.conditions import FormerContains
from yails_stream.rules.sql.words import replacements

NOON = dt.datetime(2024, 2, 25, 12)
TICK = dt.timedelta(microseconds=1)
INDIA = dt.timezone(dt.timedelta(hours=5.5))
AROUND_NOON = [NOON - TICK, NOON, NOON + TICK, dt.datetime(1969, 12, 31, 23, 59, 59, 500_000)]
# In New York the first is no local time, and the other two are the same one.
CLOCKS_CHANGE = [
    dt.datetime(2024, 3, 10, 2, 30),
    *(dt.datetime(2024, 11, 3, h, 30) for h in (5, 6)),
]
ON_CHANGES = ["a = 2024-03-10T02:30:00Z", "a > 2024-11-03T06:00:00Z"]
ON_NUMBERS = ["a > 0.3", "a >= 0.3", "a < 10", "3 <= a < 9", "a is a number", "a <= 0 (or absent)"]
ON_CODES = ["a = 3", "a != 3", "a not in {3, 0.3, x}"]
ON_DATES = [
    *(f"a {sign} 2024-02-25T12:00:00Z" for sign in ("<", "<=", ">", ">=", "=", "!=")),
    *("a >= 2024-02-25", "a > 2024-02-25T12:00:00.000001Z", "a > 1969-12-31T23:59:59.4Z"),
]
ON_TIMES = ["a < 09:30", "a <= 09:30", "a = 09:30", "a != 09:30", "a > 172800", "a < 0"]
NO_NUMBERS = ["1e", "e5", "0x1A", "1.2.3", "-", ".", "nan", "1,5", "1d", "1f"]
EXTREMES = ["12e4567", "-12e4567", "12e456789012", "1e-4567", "0e999", "1e308", "9" * 400, "-inf"]
NO_DATES = [
    *("2024-02-30", "2023-02-29", "1900-02-29", "2024-13-01", "2024-04-31", "0000-01-01"),
    *("2024-02-25T24:00", "2024-02-25 12:60", "2024-02-25x", "24:00", "09:61", "3 days"),
    *("09:30:015", "09:30:15.", "2024-02-25T12:00:00325Z", "2024-02-25T12:00:00 Z"),
]
DATES = [
    *("2024-02-29", "2000-02-29", "2024-02-25T12:00:00.0000009Z", "2024-02-25T06:30-05:30"),
    *("09:30", "09:29:59.999999", "23:59", "09:30:00+02:00"),
]
COLUMNS = [
    (
        "DOUBLE PRECISION",
        [0.3, 0.1 + 0.2, 3.0, -1e300, math.inf, math.nan],
        [*ON_NUMBERS, *ON_CODES, "a = NaN", "a contains nan", "a = -1e300"],
    ),
    ("REAL", [0.3, 0.31, 3.0], ON_NUMBERS + ON_CODES),
    ("BIGINT", [0, 3, 2**60, 2**60 + 1], [*ON_NUMBERS, *ON_CODES, f"a = {2**60 + 1}"]),
    ("BIGINT", [1708862399, 1708862400, 34_200], [*ON_DATES, *ON_TIMES]),  # seconds
    ("TEXT", ["9", "21", "0.3", "1e3", "n/a", "", "3 m"], [*ON_NUMBERS, "a != n/a", 'a = "9"']),
    ("TEXT", NO_NUMBERS + EXTREMES, [*ON_NUMBERS, "a > 1e308", "a > 0", "a != 3"]),
    ("TEXT", NO_DATES + DATES, [*ON_DATES, "a is a number", "a < 09:30", "a = 09:30"]),
    ("TEXT", ["x", "X", "x ", "NaN", ""], ["a = x", "a != x", 'a in {"", X}', "a not in {}"]),
    ("BOOLEAN", [True, False], ["a = True", "a != True", "a in {False, x}", "a > 0"]),
    ("DATE", [dt.date(2024, 2, 24), dt.date(2024, 2, 25)], [*ON_DATES, 'a = "2024-02-25"']),
    ("TIMESTAMP", AROUND_NOON + CLOCKS_CHANGE, [*ON_DATES, *ON_CHANGES, "a > 1708862400"]),
    (
        "TIMESTAMPTZ",
        [t.replace(tzinfo=dt.UTC).astimezone(INDIA) for t in AROUND_NOON + CLOCKS_CHANGE],
        ON_DATES + ON_CHANGES,
    ),
    ("INTERVAL", [dt.timedelta(hours=9.5), dt.timedelta(2, 0, 1), -TICK], ON_TIMES),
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
    met = database.check_conditions([*conditions, "a is known", "a is unknown"], rows, {"a": kind})
    assert any(met[:-2])


def test_times_of_day(database):
    rows = [{"a": a} for a in (dt.time(9, 29), dt.time(9, 30), dt.time(9, 30, 0, 1), None)]
    assert database.check_conditions(ON_TIMES, rows, {"a": "TIME"})[:3] == [[0], [0, 1], [1]]


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
def test_other_spellings_of_a_date(request, dialect):
    check_other_spellings_of_a_date(request.getfixturevalue(f"in_{dialect}"))


def check_other_spellings_of_a_date(database):
    spellings = ["2024/2/25 12:00", "2024-02-25 12:00:00,0 UTC", "2024-02-25T17:30+0530"]
    spellings += ["2024-02-25 10:00 -02", "2024-02-26T11:00+23:00", "2024-02-25T12:00+24:00"]
    rows = [{"a": a} for a in spellings]
    assert database.check_conditions(["a = 2024-02-25T12:00:00Z"], rows) == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("dialect", "kind", "texts", "condition"),
    [
        ("postgres", "inet", ["10.0.0.1", "10.0.0.1/8"], 'a = "10.0.0.1"'),
        ("postgres", "cidr", ["10.0.0.0/8", "10.0.0.0/9"], 'a = "10.0.0.0/8"'),
        ("postgres", "money", ["1500.25", "-1500.25"], "a > 1500"),
        ("postgres", "money", ["3", "4"], "a = 3"),
        ("postgres", "numeric", ["1e400", "NaN"], "a > 1"),
        (
            "postgres",
            "information_schema.time_stamp",
            ["2025-01-01", "2020-01-01"],
            "a > 2024-02-25",
        ),
        ("postgres", "jsonb", ["3", "[3]"], "a > 1"),
        ("duckdb", "VARCHAR COLLATE NOCASE", ["x", "X"], "a = x"),
        ("duckdb", "ENUM('x', 'y')", ["x", "y"], "a = x"),
        ("duckdb", "HUGEINT", [str(2**100), str(2**100 + 1)], f"a = {2**100}"),
        ("duckdb", "TIMESTAMP_NS", ["2024-02-25 00:00:00", "2024-02-24 23:00"], "a >= 2024-02-25"),
        ("sqlite", "TEXT COLLATE NOCASE", ["x", "X"], "a = x"),
    ],
)
def test_an_engines_own_types(request, dialect, kind, texts, condition):
    database = request.getfixturevalue(f"in_{dialect}")
    database.load([{"a": text} for text in texts], {"a": kind})
    assert database.run(telling(condition).to_sql(dialect)) == [0, -1]


@pytest.mark.parametrize("dialect", ["postgres", "duckdb"])
def test_an_interval_with_months_is_as_long_as_the_engines_client_says(request, dialect):
    database = request.getfixturevalue(f"in_{dialect}")
    texts = ["1 month", "1 year 2 months 3 days 00:00:04", "-2 years", "30 days"]
    database.load([{"a": text} for text in texts], {"a": "INTERVAL"})
    lengths = database.run("a")
    rules = telling(*(f"{s} <= a <= {s}" for s in (each.total_seconds() for each in lengths)))
    assert database.run(rules.to_sql(dialect)) == [0, 1, 2, 0]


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


@settings(max_examples=30)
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


def test_awkward_text_and_names(database):
    texts = ["it's", "\\", "\\'", 'a"`b', "${env:HOME}", "%s {0} ?", "\\u0041\n", "*/ --", "é😀"]
    names = ["readings", "scores", "n", "a.b", 'it\'s "a" `name` \\', "select", "1: a", "é", "*/"]
    rules = [
        make_rule([ValueSet(n, (t,))], t, points=1.0) for n, t in zip(names, texts, strict=True)
    ]
    card = RuleSet.scorecard(rules, ["none", *texts], dict.fromkeys(["none", *texts], 0))
    rows = [dict.fromkeys(names, text) for text in [*texts, "other"]]
    assert database.check(card, rows) == [*texts, "none"]


SCRIPTS = [
    *("refund", "REFUND!", "a\nrefund", "re-refund.", "“Refund”", "refund…", "refund😀", "re fund"),
    *("refunds", "refund_1", "prérefund", "refundé", "refund日本", "refund\u0301", "re\xadfund"),
    *(
        "ÉTÉ",
        "l'e\u0301te\u0301",
        "ete",
        "ЖДУ,жду",
        "İptal",
        "I\u0307PTAL",
        "YILMAZ",
        "Y\u0131lmaz",
    ),
    *("\u212aelvin", "STRAẞE", "STRASSE", "a_b", "aXb", "100%", "[a]*?", "", None, "café", "CAFÉ"),
    *("\U00010400\U00010401", "\uff32\uff25fund", "\U0001d42befund", "ﬁle", "file½", "❤️refund"),
    *(
        "काम",
        "कीमा",
        "कमी",
        "\u095b\u0930\u093e",
        "\u091c\u093c\u0930\u093e",
        "VIỆT",
        "vie\u0302\u0323t",
    ),
    *(
        "我要退款申请",
        "退,款",
        "退款 款申 申请",
        "日本 語",
        "T恤",
        "t 恤",
        "ガス",
        "ｶﾞｽ",
        "カス",
        "カ\u3099ス",
    ),
    *("ไม่ดี", "ไมดี", "ที่refund", "น้ำ", "환불을", "\u1112\u116a\u11ab\u1107\u116e\u11af", "화"),
]


def test_words(database):
    rows = [{"note": text} for text in [*SCRIPTS, "ΟΔΟΣ", "οδος", "ΣΟΦΟΣ", "οδοσ", "Σ"]]
    longer = {"退款申请", "T恤", "ไม่ดี", "환불을"}
    found = sorted({"caf", *longer, *(word for x in rows for word in words(x["note"] or ""))})
    conditions = [Contains("note", word) for word in found]
    met = database.check_conditions([*conditions, "note does not contain refund"], rows)
    assert [word for word, places in zip(found, met, strict=False) if not places] == ["caf"]


def test_the_words_of_an_earlier_release(database):
    found = sorted({word for text in SCRIPTS for word in former_words(text or "")})
    conditions = [FormerContains("note", word) for word in found]
    assert all(database.check_conditions(conditions, [{"note": text} for text in SCRIPTS]))
    rules = RuleSet([make_rule([FormerContains("note", "οδος")], 1)], [1, 0], np.eye(2))
    with pytest.raises(ValueError, match="write the rule anew"):
        rules.to_sql(database.dialect)


def test_more_letters_to_fold_than_calls_can_be_nested(database):
    word = "".join(chr(0xAC00 + 617 * step) for step in range(10))  # Korean syllables
    condition = Contains("note", word)
    assert len(replacements([condition])) > 1000
    rows = [{"note": text} for text in (word, unicodedata.normalize("NFD", word), word[1:])]
    assert database.check_conditions([condition], rows) == [[0, 1]]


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


@pytest.mark.parametrize("costs", [None, {"fraud": 7, "review": 0}])
def test_a_scorecard_with_an_expert_and_exact_ties(database, costs):
    points = [("IF a > 0 AND c = 0 AND b is unknown THEN review", None)]
    points += [("IF a > 0 THEN fraud", 0.1), ("IF b > 0 THEN fraud", 0.2)]
    points += [("IF c = 1 THEN fraud", 0.8), ("IF b is unknown THEN fraud", -2.5)]
    card = scorecard(points, {"ok": 0.3, "review": -9, "fraud": 0}, costs)
    rows = [dict(zip("abc", x, strict=True)) for x in itertools.product([1, 0, None], repeat=3)]
    labels = database.check(card, rows)
    assert labels[1] == ("fraud" if costs else "ok")  # as floats, 0.1 + 0.2 is over 0.3
    assert set(labels) == {"ok", "review", "fraud"}


def test_large_scores_do_not_overflow(database):
    points = [
        ("IF a > 0 THEN true", 4e8),
        ("IF a > 1 THEN true", -5e8),
        ("IF a < 0 THEN true", 1e-9),
    ]
    card = scorecard(points, {False: 0, True: 0})
    assert database.check(card, [{"a": a} for a in (-1, 0, 1, 2)]) == [True, False, True, False]


def test_thousands_of_words_and_ids_over_many_classes(database):
    card, rows = text_scorecard(n_rules=2000, n_rows=20)
    assert database.check(card, rows) == card.predict_many(pd.DataFrame(rows)).tolist()


def test_more_terms_classes_and_conditions_than_an_engine_takes_at_once(database):
    points = [(f"IF a > {i} THEN 1", 0.01) for i in range(1100)]
    points.append((f"IF {' AND '.join(f'0 < a < {2000 + i}' for i in range(256))} THEN 299", 5.0))
    card = scorecard(points, dict.fromkeys(range(300), 0))
    assert database.check(card, [{"a": a} for a in (0, 400, 600)]) == [0, 299, 1]


@pytest.mark.parametrize("dialect", ["sqlite", "postgres"])
def test_too_many_columns_are_refused(dialect):
    card = scorecard([("IF a > 0 THEN 1", 1.0)], dict.fromkeys(range(2001), 0))
    with pytest.raises(ValueError, match="needs 2,001 columns of scores"):
        card.to_sql(dialect)


def test_the_expression_fits_in_other_statements(database):
    card = scorecard([("IF a > 0 THEN yes", 2.0)], {"no": 1, "yes": 0})
    database.load([{"a": a} for a in (0, 1, 2)])
    sql = card.to_sql(database.dialect)
    assert tuple(database.fetch(f"SELECT count(*) FROM events WHERE {sql} = 'yes'")[0]) == (2,)


def test_the_expression_fits_in_a_view_and_an_update(database):
    sql = scorecard([("IF a > 0 THEN 7", 2.0)], {5: 1, 7: 0}).to_sql(database.dialect)
    database.load([{"a": 0}, {"a": 1}])
    database.connection.execute(f"CREATE VIEW scored AS SELECT {sql} AS y FROM events")
    assert sorted(database.fetch("SELECT y FROM scored")) == [(5,), (7,)]
    database.connection.execute("DROP VIEW scored")
    database.connection.execute(f"UPDATE events SET a = {sql}")
    assert database.run("a") == [5, 7]


def test_bad_arguments_are_named():
    rules = telling("a > 1")
    with pytest.raises(ValueError, match=r"'mysql' is not .* sqlite, postgres, duckdb, spark$"):
        rules.to_sql("mysql")
    with pytest.raises(ValueError, match="fraud is not one of the classes: 0, -1"):
        rules.to_sql(probability_of="fraud")
