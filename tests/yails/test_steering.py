"""Steering that does what it says and can be undone, and labels that are corrected."""

import copy
import itertools

import numpy as np
import pytest

from tests.yails.streams import as_frame, trained, weather
from yails_service.demo.payments import payment_stream
from yails_stream import InputError, RuleSyntaxError, YAILSClassifier, parse_rule
from yails_stream.rules.logic import contradiction, implies

KINDS = [YAILSClassifier, YAILSClassifier.paper]


@pytest.fixture(scope="module")
def learned():
    more = {"ts": "2024-02-25T10:00Z", "t": "08:30", "ship": "FR", "bill": "FR"}
    return trained((x | more, y) for x, y in weather(2000))


@pytest.fixture
def model(learned):
    return copy.deepcopy(learned)


def reloaded(model):
    return YAILSClassifier.from_bytes(model.to_bytes())


def scores(model):
    return [model.predict_proba_one(x) for x, _ in weather(100, seed=7)]


def swapped(n, seed):
    swap = {"play": "stay", "stay": "skate", "skate": "play"}
    return [(x, swap[y]) for x, y in weather(n, seed=seed)]


def test_a_pin_moves_no_score_and_outlasts_drifts_until_it_is_undone():
    model = trained(weather(2500))
    before, frozen = scores(model), scores(model.freeze())
    pinned = model.pin(model.foreground[0].id)
    assert (pinned.pinned, pinned.expert) == (True, False)
    assert (scores(model), scores(model.freeze())) == (before, frozen)
    assert str(model.freeze(max_rules=1).rules[0]) == str(pinned)
    for examples in swapped(2500, 1), weather(2500, seed=2), swapped(2500, 3):
        model = reloaded(trained(examples, model))
        kept = model.rule(pinned.id)
        assert (str(kept), kept.version, kept.pinned) == (str(pinned), pinned.version, True)
    assert model.n_recalls and kept.points < pinned.points / 2
    assert not model.unpin(pinned.id).pinned
    assert str(pinned) not in map(str, trained(swapped(4000, 4), model).foreground)


def test_a_background_rule_is_pinned_into_the_scorecard(model):
    before, rule = scores(model), model.best_background(1)[0]
    assert str(model.pin(rule.id)) == str(rule) and scores(model) == before
    assert [each.id for each in model.foreground if each.pinned] == [rule.id]


def test_an_experts_rule_has_a_note_an_author_and_a_place(model):
    first = model.add_rule("IF temp > 30 THEN stay", note="Heat", author="safety")
    second = model.add_rule("IF temp > 30 AND windy = true THEN play", before=first.id)
    third = model.add_rule("IF humidity > 90 THEN skate")
    model.move_rule(third.id, before=second.id)
    model.edit_rule(first.id, "IF temp > 29 THEN stay")
    for each in reloaded(model).expert_rules, model.freeze().rules[:3]:
        assert [rule.id for rule in each] == [third.id, second.id, first.id]
        assert (each[2].note, each[2].author) == ("Heat", "safety")
    assert model.predict_one({"temp": 31, "windy": True}) == "play"


def test_a_rule_that_could_never_decide_is_refused(model):
    first = model.add_rule("IF temp > 30 THEN stay")
    narrow = model.add_rule("IF temp > 32 AND windy = true THEN play", before=first.id)
    before = model.to_bytes()
    with pytest.raises(InputError, match=f"rule {first.id} .*before={first.id}"):
        model.add_rule("IF temp > 31 AND outlook = fog THEN play")
    with pytest.raises(InputError, match=f"rule {first.id} "):
        model.add_rule("IF temp > 30 THEN stay")
    with pytest.raises(InputError, match=f"every row of rule {narrow.id}"):
        model.move_rule(first.id, before=narrow.id)
    with pytest.raises(InputError, match="never"):
        model.edit_rule(narrow.id, "IF temp is known THEN play")
    assert model.to_bytes() == before
    assert model.add_rule("IF temp > 30 THEN stay", check=False).expert


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("ship != bill", "cannot compare two features"),
        ("ts > 22:00", "send the hour"),
        ("t > 2024-01-01", "times of day"),
        ("temp = null", "temp is unknown"),
        ("temp != NULL", "temp is known"),
        ("t >= 22:00 AND t <= 06:00", "write two rules"),
        ("outlook = fog AND outlook = rain", "write two rules"),
    ],
)
def test_a_rule_that_does_not_mean_what_it_says_is_refused(model, condition, advice):
    for call in model.add_rule, model.preview_rule:
        with pytest.raises((InputError, RuleSyntaxError), match=advice):
            call(f"IF {condition} THEN stay")
    assert model.add_rule('IF ship != "bill" AND outlook = "null" THEN stay').expert


def test_what_is_implied_holds_for_every_value():
    texts = ["a > 1", "a >= 1", "a <= 1", "a < 3 (or absent)", "1 < a <= 2", "a = 1", "a != 1"]
    texts += ["a in {1, 2, x}", "a not in {2, x}", "a is known", "a is unknown", "a is a number"]
    conditions = [parse_rule(f"IF {text} THEN y")[0][0] for text in texts]
    rows = [{}, *({"a": v} for v in (None, -1, 0, 1, 1.5, 2, 2.5, 3, 9, "x", "z"))]
    for *own, other in itertools.product(conditions, repeat=3):
        met = [x for x in rows if all(each.holds(x) for each in own)]
        assert not (contradiction(own) and met), own
        if met:
            assert not implies(own, [other]) or all(map(other.holds, met)), (own, other)
    assert sum(implies([a], [b]) for a, b in itertools.permutations(conditions, 2)) > 20


