"""Each kernel against its plain version."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.yails import plain
from tests.yails.streams import recent_rules, trained, weather
from yails_stream import Interval, ValueSet, YAILSClassifier
from yails_stream.data.text import words
from yails_stream.rules.thresholds import short_threshold
from yails_stream.yails import tuning
from yails_stream.yails.state.rules import OTHER_BIN

EXAMPLES = list(weather(700, unknown=0.1))
QUERIES = [x for x, _ in weather(60, seed=1, unknown=0.3)]
WINDOW_INDICES = ["filled_rows", "rows_in_bin", "rows_of_class", "class_counts"]


@pytest.fixture(scope="module", params=["default", "paper"])
def model(request):
    make = YAILSClassifier.paper if request.param == "paper" else YAILSClassifier
    return trained(EXAMPLES, make(window=200, max_rules=150, promote_on="label"))


def recent_votes(model):
    recent, n_classes = model._engine.state.recent, len(model.classes)
    votes = recent.recent_votes.reshape(len(recent.recent_votes), -1, 2, 4).transpose(1, 0, 2, 3)
    bias = recent.recent_bias.reshape(-1, 4)[:n_classes]
    return votes.reshape(len(votes), -1, 4)[:, :n_classes].copy(), bias.copy()


def matching(model, x, ids):
    """The places, among these ids, of the printed rules that match."""
    found = [rule.id for rule in model.background if rule.matches(x)]
    return np.flatnonzero(np.isin(ids, found))


def test_counts_and_quality(model):
    window, rules = EXAMPLES[-200:], recent_rules(model)
    assert len(rules) > 20
    for rule in rules:
        labels = [y for _, y in plain.covered(rule.conditions, window)]
        assert rule.support == len(labels)
        assert rule.consistency == pytest.approx(labels.count(rule.label) / (len(labels) or 1))
        paper = model.quality == "paper"
        assert rule.quality == pytest.approx(
            plain.quality(rule.conditions, rule.label, window, paper)
        )


def test_the_papers_utility():
    model = trained(EXAMPLES, YAILSClassifier.paper(window=200))
    for rule in model.foreground + model.background:
        assert rule.utility == pytest.approx(plain.utility(rule, model.foreground, EXAMPLES[-200:]))


@pytest.mark.parametrize("theory", ["recent", "lasting"])
def test_indices_kept_step_by_step_equal_those_built_afresh(model, theory):
    copy = YAILSClassifier.from_bytes(model.to_bytes())
    kept, fresh = (getattr(each._engine.state, theory) for each in (model, copy))
    pairs = [(getattr(kept.window, name), getattr(fresh.window, name)) for name in WINDOW_INDICES]
    for own, rebuilt in [
        *pairs,
        (kept.alive, fresh.alive),
        (kept.rules_refusing, fresh.rules_refusing),
    ]:
        np.testing.assert_array_equal(own[: len(rebuilt)], rebuilt)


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


def test_the_vote():
    model = trained(EXAMPLES, YAILSClassifier())
    state, (votes, bias) = model._engine.state, recent_votes(model)
    lasting, values = state.lasting, state.values
    for x, _ in weather(20, seed=2):
        recent = plain.vote_chances(votes[matching(model, x, state.recent.rule_id)], bias)
        by_lasting = lasting.votes[matching(model, x, lasting.rule_id)].sum(axis=0) + lasting.bias
        by_values = values.votes[matching(model, x, values.entries["rule_id"])].sum(axis=0)
        sums = [by_lasting[:3], (by_values + values.value_bias)[:3]]
        listed, position = state.foreground, model.freeze().match_one(x)
        counts = listed.counts[[*listed.order[: listed.n_members] + 1, 0][position], :3]
        by_list = 16 * ((counts + 1 / 3) / (counts.sum() + 1)) ** (1 / 16)
        evidence = [*(4 * recent.T**0.25), *map(plain.level, sums)]
        evidence += [np.zeros(3), by_list, state.log_prior[:3]]
        expected = plain.softmax(
            state.trust @ np.array(evidence) + (state.handicap + state.bias)[:3]
        )
        assert list(model.predict_proba_one(x).values()) == pytest.approx(expected, abs=1e-4)


def test_a_step_of_the_recent_votes():
    model = trained(weather(20_000), YAILSClassifier())
    x = {"temp": 20.0, "humidity": 50, "outlook": "sunny", "windy": False}
    recent = model._engine.state.recent
    slots, (votes, bias) = matching(model, x, recent.rule_id), recent_votes(model)
    truth = np.array([[label == "play"] for label in model.classes])
    fading, steps = tuning.FADING[:4], tuning.STEPS[:4] / (len(slots) + 11)
    change = (truth - plain.vote_chances(votes[slots], bias)) * steps
    model.learn_one(x, "play")
    expected = (votes[slots] * (1 - fading) + change)[..., :3]
    np.testing.assert_allclose(recent_votes(model)[0][slots][..., :3], expected, atol=1e-5)


@settings(max_examples=200)
@given(st.one_of(st.text(max_size=40), st.text(st.characters(max_codepoint=127), max_size=40)))
def test_kernels_split_text_as_the_library_does(text):
    model = YAILSClassifier(text_attributes=["t"])
    model.learn_one({"t": text}, "a")
    engine = model._engine
    learned = [engine.spelled_at(place)[1] for place in range(engine.state.values.n_entries)]
    assert sorted(learned) == sorted(set(words(text)))


def one_move_away(model, conditions, x):
    """Every draft that adds, changes or drops one condition and still covers `x`."""
    engine = model._engine
    state, vocabulary = engine.state.recent, engine.schema.vocabulary
    for column, name in enumerate(vocabulary.names):
        others = [c for c in conditions if c.feature != name]
        current = next((c for c in conditions if c.feature == name), Interval(name))
        cuts = [None, *state.cuts[column, : state.n_cuts[column]].tolist()]
        if state.n_categories[column]:
            codes = state.categories[column, OTHER_BIN - state.n_categories[column] : OTHER_BIN]
            places = engine.find_values(codes)[0].tolist()
            options = [ValueSet(name, (engine.spelled_at(place)[1],)) for place in places]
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


def test_a_short_threshold_parts_any_two_numbers():
    numbers = [-np.inf, -1e308, -3.0, -5e-324, 0.0, 1e-9, 1.00001, 1.00002, 1e22, 1e308, np.inf]
    numbers += [np.nextafter(1.00002, 2)]
    for below, above in itertools.combinations(sorted(numbers), 2):
        assert below <= short_threshold(below, above) < above
