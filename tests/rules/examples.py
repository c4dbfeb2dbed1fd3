"""Rules for tests: typed out, or drawn at random with the oddest parts that a model can hold."""

import datetime as dt

import numpy as np
from hypothesis import strategies as st

from yails_stream import Contains, Interval, Known, Rule, RuleSet, ValueSet, parse_rule
from yails_stream.data.text import words
from yails_stream.data.values import plain

AWKWARD = [
    *("AND", "and", "THEN", "IF", "or", "in", "not", "is", "contains", "does", "else", "a number"),
    *("known", "unknown"),
    *("1", "1.0", "-0", "007", "1e5", "inf", "nan", "True", "true", "None", "2024-02-25", "10:30"),
    *("<", "<=", "=", "!=", ">50K", "(", ")", "{", "}", "[", ",", ";", "…", "(or absent)", "--"),
    *("'", '"', "`", "\\", "%", "“", " ", "\n", "\t", "\xa0", "é", "İ", "日本", "😀", "x", "y"),
]
TEXTS = st.text(max_size=6) | st.builds(
    str.join, st.sampled_from(["", " "]), st.lists(st.sampled_from(AWKWARD), max_size=3)
)
NUMBERS = st.floats(allow_nan=False)
SCALARS = TEXTS | st.booleans() | st.integers() | NUMBERS
KEYS = st.recursive(SCALARS, lambda parts: st.lists(parts, max_size=3).map(tuple), max_leaves=4)
MOMENTS = st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)).map(lambda t: plain("", t))
WORDS = TEXTS.map(lambda text: [*words(text), "refund"][0])


@st.composite
def intervals(draw):
    unit = draw(st.sampled_from(["number", "moment", "duration", "count"]))
    bounds = sorted(draw(st.lists(NUMBERS | MOMENTS.map(float), min_size=2, max_size=2)))
    lower, upper = (draw(st.sampled_from([bound, None])) for bound in bounds)
    includes = lower is not None and draw(st.booleans()), upper is None or draw(st.booleans())
    return Interval(draw(KEYS), lower, upper, unit, *includes)


CONDITIONS = (
    intervals()
    | st.builds(ValueSet, KEYS, st.lists(SCALARS | MOMENTS, max_size=8).map(tuple), st.booleans())
    | st.builds(Contains, KEYS, WORDS, st.booleans())
    | st.builds(Known, KEYS, st.booleans())
)


def make_rule(conditions, label, number=0, **figures):
    return Rule(number, tuple(conditions), label, 0.9, 0.9, 10, 0.5, **figures)


def rule(text, number=0, **figures):
    return make_rule(*parse_rule(text), number, **figures)


def scorecard(points, base, costs=None, **options):
    """`points` has each rule's text and its points, or None for an expert's."""
    rules = [rule(text, i, points=p, expert=p is None) for i, (text, p) in enumerate(points)]
    return RuleSet.scorecard(rules, base, base, costs, **options)


def text_scorecard(n_rules=3000, n_classes=77, n_rows=60):
    """Return a scorecard of words and a long list of ids, and rows for it."""
    rng = np.random.default_rng(0)
    points = [
        (f'IF text contains "w{i}" THEN c{i % n_classes}', round(rng.normal(), 2))
        for i in range(n_rules)
    ]
    points.append((f"IF id in {{{', '.join(f'u{i}' for i in range(0, 9000, 3))}}} THEN c1", 1.5))
    rows = [
        {"text": ", ".join(f"W{i}" for i in rng.integers(n_rules, size=12)), "id": f"u{row}"}
        for row in range(n_rows)
    ]
    return scorecard(points, {f"c{i}": round(rng.normal() / 9, 2) for i in range(n_classes)}), rows


def telling(*conjunctions):
    """A rule set whose answer is the position of the rule that decided, or -1."""
    rules = [
        rule(f"IF {item} THEN {i}", i) if isinstance(item, str) else make_rule(item, i, i)
        for i, item in enumerate(conjunctions)
    ]
    classes = [*range(len(rules)), -1]
    shares = np.eye(len(classes)) + np.random.default_rng(0).random((len(classes),) * 2) / 3
    return RuleSet(rules, classes, shares / shares.sum(axis=1, keepdims=True))
