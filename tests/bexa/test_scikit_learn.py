"""BEXA in scikit-learn's model selection, and its parameters after the constructor."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.datasets import load_iris
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from yails_stream import BEXAClassifier

X, Y = (values[::-1] for values in load_iris(return_X_y=True))  # classes arrive unsorted


@pytest.mark.parametrize("scoring", [None, "f1_macro", "roc_auc_ovr"])
@pytest.mark.parametrize("labels", [Y, np.array(["a", "b", "c"])[Y]], ids=["numbers", "text"])
def test_cross_validation(scoring, labels):
    assert cross_val_score(BEXAClassifier(), X, labels, scoring=scoring, cv=3).mean() > 0.88


def test_probabilities_follow_the_sorted_classes():
    model = BEXAClassifier().fit(X, Y)
    assert is_classifier(model)
    assert list(model.classes_) == [0, 1, 2]
    assert (model.predict_proba(X).argmax(axis=1) == model.predict(X)).all()
    assert model.score(X, Y) == accuracy_score(Y, model.predict_many(X))
    found = cross_val_predict(BEXAClassifier(), X, Y, cv=3, method="predict_proba")
    assert accuracy_score(Y, found.argmax(axis=1)) > 0.88


def test_a_grid_search_on_a_frame():
    frame = pd.DataFrame({"code": [1, 2, 3, 4] * 50, "sky": ["sun", "sun", "rain", "rain"] * 50})
    labels = [True, False, False, True] * 50
    grid = {"max_conditions": np.arange(1, 3), "stop_growth": [None, 0.9]}
    search = GridSearchCV(BEXAClassifier(nominal_attributes=["code"]), grid, cv=2)
    assert list(search.fit(frame, labels).predict(frame)) == labels
    assert search.best_estimator_.max_conditions == search.best_params_["max_conditions"]
    assert clone(search.best_estimator_).rules == []


def test_word_counts_in_a_pipeline():
    texts = [f"{word} please {n}" for n in range(40) for word in ("refund", "hello", "thanks")]
    labels = ["refund" in text for text in texts]
    pipeline = make_pipeline(CountVectorizer(), BEXAClassifier(post_prune=False)).fit(texts, labels)
    assert list(pipeline.predict(["refund refund", "hello", ""])) == [True, False, False]
    model, word = (
        BEXAClassifier.from_bytes(pipeline[1].to_bytes()),
        pipeline[0].vocabulary_["refund"],
    )
    assert f"IF {word} > 0 THEN True" in map(str, model.rules)
    for answerer in (model, model.freeze()):
        assert answerer.predict_proba_one({}) == answerer.predict_proba_one({word: 0})


def test_a_sparse_matrix_is_answered_as_its_dense_twin():
    dense = np.array([[0], [1]] * 50)
    model = BEXAClassifier(post_prune=False).fit(dense, dense[:, 0])
    assert (model.predict_proba(sparse.csr_array(dense)) == model.predict_proba(dense)).all()


def test_a_parameter_that_is_set_takes_effect_or_is_refused():
    model = BEXAClassifier(seed=None).fit(X, Y)
    assert model.clone({"beam_width": 2}, include_attributes=True).rules == model.rules
    for change in (
        lambda: setattr(model, "beam_width", 0),
        lambda: model.mutate({"beam_width": 0}),
        lambda: model.set_params(seed=1, beam_width=0),
        lambda: model.set_params(beam_widths=2),
    ):
        with pytest.raises(ValueError, match="beam_width"):
            change()
    assert model.params == BEXAClassifier(seed=None).params
    model.max_conditions = 1
    assert {len(rule.conditions) for rule in model.fit(X, Y).rules} == {1}
