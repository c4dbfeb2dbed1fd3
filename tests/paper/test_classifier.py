"""The paper's learner as a model: its parameters, its file, and what people may do to it."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from river import checks

from tests.yails.streams import accuracy, as_frame, tickets, trained, weather
from yails_stream import (
    ModelFileError,
    PaperClassifier,
    UnknownRuleError,
    ValueSet,
    YAILSClassifier,
)
from yails_stream.storage import model_file

# `params` as the release that had one class for both learners gave them
EARLIER_DEFAULT = {
    "nominal_attributes": None,
    "redundancy": "dynamic",
    "promote_on": "label",
    "combination": "vote",
    "quality": "m-estimate",
    "search": "sampled",
    "min_utility": 0.03,
    "min_reliability": 0.75,
    "match_threshold": 0.5,
    "unknown_threshold": 0.5,
    "window": 1024,
    "max_rules": 1024,
    "max_conditions": 5,
    "seed": 0,
    "text_attributes": None,
    "costs": None,
}
EARLIER_PAPER = EARLIER_DEFAULT | {
    "promote_on": "predict",
    "combination": "best",
    "quality": "paper",
    "search": "full",
    "min_utility": 0.05,
    "min_reliability": 0.0,
    "max_rules": 256,
    "max_conditions": 6,
}


@pytest.fixture
def model():
    return trained(weather(600), YAILSClassifier.paper())


def rules_of(model):
    return model.foreground + model.background


def test_rivers_checks_pass():
    checks.check_estimator(YAILSClassifier.paper())


def test_it_learns(model):
    assert accuracy(model, list(weather(1000, seed=1, noise=0))) > 0.8
    assert next(iter(model.feature_importances)) == "temp"


def test_a_dict_of_parameters_chooses_the_class():
    for params in (EARLIER_PAPER, YAILSClassifier.paper().params, {"combination": "best"}):
        made = YAILSClassifier.from_params(params)
        assert (type(made), made.params) == (PaperClassifier, YAILSClassifier.paper().params)
    for params in (EARLIER_DEFAULT, EARLIER_DEFAULT | {"match_threshold": 0.7}):
        made = YAILSClassifier.from_params(params)
        assert type(made) is YAILSClassifier
        assert made.params.items() <= params.items()


@pytest.mark.parametrize(
    "given", [{"quality": "paper"}, {"search": "full"}, {"unknown_threshold": 0.7}], ids=str
)
def test_the_default_refuses_the_papers_parameters(given):
    default, ((name, value),) = YAILSClassifier(), given.items()
    for attempt in (
        lambda: YAILSClassifier(**given),
        lambda: YAILSClassifier.from_params(given),
        lambda: default.clone(given),
        lambda: default.mutate(given),
        lambda: setattr(default, name, value),
    ):
        with pytest.raises(ValueError, match=rf"{name}.*paper\(\)"):
            attempt()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("quality", "best"),
        ("match_threshold", 2),
        ("combination", "vote"),
        ("min_reliability", 0.5),
        ("window", 0),
    ],
)
def test_a_bad_parameter_is_named(model, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        YAILSClassifier.paper(**{name: value})
    with pytest.raises(ValueError, match=name):
        model.mutate({name: value})


def test_parameters_change_in_a_live_model(model):
    query = {"temp": None, "humidity": None, "outlook": None, "windy": None}
    model.match_threshold = 0.0
    assert model.answer_one(query).source == "foreground"
    model.mutate({"match_threshold": 1.0, "costs": {"skate": 100}})
    assert model.answer_one(query)[::2] == ("skate", "prior")
    with pytest.raises(ValueError, match="window cannot change"):
        model.window = 5


@pytest.mark.parametrize(
    "params", [{}, {"window": 40, "max_rules": 12, "promote_on": "label"}, {"max_rules": 2000}]
)
def test_a_reloaded_model_replays_to_the_same_bytes(params):
    def live(reload):
        model = YAILSClassifier.paper(text_attributes=["note"], **params)
        for n, (x, y) in enumerate(tickets(1300)):
            model.predict_one(x | {"temp": None})
            model.learn_one(x, y, w=1 + n % 3)
            if n == 300:
                model.ban_rule(model.foreground[0].id)
            elif n == 500:
                model.forget("outlook", "rain")
            elif n == 900:
                model.ban_feature("windy")
            if reload and (n < 20 or n % 97 == 0):
                model = YAILSClassifier.from_bytes(model.to_bytes())
        return model.to_bytes()

    assert live(reload=True) == live(reload=False)


def test_every_copy_is_the_papers(model, tmp_path):
    model.save(tmp_path / "model")
    for other in (
        YAILSClassifier.load(tmp_path / "model"),
        PaperClassifier.load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
        copy.deepcopy(model),
        model.clone(include_attributes=True),
    ):
        assert (type(other), other.to_bytes()) == (PaperClassifier, model.to_bytes())
    assert (type(model.clone()), model.clone().n_learned) == (PaperClassifier, 0)


def test_a_pickle_that_names_the_default_class_gives_the_papers(model):
    other = YAILSClassifier.__new__(YAILSClassifier)
    other.__setstate__(model.__getstate__())
    assert (type(other), other.to_bytes()) == (PaperClassifier, model.to_bytes())


def test_a_smaller_copy_keeps_the_rules_that_fit(model):
    small = model.clone({"max_conditions": 2, "max_rules": 9, "window": 50}, True)
    assert set() < set(map(str, rules_of(small))) < set(map(str, rules_of(model)))
    trained(weather(300, seed=1), small)
    assert len(rules_of(small)) <= 9
    assert all(len(rule.conditions) <= 2 and rule.support <= 50 for rule in rules_of(small))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("condition_weights", np.zeros_like),
        ("subset_counts", lambda counts: counts[1:]),
        ("in_foreground", lambda flags: flags[1:]),
        ("hits", lambda hits: hits + 1000),
    ],
)
def test_a_damaged_file_is_refused(model, name, damage):
    kind, saved, arrays = model_file.unpack(model.to_bytes())
    arrays[f"theory: {name}"] = damage(arrays[f"theory: {name}"])
    with pytest.raises(ModelFileError, match=name):
        YAILSClassifier.from_bytes(model_file.pack(kind, saved, arrays))


def test_batches_do_as_the_loop_does():
    examples = list(weather(700, unknown=0.1))
    looped, answers = YAILSClassifier.paper(), []
    for x, y in examples:
        answers.append(looped.predict_one(x))
        looped.learn_one(x, y)
    batched, (X, y) = YAILSClassifier.paper(), as_frame(examples)
    assert batched.predict_then_learn_many(X, y).tolist()[1:] == answers[1:]
    assert batched.to_bytes() == looped.to_bytes()

    batched.promote_on, queries = "label", list(weather(2500, seed=1, unknown=0.2))
    expected = [batched.predict_one(x) for x, _ in queries]
    assert batched.predict_many(as_frame(queries)[0]).tolist() == expected


def test_the_frozen_list_is_the_foreground(model):
    frozen = model.freeze()
    assert list(frozen.rules) == model.foreground
    assert sum(frozen.predict_one(x) == y for x, y in weather(500, seed=1, noise=0)) > 350


def test_a_person_promotes_pins_and_removes(model):
    rule, version = model.background[0], model.foreground_version
    assert (model.promote(rule.id), model.promote(rule.id)) == (True, False)
    assert rule.id in [each.id for each in model.foreground]
    assert model.pin(rule.id).expert
    assert [each.expert for each in rules_of(model) if str(each) == str(rule)] == [True]
    learned = model.foreground[1]
    model.remove_rule(learned.id)
    assert model.foreground_version == version + 4
    with pytest.raises(UnknownRuleError):
        model.rule(learned.id)


def test_a_value_is_no_rule(model):
    rule_id = model._engine.state.values.entries["rule_id"].item(0)
    assert not model.promote(rule_id)
    with pytest.raises(UnknownRuleError):
        model.rule(rule_id)


def test_an_expert_decides_and_a_banned_rule_stays_out(model):
    expert = model.add_rule("IF humidity > 90 THEN hide")
    explanation = model.explain_one({"humidity": 95})
    assert (explanation.label, explanation.source, explanation.rule) == ("hide", "expert", expert)
    banned = max(
        (rule for rule in model.foreground if rule.label == "skate"), key=lambda rule: rule.support
    )
    model.ban_rule(banned.id)
    trained(weather(600, seed=1), model)
    n_skating = sum(y == "skate" for _, y in weather(1024))
    assert all(rule.support < n_skating / 2 for rule in rules_of(model) if rule.label == "skate")


def test_a_forgotten_value_leaves_no_trace():
    model = trained(
        [({"a": a}, a < "c") for a in ["amber", "beryl", "coral"] * 9], PaperClassifier()
    )
    assert "IF a = coral THEN False" in map(str, model.foreground)
    version = model.foreground_version
    assert model.forget("a", "coral").n_examples == 9
    assert b"coral" not in model.to_bytes()
    assert model.foreground_version > version


def test_an_absent_number_is_not_0():
    rows = [({"n": 1 + n % 2} if n % 3 == 2 else {"n": 0}, n % 3 == 2) for n in range(60)]
    model = trained(rows, YAILSClassifier.paper())
    assert [model.answer_one(x).source for x in ({"n": 0}, {})] == ["foreground", "prior"]
    assert sorted(rule.support for rule in model.foreground) == [20, 40]


def test_bexa_starts_it_and_sums_it_up():
    X, y = as_frame(list(weather(400, noise=0)))
    X["level"] = pd.Categorical(np.where(y == "skate", "low", "high"), ["low", "high"], True)
    X.loc[X["temp"] <= 5, "temp"] = 5
    model = YAILSClassifier.paper()
    model.warm_start(X, y)
    assert any("outlook != rain" in str(rule) for rule in model.foreground)
    assert "IF level = low THEN skate" in map(str, rules_of(model))
    assert (model.predict_many(X) == y).mean() > 0.9
    assert (model.distill().predict(X) == y).mean() > 0.95
    reloaded = YAILSClassifier.from_bytes(model.to_bytes())
    for each in (model, reloaded):
        each.learn_many(*as_frame(list(weather(300, seed=1, noise=0.2))))
    assert reloaded.to_bytes() == model.to_bytes()


def test_a_value_set_from_bexa_is_matched_and_adapted():
    days = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
    model = YAILSClassifier.paper()
    model.warm_start(pd.DataFrame({"day": days * 10}), [day in ("sat", "sun") for day in days * 10])
    (weekday,) = (rule for rule in model.foreground if not rule.label)
    assert weekday.conditions == (ValueSet("day", ("sat", "sun"), negated=True),)
    assert model.explain_one({"day": "tue"}).rule.id == weekday.id
    assert model.explain_one({"day": "sun"}).source == "foreground"

    trained([({"day": "fri"}, True)] * 30, model)

    (adapted,) = (rule for rule in model.foreground + model.background if rule.id == weekday.id)
    assert adapted.conditions == (ValueSet("day", ("fri", "sat", "sun"), negated=True),)


@pytest.mark.parametrize(("make", "unused"), [("", "paper"), (".paper", "yails.kernels")])
def test_neither_learner_loads_the_others_kernels(make, unused):
    script = f"""
import pandas as pd
from yails_stream import YAILSClassifier
from yails_stream.{unused}.calls import calls
X, y = pd.DataFrame({{"a": list("xyz") * 20, "b": range(60)}}), list("pqq") * 20
model = YAILSClassifier{make}()
model.warm_start(X, y)
model.predict_many(X), model.explain_one({{"a": "x"}}), model.freeze(), model.feature_importances
model.ban_rule(model.foreground[0].id), model.forget("a", "y"), model.promote(1), model.background
YAILSClassifier.from_bytes(model.to_bytes()).learn_one({{"a": "x"}}, "p")
print(list(vars(calls)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "[]\n", done.stderr
