"""A nested dict means the flat one whose keys are its paths."""

from types import MappingProxyType

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from yails_stream import BEXAClassifier, InputError, YAILSClassifier, flatten

NESTED = [
    {"amount": i % 7, "customer": {"plan": "ab"[i % 2], "since": {"day": f"2024-01-0{1 + i % 3}"}}}
    for i in range(300)
]
FLAT = pd.json_normalize(NESTED).to_dict("records")
LABELS = [x["customer.plan"] == "a" for x in FLAT]


@pytest.mark.parametrize("make", [YAILSClassifier, YAILSClassifier.paper])
def test_a_model_learns_and_answers_as_from_flat_dicts(make):
    nested, flat = make(), make()
    for x, twin, y in zip(NESTED, FLAT, LABELS, strict=True):
        assert nested.predict_proba_one(x) == flat.predict_proba_one(twin)
        nested.learn_one(x, y)
        flat.learn_one(twin, y)
    frozen = nested.freeze()
    assert frozen == flat.freeze()
    assert [frozen.predict_one(x) for x in NESTED] == LABELS
    why = nested.explain_one(NESTED[0])
    assert why == flat.explain_one(FLAT[0])
    assert why.rule.matches(NESTED[0])


@pytest.mark.parametrize(
    "to_frame",
    [
        pd.DataFrame,
        pl.DataFrame,
        pa.Table.from_pylist,
        pa.RecordBatch.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_pandas(types_mapper=pd.ArrowDtype),
        lambda rows: {name: [x[name] for x in rows] for name in rows[0]},
    ],
)
def test_a_frame_of_structs_is_the_flat_frame(to_frame):
    lacking = [{"amount": 1, "customer": None}, {"amount": 2, "customer": {"plan": "b"}}]
    rows, labels = [*NESTED, *lacking], [*LABELS, False, False]
    nested, flat = YAILSClassifier(), YAILSClassifier()
    nested.learn_many(to_frame(rows), labels)
    flat.learn_many(pd.json_normalize(rows).drop(columns="customer"), labels)
    assert nested.to_bytes() == flat.to_bytes()
    assert nested.freeze().validate(to_frame(NESTED), LABELS)["delivered"].tolist()[0] == 1
    assert list(nested.predict_many(to_frame(NESTED))) == list(flat.predict_many(to_frame(FLAT)))


def test_a_frame_with_no_flat_form_is_refused():
    for columns, message in [
        ({"a.b": [1], "a": [{"b": 2}]}, "'a.b' is given twice"),
        ({"a": [{"b": 2}, 5]}, "row 1.*a dict or a null"),
    ]:
        with pytest.raises(InputError, match=message):
            YAILSClassifier().predict_many(pd.DataFrame(columns))


def test_bexa_answers_a_nested_dict():
    model = BEXAClassifier().fit(pd.DataFrame(FLAT), LABELS)
    assert [model.predict_one(x) for x in NESTED] == LABELS


def test_any_mapping_and_any_key():
    x = {("a", 1): 1, 2: MappingProxyType({3: None}), "": {"b": 4}, "empty": {}}
    assert flatten(x) == {("a", 1): 1, "2.3": None, ".b": 4}


def test_what_has_no_flat_form_is_refused():
    endless = {}
    endless["a"] = endless
    for x, message in [
        ({"a.b": 1, "a": {"b": 2}}, "'a.b' is given twice"),
        ({"a": {"b": [1]}}, "'a.b' is a list"),
        (endless, "at most 128 characters"),
    ]:
        with pytest.raises(InputError, match=message):
            YAILSClassifier().learn_one(x, True)
