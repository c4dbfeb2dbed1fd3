"""The matchers of one row and of a batch find the rules that testing each condition does."""

import datetime as dt
import math
import random

import pytest

from tests.rules.examples import make_rule, rule
from yails_stream import parse_rule
from yails_stream.rules.batches import Batch
from yails_stream.rules.conditions import FormerContains
from yails_stream.rules.matcher import Matcher
from yails_stream.rules.validation import judged_on

TESTS = [
    *("> 7", ">= 7", "< 7.5", "<= 7.5", "<= 1 (or absent)", "< inf", ">= inf", "> -inf"),
    *("> 2024-01-01", "is a number", "is known", "is unknown", "= true", "!= x", "= 2025-01-01"),
    *(f"in {{1, x, {2**63 + 1}}}", "not in {7, 7.5}", "not in {}", "contains red", "contains car"),
    *("does not contain red", "contains 7", "contains 退款申请", "does not contain 退款申请"),
]
VALUES = [
    *(None, math.nan, math.inf, -math.inf, 0, -0.0, 1, True, 7, 7.5, math.nextafter(7, 8), "7"),
    *("x", "", "Red car", "2025-01-01", dt.date(2025, 1, 1), 2**63, 2**63 + 1),
    *("我的退款申请", "退款 款申 申请"),
]


@pytest.fixture(scope="module")
def rules():
    draw = random.Random(0)
    texts = [f"IF {name} {test} THEN y" for name in "ab" for test in TESTS]
    conditions = [*(parse_rule(text)[0][0] for text in texts), FormerContains("a", "red")]
    longer = [draw.sample(conditions, draw.randint(2, 3)) for _ in range(100)]
    return [make_rule(each, "y") for each in [[], *([each] for each in conditions), *longer]]


def plainly_met(rules, x):
    return [position for position, each in enumerate(rules) if each.matches(x)]


def test_one_row(rules):
    matcher, draw = Matcher(rules), random.Random(0)
    for _ in range(400):
        x = {name: draw.choice(VALUES) for name in "abc" if draw.random() < 0.8}
        assert matcher.rules_met(x) == plainly_met(rules, x)


@pytest.mark.parametrize("n_rows", [1, 7, 203])  # few rows are matched one by one
@pytest.mark.parametrize("values", [VALUES, [None, 0.0, 7.0, 7.5, math.inf]])
def test_a_batch(rules, values, n_rows):
    draw = random.Random(n_rows)
    rows = [{"a": draw.choice(values), "b": draw.choice(values)} for _ in range(n_rows)]
    batch = Batch({name: [x[name] for x in rows] for name in "ab"}, rules, Matcher(rules))
    found = [[] for _ in rows]
    for position, own in batch.matches():
        for row in own:
            found[row].append(position)
    assert found == [plainly_met(rules, x) for x in rows]


def test_a_rule_without_points_is_judged_only_on_the_rows_that_it_decides():
    rules = [rule("IF a > 2 THEN y"), rule("IF a > 1 THEN y"), rule("IF a > 0 THEN y", points=1.0)]
    assert judged_on(rules, [{"a": a} for a in range(4)]) == [(), (2,), (1, 2), (0, 2)]
