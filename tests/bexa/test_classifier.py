import datetime as dt
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.bexa.tables import UNPRUNED, noisy, rules_for, weather
from yails_stream.bexa import BEXAClassifier
from yails_stream.bexa.specializations import NAMES
from yails_stream.data.cells import ABSENT, UNKNOWN
from yails_stream.data.values import NUMBER
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.errors import InputError


def fit(columns, y, **params):
    return BEXAClassifier(**params).fit(pd.DataFrame(columns), y)


def features(model):
    return {condition.feature for rule in model.rules for condition in rule.conditions}


@pytest.mark.parametrize("name", NAMES)
def test_every_specialization_learns_through_noise(name):
    model = BEXAClassifier(name).fit(*noisy(0, 600))
    X, y = noisy(1, 600)
    # A tenth of the labels are wrong, and AQ15's score seeks to exclude every one of them.
    assert (model.predict_many(X) == y).mean() > (0.7 if name == "aq15" else 0.8)
    assert len(model.rules) <= 12


def test_the_default_prunes_noise_and_keeps_a_tiny_tables_pattern():
    rng = np.random.default_rng(0)
    x = rng.random((2, 1000))
    model = fit({"x": x[0], "noise": x[1]}, (x[0] > 0.5) ^ (rng.random(1000) < 0.1))
    assert len(model.rules) <= 2
    assert features(model) == {"x"}
    tiny = fit({"a": range(1, 9)}, [a > 4 for a in range(1, 9)])
    assert [tiny.predict_one({"a": a}) for a in (4, 5)] == [False, True]


def test_a_given_setting_is_kept_and_the_other_is_chosen():
    assert BEXAClassifier(stop_growth=0.95).fit(*noisy(0)).pruning.stop_growth == 0.95
    assert BEXAClassifier(post_prune=False).fit(*noisy(0)).pruning.post_prune is False
    assert BEXAClassifier(stop_growth=None, post_prune=True).fit(*noisy(0)).pruning == (0, True)


def test_max_conditions():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(200, 3)))
    for limit in (1, 2, 3):
        model = BEXAClassifier(max_conditions=limit, **UNPRUNED).fit(X, X.sum(axis=1) % 2)
        assert max(len(rule.conditions) for rule in model.rules) == limit


@pytest.mark.parametrize("model", [BEXAClassifier(), fit({"a": []}, [])], ids=["new", "no rows"])
def test_before_any_label(model):
    assert (model.rules, model.classes, model.default_label) == ([], [], None)
    assert (model.predict_one({"a": 1}), model.predict_proba_one({"a": 1})) == (None, {})
    assert model.predict_many(pd.DataFrame({"a": [1, 2]})).tolist() == [None, None]
    assert "nothing has been learned" in model.debug_one({})
    assert model.to_dataframe().empty


@pytest.mark.parametrize(
    ("columns", "y"),
    [
        ({"a": [1]}, "b"),
        ({"a": [1, 2, 3]}, "bbb"),
        ({"a": [7, 7, 7]}, "abb"),
        ({"a": [None] * 3}, "abb"),
        (pd.DataFrame(index=range(3)), "abb"),
    ],
)
def test_with_nothing_to_tell_apart_the_commonest_class_is_the_answer(columns, y):
    explanation = fit(columns, list(y)).explain_one({"a": 1})
    assert (explanation.label, explanation.source, explanation.rule) == ("b", "prior", None)


def test_an_explanation_names_the_rule_that_decided():
    model = BEXAClassifier(**UNPRUNED).fit(*weather())
    x = {"outlook": "fog", "temp": "25"}
    explanation = model.explain_one(x)
    (contribution,) = explanation.contributions
    assert str(explanation.rule) == "IF 22 < temp <= 28 AND outlook != rain THEN +"
    assert (contribution.met, contribution.share) == (explanation.rule.conditions, 1)
    assert explanation.probabilities == pytest.approx({"+": (3 + 4 / 13) / 4, "-": 9 / 13 / 4})
    assert str(explanation.rule) in model.debug_one(x)
    assert model.explain_one({"outlook": None, "temp": 25}).source == "prior"


def test_300_classes_come_back_as_given():
    codes = np.arange(1200) % 300
    model = fit({"code": codes, "row": range(1200)}, codes * 5 - 7, nominal_attributes=["code"])
    assert [model.predict_one({"code": code}) for code in range(300)] == model.classes
    assert list(model.predict_proba_one({})) == [code * 5 - 7 for code in range(300)]


def test_too_many_classes_are_refused():
    with pytest.raises(InputError, match="5000 classes; the limit is 4096"):
        fit({"a": range(5000)}, list(range(5000)))


def test_a_rare_class_keeps_its_rule():
    model = fit({"a": range(2000)}, [500 < a <= 520 for a in range(2000)])
    assert rules_for(model, True) == ["IF 500 < a <= 520 THEN True"]
    lone = fit({"a": range(1001)}, [False] * 1000 + [True]).predict_proba_one({"a": 1000})
    assert sum(lone.values()) == pytest.approx(1)


def test_ids_are_neither_used_nor_stored():
    rng = np.random.default_rng(0)
    x = rng.random(3000)
    y = (x > 0.5) ^ (rng.random(3000) < 0.05)
    model = fit({"id": [f"user{n}" for n in range(3000)], "x": x}, y, **UNPRUNED)
    assert features(model) == {"x"}
    assert b"user" not in model.to_bytes()


def test_a_clean_threshold_survives_the_thinning_of_cut_points():
    a = np.arange(4000)
    model = fit({"a": a, "b": a % 2 == 0}, (a > 1233) & (a % 2 == 0), **UNPRUNED)
    (rule,) = (rule for rule in model.rules if rule.label)
    assert set(map(str, rule.conditions)) == {"a > 1233", "b = True"}


