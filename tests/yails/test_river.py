import itertools
import random

import pytest
from river import (
    checks,
    datasets,
    ensemble,
    evaluate,
    metrics,
    model_selection,
    preprocessing,
    utils,
)

from tests.yails.streams import as_frame, trained, weather
from yails_stream import YAILSClassifier


def score(model, **options):
    return evaluate.progressive_val_score(
        datasets.Phishing(), model, metrics.Accuracy(), **options
    ).get()


def test_rivers_checks_pass_with_nothing_skipped():
    assert not YAILSClassifier()._unit_test_skips()
    checks.check_estimator(YAILSClassifier())


@pytest.mark.parametrize("options", [{}, {"delay": 50}])
def test_progressive_validation(options):
    assert score(YAILSClassifier(), **options) > 0.87


def test_in_a_pipeline():
    pipeline = preprocessing.StandardScaler() | YAILSClassifier()
    assert score(pipeline) > 0.87
    X, y = as_frame(datasets.Phishing())
    pipeline.learn_many(X, y)
    assert (pipeline.predict_many(X) == y).mean() > 0.87


def test_in_an_ensemble():
    assert score(ensemble.ADWINBaggingClassifier(YAILSClassifier(), n_models=3, seed=0)) > 0.87


def test_model_selection_prefers_longer_rules_on_xor():
    models = utils.expand_param_grid(YAILSClassifier(), {"max_conditions": [1, 2]})
    selector = model_selection.SuccessiveHalvingClassifier(models, metrics.Accuracy(), budget=800)
    for a, b in random.Random(0).choices(list(itertools.product("01", "01")), k=600):
        selector.learn_one({"a": a, "b": b, "c": a}, a != b)
    assert selector.best_model.max_conditions == 2


def test_a_clone_is_fresh_unless_attributes_are_asked_for():
    model = trained(weather(100), YAILSClassifier(nominal_attributes=(), window=50))
    assert (model.clone().n_learned, model.clone().params) == (0, model.params)
    assert model.clone(include_attributes=True).to_bytes() == model.to_bytes()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("redundancy", "some"),
        ("window", 0),
        ("window", 10**9),
        ("max_rules", 2.5),
        ("seed", 0.5),
        ("costs", {"fraud": 0}),
        ("text_attributes", "subject"),
        ("min_utility", float("nan")),
        ("max_conditions", True),
        ("nominal_attributes", "day"),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        YAILSClassifier(**{name: value})
