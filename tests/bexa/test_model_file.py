import copy
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.bexa.tables import UNPRUNED, noisy, weather
from yails_stream.bexa import BEXAClassifier
from yails_stream.errors import ModelFileError
from yails_stream.storage import model_file

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("a"), inner),
    max_leaves=3,
)


@pytest.fixture(scope="module")
def model():
    return BEXAClassifier(**UNPRUNED).fit(*weather())


def test_save_load_and_pickle(tmp_path):
    X, y = noisy(0, 200)
    X.columns = ["size", 7, ("a", 1), "days", "shop"]
    fitted = BEXAClassifier("galg", nominal_attributes=["size"]).fit(X, y + 0.5)
    for model in (fitted, BEXAClassifier()):
        model.save(tmp_path / "model")
        for twin in (BEXAClassifier.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
            assert (twin.rules, twin.params) == (model.rules, model.params)
            assert (twin.pruning, twin.to_bytes()) == (model.pruning, model.to_bytes())
            assert twin.predict_many(X).equals(model.predict_many(X))


def test_a_file_that_is_cut_short_or_altered_is_refused(model):
    data = model.to_bytes()
    for position in range(len(data)):
        altered = data[:position] + bytes([data[position] ^ 1]) + data[position + 1 :]
        for damaged in (data[:position], altered):
            with pytest.raises(ModelFileError):
                BEXAClassifier.from_bytes(damaged)


def places(value):
    """Every (container, key) in some JSON."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def refused_or_usable(saved, arrays):
    try:
        loaded = BEXAClassifier.from_bytes(model_file.pack("BEXA", saved, arrays))
    except ModelFileError:
        return
    X = weather()[0]
    for x in X.to_dict("records"):
        assert sum(loaded.predict_proba_one(x).values()) == pytest.approx(1)
        assert loaded.debug_one(x)
    assert isinstance(loaded.predict_many(X), pd.Series)
    assert loaded._repr_html_()
    assert BEXAClassifier.from_bytes(loaded.to_bytes()).rules == loaded.rules


@settings(max_examples=250, deadline=None, derandomize=True)
@given(st.randoms(use_true_random=True), JSON, st.booleans())
def test_a_forged_header_is_refused_or_usable(model, random, value, remove):
    _, saved, arrays = model_file.unpack(model.to_bytes())
    saved = json.loads(json.dumps(saved))
    container, key = random.choice(list(places(saved)))
    if remove:
        del container[key]
    else:
        container[key] = copy.deepcopy(value)
    refused_or_usable(saved, arrays)


@pytest.mark.parametrize("name", ["class_counts", "counts", "alone"])
@pytest.mark.parametrize(
    "change",
    [
        np.zeros_like,
        np.negative,
        np.transpose,
        lambda array: array[1:],
        lambda array: array * np.nan,
        lambda array: np.full_like(array, np.iinfo(array.dtype).max),
    ],
)
def test_forged_counts_are_refused_or_usable(model, name, change):
    _, saved, arrays = model_file.unpack(model.to_bytes())
    refused_or_usable(saved, {**arrays, name: change(arrays[name])})
