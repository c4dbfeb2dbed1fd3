"""What a program that queues work for a model can ask it beforehand, and afterwards."""

import random

import pytest

from tests.yails.streams import trained, weather
from yails_stream import InputError, YAILSClassifier

VALUES = [None, "", "n/a", True, 1, 45_347, "45347", 1.7e12, "2024-02-25", "08:30"]


def is_taken(take, *arguments):
    try:
        take(*arguments)
    except InputError:
        return False
    return True


@pytest.mark.parametrize("make", [YAILSClassifier, YAILSClassifier.paper])
def test_a_screen_refuses_just_what_the_model_will_however_far_behind_that_is(make):
    draw, verdicts = random.Random(0), set()
    for _ in range(30):
        model, ahead = (make(nominal_attributes=["code"], window=16) for _ in range(2))
        screen, queue = model.screen(), []
        for _ in range(12):
            x = {draw.choice(["a", "b", "code"]): draw.choice(VALUES)}
            verdicts.add(verdict := is_taken(ahead.learn_one, x, "y"))
            assert is_taken(screen.admit, x, "y") == verdict
            queue += [x] * verdict
            if queue and draw.random() < 0.3:
                model.learn_one(queue.pop(0), "y")
    assert verdicts == {True, False}


def test_a_dry_run_raises_what_the_call_would_and_changes_nothing():
    model = trained(weather(600))
    learned = model.foreground[0].id
    first, second = (model.add_rule(f"IF a > {n} THEN stay").id for n in (5, 1))
    before = model.to_bytes()
    model.add_rule("IF b > 1 THEN new", dry_run=True)
    model.edit_rule(learned, "IF c > 1 THEN new", dry_run=True)
    model.move_rule(second, dry_run=True)
    model.pin(learned, dry_run=True)
    for call, *arguments in (
        (model.add_rule, "IF a > 9 THEN play"),
        (model.edit_rule, second, "IF a > 9 THEN play"),
        (model.move_rule, first),
        (model.unpin, first),
    ):
        with pytest.raises(InputError):
            call(*arguments, dry_run=True)
    assert model.to_bytes() == before
    model.pin(learned)
    assert model.unpin(learned, dry_run=True).pinned


def test_a_mark_tells_what_has_become_of_the_foreground():
    model = YAILSClassifier()

    def kinds_after(call, *arguments):
        before = model.mark()
        call(*arguments)
        return {change.kind for change in model.mark().changes_since(before)}

    assert kinds_after(trained, weather(600), model) == {"promotion"}
    assert kinds_after(model.add_rule, "IF a > 1 THEN stay") == {"addition"}
    id = model.expert_rules[0].id
    assert kinds_after(model.edit_rule, id, "IF a > 2 THEN stay") == {"rewording"}
    assert kinds_after(model.ban_feature, "a") == {"sleep"}
    assert kinds_after(model.allow_feature, "a") == {"wake"}
    assert kinds_after(model.remove_rule, id) == {"removal"}


def test_changed_params_are_those_that_mutate_would_change():
    model, wanted = YAILSClassifier(), {"costs": {"a": 2}, "window": 1024, "combination": "vote"}
    assert model.changed_params(wanted) == {"costs": {"a": 2}} and model.costs is None
    with pytest.raises(ValueError, match="window cannot change"):
        model.changed_params({"window": 7})