@pytest.mark.parametrize(
    ("no", "yes", "text"),
    [
        (1.00001, 1.00002, "a > 1.00001"),
        (0.0431234, 0.0561234, "a > 0.05"),
        (-0.0, 1e-9, "a > 0"),
        (1.0, np.nextafter(1.0, 2), "a > 1"),
        (-np.inf, -1e308, "a > -inf"),
        (1e308, np.inf, "a > 1e+308"),
        (1_700_000_000, 1_700_000_001, "a > 1700000000"),
        (dt.date(2024, 5, 1), dt.date(2024, 5, 2), "a > 2024-05-01T00:00:00Z"),
        (21, "n/a", "a = n/a"),
        (None, 1, "a is a number"),
        (None, "here", "a = here"),
    ],
)
def test_two_values_are_told_apart(no, yes, text):
    model = fit({"a": pd.Series([no, yes] * 9, dtype=object)}, ["no", "yes"] * 9, **UNPRUNED)
    assert rules_for(model, "yes") == [f"IF {text} THEN yes"]
    assert [model.predict_one({"a": a}) for a in (no, yes)] == ["no", "yes"]


def test_nominal_codes():
    codes = [-3, 0, 15, 10**12] * 5
    y = [code in (-3, 10**12) for code in codes]
    model = fit({"a": codes}, y, nominal_attributes={"a"}, **UNPRUNED)
    assert rules_for(model, True) == ["IF a in {-3, 1000000000000} THEN True"]
    assert model.explain_one({"a": 7}).source == "prior"


def test_fit_cells_reads_absent_cells_and_classes_with_no_row():
    vocabulary = Vocabulary()
    vocabulary.add("a", NUMBER)
    cells = np.array([[1.0, vocabulary.cell(0, "n/a", remember=True), ABSENT, UNKNOWN] * 10])
    model = BEXAClassifier().fit_cells(vocabulary, cells, [1, 2, 3, 3] * 10, list("wxyz"))
    vocabulary.remove(0)
    assert [model.predict_one(x) for x in ({"a": 1}, {"a": "n/a"}, {})] == list("xyz")
    assert model.predict_proba_one({})["w"] == 0
    with pytest.raises(ValueError, match="positions in classes"):
        model.fit_cells(vocabulary, cells[:0, :1], [4], list("wxyz"))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_frames_give_the_same_model(convert):
    X, y = weather()
    model = BEXAClassifier(**UNPRUNED).fit(convert(X), y)
    assert model.to_bytes() == BEXAClassifier(**UNPRUNED).fit(X, y).to_bytes()
    assert pl.Series(model.predict_many(convert(X))).to_list() == y
    assert type(model.predict_proba_many(convert(X))) is type(convert(X))


def test_a_frames_index_is_kept_and_its_column_order_is_free():
    X, y = weather()
    model = BEXAClassifier(**UNPRUNED).fit(X, y)
    X = X[X.columns[::-1]].set_axis([5] * len(X))
    assert model.predict_many(X).tolist() == y
    assert model.predict_proba_many(X).index.equals(X.index)
    assert model.predict_proba_many(X[:0]).shape == (0, 2)


def test_bad_input_is_named_and_changes_nothing():
    model = BEXAClassifier(**UNPRUNED).fit(*weather())
    before = model.to_bytes()
    with pytest.raises(InputError, match="'days' in row 1"):
        model.fit(pd.DataFrame({"days": [21, [21]]}), [0, 1])
    with pytest.raises(InputError, match="'label' in row 1 is missing"):
        model.fit(pd.DataFrame({"days": [1, 2]}), [0, None])
    with pytest.raises(InputError, match="'temp'"):
        model.predict_one({"temp": [21]})
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("specialization", "id3"),
        ("beam_width", 0),
        ("beam_width", 1.5),
        ("beam_width", 10**9),
        ("stop_growth", 99),
        ("stop_growth", 1),
        ("stop_growth", "high"),
        ("significance", float("nan")),
        ("post_prune", "no"),
        ("max_conditions", 0),
        ("nominal_attributes", "zip"),
        ("seed", -1),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        BEXAClassifier(**{name: value})


def test_a_clone_has_the_parameters_and_no_rules():
    model = BEXAClassifier("cn2", beam_width=4, nominal_attributes=["temp"]).fit(*weather())
    assert (model.clone().params, model.clone().classes) == (model.params, [])


def test_tables_of_rules_keep_text_as_text():
    model = fit({"<b>": range(20)}, ["<i>"] * 11 + ["<u>"] * 9, **UNPRUNED)
    assert model.to_dataframe()["rule"].tolist() == list(map(str, model.rules))
    assert not any(tag in model._repr_html_() for tag in ("<b>", "<i>", "<u>"))
    assert "&lt;b&gt;" in model._repr_html_()


def test_queries_during_a_refit_see_one_model_or_the_other():
    tables = [({"a": range(40)}, [0] * 20 + [1] * 20), ({"b": list("xyz") * 9}, list("pqr") * 9)]
    model, done, answers = fit(*tables[0]), threading.Event(), set()

    def ask():
        while not done.wait(1e-4):
            answers.add(model.explain_one({"a": 30, "b": "z"}).label)

    thread = threading.Thread(target=ask)
    thread.start()
    for columns, y in tables * 5:
        model.fit(pd.DataFrame(columns), y)
    alive = thread.is_alive()
    done.set()
    thread.join()
    assert alive
    assert answers == {1, "r"}
