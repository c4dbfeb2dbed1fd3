import math
import random

from yails_stream import Rule, parse_rule
from yails_stream.rules.matcher import Matcher
from yails_stream.rules.validation import judged_on


def test_dicts_are_judged_together_as_each_is_matched_alone():
    texts = ["IF a > 5 AND b is known", "IF a <= 1 (or absent)", "IF a is unknown", "IF b != x"]
    texts += [
        f"IF b in {{1, {2**63 + 1}}}",
        'IF c contains "red"',
        "IF a > 2024-01-01",
        "IF a <= 9",
    ]
    rules = [
        Rule(n, *parse_rule(f"{text} THEN y"), 0.0, 0.0, 0, 0.0, points=None if n < 2 else 1.0)
        for n, text in enumerate(texts)
    ]
    values = [None, math.nan, math.inf, 0, 1, True, 7.5, "7", "x", "", "Red car", "2025-01-01"]
    values += [2**63, 2**63 + 1]
    draw, matcher = random.Random(0), Matcher(rules)
    for _ in range(200):
        some = draw.sample(values, draw.randint(1, 4))
        rows = [
            {name: draw.choice(some) for name in "abc" if draw.random() < 0.8} for _ in range(9)
        ]
        met = [list(matcher.rules_met(x)) for x in rows]
        assert judged_on(rules, rows) == [tuple(n for n in m if n >= 2 or n == m[0]) for m in met]
    assert judged_on([], rows) == [()] * 9