@pytest.mark.parametrize("kind", KINDS)
def test_a_slip_that_is_removed_leaves_no_trace(kind):
    examples = list(weather(900))
    first = [(x, y) for x, y in examples[:300] if y != "skate"]
    model, twin = trained(first, kind()), trained(first, kind())
    slip = model.add_rule('IF amont > 5 AND nte contains "x" THEN Stay')
    trained(examples[300:], model)  # a class now comes after it
    model.remove_rule(slip.id)
    trained(examples[300:], twin)
    for each in model, reloaded(model):
        assert each.classes == twin.classes
        assert [feature.name for feature in each.features] == [f.name for f in twin.features]
        assert b"amont" not in each.to_bytes() and b'nte"' not in each.to_bytes()
        agreed = [each.predict_one(x) == twin.predict_one(x) for x, _ in weather(300, seed=1)]
        assert np.mean(agreed) > 0.9
    assert trained(examples, reloaded(model)).to_bytes() == trained(examples, model).to_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_a_banned_features_rules_sleep_and_wake(kind):
    model, x = trained(weather(500), kind()), {"temp": 10, "outlook": "fog"}
    rule = model.add_rule("IF outlook = fog AND temp > 0 THEN hide", note="Fog")
    model.ban_rule(model.add_rule("IF outlook != rain AND temp > 33 THEN play").id)
    model.ban_feature("outlook")
    model = reloaded(trained(weather(100), model))
    assert [each.asleep for each in model.expert_rules + model.banned_rules] == [True, True]
    assert not any(each.expert for each in model.foreground + model.freeze().rules)
    assert model.predict_one(x) != "hide"
    model.allow_feature("outlook")
    assert model.predict_one(x) == "hide"
    assert [(each.id, each.note) for each in model.foreground[:1]] == [(rule.id, "Fog")]
    assert not model.banned_rules[0].asleep


def test_lifting_a_rules_ban_puts_it_back(model):
    first, second = (model.add_rule(f"IF {name} > 30 THEN hide") for name in ("temp", "humidity"))
    learned = model.foreground[2]
    for rule in first, learned:
        model.ban_rule(rule.id)
    assert model.expert_rules == [model.rule(second.id)]
    assert model.predict_one({"temp": 33}) != "hide"
    model = reloaded(model)
    for rule in first, learned:
        model.allow_rule(rule.id)
    assert [rule.id for rule in model.expert_rules] == [first.id, second.id]
    assert str(model.rule(learned.id)) == str(learned) and model.rule(learned.id).points > 0


@pytest.mark.parametrize("n_shops", [5, 200])
def test_a_ban_holds_for_a_value_that_comes_later(n_shops):
    rng = np.random.default_rng(0)
    usual = [({"shop": f"s{rng.integers(n_shops)}"}, rng.random() < 0.1) for _ in range(2000)]
    model = trained(usual)
    model.ban_rule(model.add_rule("IF shop = z THEN true").id)
    model = reloaded(model)
    trained((({"shop": "z"}, True) if n % 20 == 0 else own for n, own in enumerate(usual)), model)
    assert "IF shop = z THEN True" not in map(str, model.foreground + model.background)


def test_forgetting_reaches_a_note(model):
    model.add_rule("IF temp > 30 THEN stay", note="Since the case of Ann Lee.")
    model.forget("name", "ann lee")
    assert model.expert_rules[0].note == "Since the case of [forgotten]."


@pytest.mark.parametrize("kind", KINDS)
def test_a_correction_changes_the_memory_and_the_counts_and_learns_nothing_twice(kind):
    examples = list(weather(400, noise=0))
    model = trained(examples, kind())
    rule = model.add_rule("IF temp <= 0 THEN skate")
    cold = [x for x, y in examples if y == "skate"]
    assert all(model.relabel(x, "skate", "ski") for x in cold)
    assert not model.relabel(cold[0], "skate", "ski")
    assert model.n_learned == 400 and model.rule(rule.id).consistency == 0
    corrected = model.preview_rule("IF temp <= 0 THEN ski")
    assert (corrected.support, corrected.consistency) == (len(cold), 1)
    assert trained(examples, reloaded(model)).to_bytes() == trained(examples, model).to_bytes()
    with pytest.raises(InputError, match="no example"):
        model.relabel(cold[0], "sledge", "ski")


def test_chargebacks_after_default_labels_teach_what_the_true_labels_would():
    examples, model = list(itertools.islice(payment_stream(), 40_000)), YAILSClassifier()
    for start in range(0, 30_000, 3000):
        block = examples[start : start + 3000]
        trained([(x, "ok") for x, _ in block], model)
        assert all(model.relabel(x, "ok", y) for x, y in block if y == "fraud")
    X, y = as_frame(examples[30_000:])
    is_fraud = np.array(y) == "fraud"
    twin = trained(examples[:30_000])
    for pair in (model, twin), (model.freeze(), twin.freeze()):
        found, wanted = (each.predict_proba_many(X)["fraud"].to_numpy() for each in pair)
        assert found.mean() == pytest.approx(wanted.mean(), rel=0.3)
        assert found[is_fraud].mean() > 0.7 * wanted[is_fraud].mean() > 0.3
    assert model.n_learned == 30_000
