"""Frames, arrays and sparse matrices, in both learners."""

import datetime as dt
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from river.feature_extraction import BagOfWords
from scipy import sparse

from yails_stream import MAX_FEATURES, BEXAClassifier, InputError, ValueSet, YAILSClassifier
from yails_stream.data.frames import Table
from yails_stream.data.values import as_number, check_features, unit_of

SIZES = ["xs", "s", "m", "l", "xl"]
NOON = dt.datetime(2024, 2, 25, 12, 0, 0, 250)


def yails(X, y):
    model = YAILSClassifier()
    model.learn_many(X, y)
    return YAILSClassifier.from_bytes(model.to_bytes())


def bexa(X, y):
    return BEXAClassifier.from_bytes(BEXAClassifier(post_prune=False).fit(X, y).to_bytes())


def conditions(model):
    rules = model.rules if isinstance(model, BEXAClassifier) else model.foreground
    assert rules
    return [condition for rule in rules for condition in rule.conditions]


def rows_of(X, nominal=()):
    table = Table(X, nominal)
    return [table.row(row) for row in range(table.n_rows)]


both = pytest.mark.parametrize("fit", [yails, bexa])


@pytest.mark.parametrize("nominal", [(), ["a"]])
@pytest.mark.parametrize(
    "values",
    [
        [1.5, None, -2.5],
        [np.float32(30.2), None],
        ["b", None, "a", "b"],
        [True, None, False],
        [NOON, None],
        [NOON.replace(tzinfo=dt.timezone(dt.timedelta(hours=2))), None],
        [NOON.date(), None],
        [NOON.time(), None],
        [dt.timedelta(days=1, microseconds=5), None],
        [decimal.Decimal("0.1"), None],
        [None, None],
    ],
)
def test_a_column_means_what_its_values_do(values, nominal):
    array = pa.array(values)
    expected = repr([(type(v), v) for x in values for v in check_features({"a": x}).values()])
    chunked = pa.table({"a": pa.chunked_array([array, array[:1], array[1:]])})[len(array) :]
    for X in (
        {"a": values},
        chunked,
        pa.record_batch({"a": array}),
        pl.from_arrow(chunked, rechunk=False),
        chunked.to_pandas(),
        chunked.to_pandas(types_mapper=pd.ArrowDtype),
        chunked.to_pandas().convert_dtypes(),
        chunked.to_pandas().astype("category"),
    ):
        assert repr([(type(x["a"]), x["a"]) for x in rows_of(X, nominal)]) == expected


@pytest.mark.parametrize(
    "texts",
    [
        ["2024-02-25", None, "2024-02-25 10:30", "1969-12-31T23:59:59.123456"],
        ["2024-02-25T10:30:00Z", "2024-02-25T10:30:00.5-03:30"],
        ["2024-02-25T10:30:00Z", "2024-02-25T10:30:00"],
        ["2024-02-25T10:30:00.123456789", "2024/02/25"],
        *(["2024-02-25", odd] for odd in ("2024-02-30", "2024-02-25T10", "2024-02-25T24:00", "x")),
    ],
)
def test_a_column_of_timestamps_as_text_means_what_its_values_do(texts):
    def meanings(values):
        return [value and (unit_of(value), as_number(value)) for value in values]

    assert meanings(x["a"] for x in rows_of(pa.table({"a": texts}))) == meanings(texts)


@both
def test_frames_that_were_joined(fit):
    half = pd.DataFrame({"sky": pd.array(["sun", "rain"] * 50, "string[pyarrow]")})
    X = pd.concat([half, half])
    assert list(fit(X, X["sky"]).predict_many(X)) == list(X["sky"])


@both
@pytest.mark.parametrize("frame", [pd.DataFrame, lambda X: pa.table(pd.DataFrame(X))])
def test_a_categorical_of_integer_codes_is_nominal(fit, frame):
    shops = [100, 200, 300, 400, 500] * 60
    labels = [shop in (200, 400) for shop in shops]
    model = fit(frame({"shop": pd.Categorical(shops)}), labels)
    assert all(isinstance(condition, ValueSet) for condition in conditions(model))
    assert [model.predict_one({"shop": shop}) for shop in shops[:5]] == labels[:5]
    assert list(model.predict_many(pd.DataFrame({"shop": shops}))) == labels


@both
def test_a_feature_that_holds_numbers_reads_a_categorical_as_numbers(fit):
    model = fit(pd.DataFrame({"a": [*range(10)] * 20}), [a > 4 for a in range(10)] * 20)
    assert list(model.predict_many(pd.DataFrame({"a": pd.Categorical([-7, 70])}))) == [False, True]


@both
def test_the_bins_of_pandas_cut(fit):
    ages = np.arange(300) * 7 % 90 + 1
    X = pd.DataFrame({"age": pd.cut(ages, [0, 18, 40, 65, 90])})
    model = fit(X, ages > 40)
    assert list(model.predict_many(X)) == list(ages > 40)
    assert model.predict_one({"age": pd.Interval(65, 90)}) is True
    assert model.predict_one({"age": "(0, 18]"}) is False


