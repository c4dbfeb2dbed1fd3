"""The paper's ideas, each seen at work."""

import pytest

from tests.yails.streams import trained, twins, weather
from yails_stream import YAILSClassifier
from yails_stream.yails import binning


def test_the_matching_example():
    rows = [({"a": "a3", "c": "c4", "e": "e6", "f": 40}, "X")]
    rows += [
        ({**rows[0][0], name: value}, "Y")
        for name, value in zip("acef", ["a1", "c1", "e1", 1], strict=True)
    ]
    model = trained(rows * 6, YAILSClassifier.paper(redundancy="full", quality="m-estimate"))
    rule = next(rule for rule in model.foreground + model.background if len(rule.conditions) == 4)
    # Only this rule is left, with the paper's weights and P(c = c4 | a = a3 and e = e6) = 0.6516.
    counts = [{0b0101: 10_000, 0b0111: 6_516}.get(subset, 0) for subset in range(16)]
    theory, pool = model._engine.theory, model._engine.state.pool
    is_kept = (pool.rule_id == rule.id) & (pool.n_conditions > 0)
    pool.n_conditions[~is_kept], theory.in_foreground[:] = 0, is_kept
    theory.condition_weights[is_kept, :4] = 0.343, 0.105, 0.65, 0.04
    theory.subset_counts[is_kept, :16] = counts
    binning.reindex(model._engine)

    (match,) = model.explain_one({"a": "a3", "b": 37, "c": None, "e": "e6", "f": 0}).contributions

    assert f"{match.matching_score:.2%}" == "93.27%"
    outcomes = [[c.feature for c in found] for found in (match.met, match.unknown, match.failed)]
    assert outcomes == [["a", "e"], ["c"], ["f"]]


def with_redundant_rules(**params):
    """Returns the model, and a query that lacks the value its foreground rule needs."""
    # The paper's search only invents for an uncovered example, so at first each lacks one feature.
    partial = [({name: x[name]}, y) for name in ("sound", "track") for x, y in twins(30, seed=1)]
    model = trained([*partial, *twins(400)], YAILSClassifier.paper(window=200, **params))
    (rule,) = (rule for rule in model.foreground if rule.label == "owl")
    query = {"sound": "owl sound", "track": "owl track"}
    return model, query | {condition.feature: None for condition in rule.conditions}


def test_a_background_rule_answers_and_is_promoted_by_the_query():
    model, query = with_redundant_rules(promote_on="predict")
    explanation, before = model.explain_one(query), model.n_promotions
    assert explanation.source == "background"
    assert explanation.rule in model.background

    assert model.predict_one(query) == "owl"

    assert model.n_promotions == before + 1
    assert explanation.rule.id in [rule.id for rule in model.foreground]
    assert model.explain_one(query).source == "foreground"


def test_a_background_rule_answers_and_is_promoted_by_the_label():
    model, query = with_redundant_rules(promote_on="label")
    explanation, before = model.explain_one(query), model.n_promotions
    assert (explanation.source, model.predict_one(query)) == ("background", "owl")
    assert model.n_promotions == before

    model.learn_one(query, "owl")

    assert model.n_promotions == before + 1
    assert explanation.rule.id in [rule.id for rule in model.foreground]


def test_a_wrong_answer_earns_no_promotion():
    model, query = with_redundant_rules(promote_on="label")
    before = model.n_promotions
    model.learn_one(query, "cat")
    assert model.n_promotions == before


@pytest.mark.parametrize("redundancy", ["static", "full"])
def test_only_dynamic_redundancy_promotes(redundancy):
    model, query = with_redundant_rules(redundancy=redundancy, promote_on="predict")
    model.predict_one(query)
    assert model.n_promotions == 0
    assert (model.explain_one(query).source == "background") == (redundancy == "full")


def test_rules_are_specialised_and_generalised_under_their_ids():
    model, known, changes = YAILSClassifier.paper(max_rules=64), {}, set()
    probes = [x for x, _ in weather(100, seed=9)]
    for x, y in weather(600, noise=0.15):
        model.learn_one(x, y)
        for rule in model.foreground + model.background:
            old = known.get(rule.id, rule)
            if old.conditions != rule.conditions and old.matches(x) != rule.matches(x):
                assert old.label == rule.label
                assert rule.matches(x) == (rule.label == y)
                changes.add(sum(map(rule.matches, probes)) > sum(map(old.matches, probes)))
            known[rule.id] = rule
    assert changes == {True, False}


def test_the_unknown_threshold_decides_whether_an_example_is_covered():
    rows = [({"a": a, "b": b}, a) for a, b in [("x", "p"), ("y", "q")] * 10]

    def invents(threshold):
        model = trained(rows, YAILSClassifier.paper(unknown_threshold=threshold))
        before = {str(rule) for rule in model.foreground + model.background}
        model.learn_one({"a": None, "b": "p"}, "x")  # P(a = x) is 0.5
        return (
            "IF b = p THEN x"
            in {str(rule) for rule in model.foreground + model.background} - before
        )

    assert (invents(0.4), invents(0.6)) == (False, True)


def test_an_absent_feature_fails_where_an_unknown_one_may_hold():
    rows = [({"a": a}, a) for a in "xxxy" * 10]
    model = trained(rows, YAILSClassifier.paper())
    assert model.explain_one({"a": None}).contributions[0].matching_score == pytest.approx(
        0.75, abs=0.03
    )
    assert model.explain_one({}).source == "prior"
