"""How two rule sets differ."""

from yails_stream import Rule, RuleSet, parse_rule


def card(*rules, base=0.0, costs=None):
    made = [
        Rule(id, *parse_rule(text), 0.5, 0.5, 10, 1.0, points=points)
        for id, (text, points) in enumerate(rules)
    ]
    return RuleSet.scorecard(made, ["ok", "bad"], {"ok": 0.0, "bad": base}, costs)


def test_rules_are_paired_by_what_they_say():
    before = card(("IF a > 1 AND b = x THEN bad", 1.0), ("IF c > 2 THEN bad", 2.0))
    after = card(("IF d > 0 THEN ok", 1.0), ("IF b = x AND a > 1 THEN bad", 1.5))
    found = after.differences_from(before)
    assert (found.added, found.removed) == ([after.rules[0]], [before.rules[1]])
    assert found.changed == [(before.rules[0], after.rules[1])]
    assert not any(before.differences_from(before))


def test_order_base_costs_and_repeats_count():
    one, two, summed = (
        ("IF a > 1 THEN bad", None),
        ("IF b > 1 THEN ok", None),
        ("IF c > 1 THEN ok", 1),
    )
    after = card(two, one, summed, summed, base=-2.0, costs={"bad": 5})
    found = after.differences_from(card(one, two, summed))
    assert found.reordered and found.added == [after.rules[3]]
    assert (found.base, found.costs) == ({"bad": (0.0, -2.0)}, {"bad": (1.0, 5.0)})
