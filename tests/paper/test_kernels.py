"""Each kernel against its plain version."""

import numpy as np
import pytest

from tests.paper import plain
from tests.yails.streams import tickets, trained, weather
from yails_stream import Interval, ValueSet, YAILSClassifier
from yails_stream.yails import binning

EXAMPLES = list(weather(700, unknown=0.1))
QUERIES = [x for x, _ in weather(60, seed=1, unknown=0.3)]


def check_figures(model, window):
    rules = model.foreground + model.background
    assert len(rules) > 10
    for rule in rules:
        labels = [y for _, y in plain.covered(rule.conditions, window)]
        assert rule.support == len(labels)
        assert rule.consistency == pytest.approx(labels.count(rule.label) / (len(labels) or 1))
        by_paper = model.quality == "paper"
        assert rule.quality == pytest.approx(
            plain.quality(rule.conditions, rule.label, window, by_paper)
        )
        assert rule.utility == pytest.approx(plain.utility(rule, model.foreground, window))


@pytest.mark.parametrize("quality", ["paper", "m-estimate"])
def test_counts_quality_and_utility(quality):
    model = trained(EXAMPLES, YAILSClassifier.paper(window=200, quality=quality))
    check_figures(model, EXAMPLES[-200:])


def test_figures_follow_forgetting():
    examples = list(tickets(400))
    model = trained(examples, YAILSClassifier.paper(text_attributes=["note"], window=200))
    model.forget("outlook", "fog")
    check_figures(model, [(x, y) for x, y in examples[-200:] if x["outlook"] != "fog"])


def test_counts_kept_step_by_step_equal_those_made_afresh():
    # Some texts are so long that several examples must leave the window for one.
    words = " ".join(f"w{n}" for n in range(900))
    model = YAILSClassifier.paper(text_attributes=["note"], window=100)
    for n, (x, y) in enumerate(EXAMPLES):
        model.learn_one(x | {"note": words if n % 50 > 46 else "a few short words"}, y)
    kept, fresh = (each._engine for each in (model, model.clone(include_attributes=True)))
    slots = np.flatnonzero(kept.state.pool.n_conditions)
    assert kept.state.memory.n_rows < 100 and len(slots) > 10
    assert kept.theory.covered[slots].tolist() == fresh.theory.covered[slots].tolist()
    assert kept.theory.correct[slots].tolist() == fresh.theory.correct[slots].tolist()


def test_matching_scores_and_the_highest_opinion():
    window = EXAMPLES[:30]  # this young, the model weighs its conditions after every example
    model = trained(window, YAILSClassifier.paper(redundancy="full"))
    rules, n_partial = model.foreground + model.background, 0
    for x in QUERIES:
        scores = {rule.id: plain.matching_score(rule, x, window) for rule in rules}
        opinions = [scores[rule.id] * rule.quality for rule in rules if scores[rule.id] >= 0.5]
        explanation = model.explain_one(x)
        if not opinions:
            assert explanation.source == "prior"
            continue
        (decider,) = explanation.contributions
        assert decider.matching_score == pytest.approx(scores[decider.rule.id], abs=1e-5)
        assert decider.matching_score * decider.rule.quality == pytest.approx(
            max(opinions), abs=1e-5
        )
        n_partial += decider.matching_score < 1
    assert n_partial >= 5


def one_move_away(model, conditions, x):
    """Every draft that adds, changes or drops one condition and still covers `x`."""
    columns, edges = binning.present_edges(model._engine)
    for column, feature in enumerate(model.features):
        name = feature.name
        others = [c for c in conditions if c.feature != name]
        current = next((c for c in conditions if c.feature == name), Interval(name))
        cuts = [None, *edges[(columns == column) & np.isfinite(edges)].tolist()]
        if feature.kind == "nominal":
            options = [ValueSet(name, (category,)) for category in feature.categories]
        else:
            options = [Interval(name, cut, current.upper) for cut in cuts]
            options += [Interval(name, current.lower, cut) for cut in cuts]
        yield from ([*others, option] for option in options if option.holds(x))
        if others:
            yield others


@pytest.mark.parametrize("quality", ["paper", "m-estimate"])
def test_an_invented_rule_is_one_that_no_move_improves(quality):
    model, window, n_checked = YAILSClassifier.paper(quality=quality), [], 0

    def is_summit(rule, x):
        drafts = one_move_away(model, rule.conditions, x)
        best = max(plain.quality(draft, rule.label, window, quality == "paper") for draft in drafts)
        return rule.quality == pytest.approx(best, abs=1e-5)

    for x, y in weather(120, noise=0.2):
        newest = model._engine.state.last_id
        model.learn_one(x, y)
        window.append((x, y))
        for rule in model.foreground + model.background:
            if rule.id > newest:  # invented for this example, or for an earlier one
                covered = plain.covered(rule.conditions, window[::-1])
                assert any(is_summit(rule, seed) for seed, label in covered if label == rule.label)
                n_checked += 1
    assert n_checked >= 5


def test_the_split_leaves_only_useful_rules():
    window = EXAMPLES[:31]
    model = trained(window, YAILSClassifier.paper(min_utility=0.4, promote_on="predict"))
    assert model.background
    assert all(plain.utility(rule, model.foreground, window) >= 0.4 for rule in model.foreground)
    assert not trained(window, YAILSClassifier.paper(min_utility=0.0)).background