@both
@pytest.mark.parametrize(
    "frame",
    [
        lambda sizes: pd.DataFrame({"size": pd.Categorical(sizes, SIZES, ordered=True)}),
        lambda sizes: pl.DataFrame({"size": pl.Series(sizes, dtype=pl.Enum(SIZES))}),
    ],
)
def test_an_order_places_categories_that_were_never_seen(fit, frame):
    model = fit(frame(["s", "m", "l"] * 100), [False, False, True] * 100)
    assert [model.predict_one({"size": size}) for size in SIZES] == [False] * 3 + [True] * 2
    assert {c.values for c in conditions(model)} <= {("xs", "s", "m"), ("l", "xl")}


@both
def test_arrays_and_lists_of_rows(fit):
    X = np.random.default_rng(0).integers(10, size=(300, 2))
    y = np.where(X[:, 1] > 4, "high", "low")
    model = fit(X, y)
    assert model.to_bytes() == fit(pd.DataFrame(X), y).to_bytes() == fit(X.tolist(), y).to_bytes()
    assert (model.predict_many(X) == y).all()
    assert model.predict_proba_many(X).shape == (300, 2)
    assert model.predict_one({0: 1, 1: 9}) == "high"
    with pytest.raises(InputError, match="no names"):
        fit(pd.DataFrame(X, columns=["a", "b"]), y).predict_many(X)


@both
def test_labels_as_one_column(fit):
    X, y = pd.DataFrame({"a": [1, 2] * 20}), pd.DataFrame({"y": ["p", "q"] * 20})
    assert fit(X, y).to_bytes() == fit(X, y.to_numpy()).to_bytes() == fit(X, y["y"]).to_bytes()
    for bad in (y.assign(z=1), y["y"].to_dict()):
        with pytest.raises(InputError, match=r"'label' is a .*one value for each row"):
            fit(X, bad)


def test_rarer_kinds_of_column():
    assert rows_of([np.float32([0.1])]) == [{0: 0.1}]
    assert rows_of(pl.DataFrame({"a": pl.Series([5], dtype=pl.Int128)})) == [{"a": 5}]
    assert rows_of(pa.table(pd.DataFrame({"a": pd.cut([1], [0, 2])}))) == [{"a": "(0, 2]"}]


def test_masked_and_structured_arrays():
    assert rows_of(np.ma.array([[1.0, 2.0]], mask=[[0, 1]])) == [{0: 1.0, 1: None}]
    assert rows_of(np.array([(0.3, "a")], [("x", "f4"), ("y", "U1")])) == [{"x": 0.3, "y": "a"}]


def test_a_sparse_zero_is_an_absent_key():
    texts = pd.Series(["pay pay card", "", "card lost"])
    assert rows_of(BagOfWords().transform_many(texts)) == list(
        map(BagOfWords().transform_one, texts)
    )
    dense = np.array([[0, 0.3], [np.nan, 0]], np.float32)
    expected = [{1: 0.3}, {0: None}]
    assert rows_of(sparse.coo_array(dense)) == expected
    assert rows_of(pd.DataFrame(dense).astype(pd.SparseDtype("float32", 0))) == expected
    assert rows_of(pd.DataFrame(dense).astype(pd.SparseDtype("float32"))) == [{1: 0.3}, {}]
    assert rows_of(sparse.csr_array([[0, 2]]), [0]) == [{0: 0, 1: 2}]


def test_the_limit_is_on_the_entries_of_one_row():
    wide = sparse.lil_array((2, 100_000))
    wide[0, 99_999] = 1
    assert rows_of(wide) == [{99_999: 1}, {}]
    assert rows_of(wide[:, -5000:].toarray()) == [{4999: 1}, {}]
    wide[1, : MAX_FEATURES + 1] = 1
    with pytest.raises(InputError, match="in row 1 has 4097 entries"):
        rows_of(wide)


@pytest.mark.parametrize("frame", [pa.table, pl.DataFrame])
def test_answers_that_fit_no_column_are_refused_before_learning(frame):
    model = YAILSClassifier()
    model.learn_one({"a": 1}, "x")
    before = model.to_bytes()
    with pytest.raises(InputError, match="cannot hold"):
        model.predict_then_learn_many(frame({"a": [1, 2, 3]}), pa.array([1, 2, 1]))
    assert model.to_bytes() == before


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' names more than one column"),
        (np.arange(3), r"shape \(3,\)"),
        ({"a": 1.5}, "'a' is one value"),
        ({"a": [1], "b": [1, 2]}, "'b' has 2 values for 1 rows"),
        (pa.table({"a": [None, [1]]}), "'a' in row 1 is a list"),
    ],
)
def test_what_is_no_table_is_named(X, message):
    with pytest.raises(InputError, match=message):
        YAILSClassifier().predict_many(X)
