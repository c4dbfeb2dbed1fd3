"""The Open Inference Protocol in JSON. A real client tries it in `test_clients`."""

import numpy as np
import pytest

from tests.service.streams import library_model, make_events

pytestmark = pytest.mark.anyio

INFER = "/v2/models/default/infer"


def tensor(name="a", data=(0.1, 0.9), datatype="FP64", shape=(2,), **more):
    return {"name": name, "datatype": datatype, "shape": shape, "data": data, **more}


async def test_infer(api):
    events = make_events(500)
    await api.learn(events)
    inputs = [tensor(data=[[0.1], [None]], shape=[2, 1]), tensor("sky", ["sun", "rain"], "BYTES")]
    reply = (await api.post(INFER, json={"id": "r", "inputs": inputs})).json()
    outputs = {output["name"]: output["data"] for output in reply["outputs"]}
    model, rows = library_model(events), [{"a": 0.1, "sky": "sun"}, {"a": None, "sky": "rain"}]
    assert (reply["id"], reply["model_name"]) == ("r", "default")
    assert "parameters" not in reply
    misspelt = (await api.post(INFER, json={"inputs": [tensor("aa"), tensor("skies")]})).json()
    assert misspelt["parameters"] == {"unknown_features": "aa, skies"}
    assert outputs["label"] == [model.predict_one(row) for row in rows]
    assert outputs["probabilities"] == [
        model.predict_proba_one(row)[label] for row in rows for label in outputs["classes"]
    ]


@pytest.mark.parametrize(
    ("values", "datatype", "data", "content_type"),
    [
        ([0.3, 0.3001], "FP32", np.float32([0.3, 0.3001]).tolist(), None),
        ([1_700_000_001.0, 1_700_000_002.0], "FP32", [1_700_000_001.0, 1_700_000_002.0], "np"),
        ([True, False], "BOOL", [1, 0], None),
        ([21, "n/a"], "BYTES", ["21", '"n/a"'], "pd_json"),
        (["2024-02-25", "2024-02-26"], "BYTES", ['"2024-02-24"', '"2024-02-27"'], "pd_json"),
        (["2024-02-25", "2024-02-26"], "BYTES", ["2024-02-24T12:00:00", "2024-03-01"], "datetime"),
        (["sun", "rain"], "BYTES", ["c3Vu", "cmFpbg=="], "base64"),
    ],
)
async def test_a_tensor_means_what_its_sender_had(api, values, datatype, data, content_type):
    pairs = zip(values, "xy", strict=True)
    await api.learn([{"features": {"a": value}, "label": label} for value, label in pairs] * 60)
    given = tensor(data=data, datatype=datatype, parameters={"content_type": content_type})
    reply = (await api.post(INFER, json={"inputs": [given]})).json()
    assert reply["outputs"][0]["data"] == ["x", "y"]


async def test_metadata_names_a_type_that_carries_each_feature(api):
    params = {"nominal_attributes": ["code"], "text_attributes": ["note"]}
    await api.put("/models/typed", json={"params": params})
    rows = (
        {"a": 1.5, "code": 7, "note": "hi", "day": "2024-02-25", "id": f"u{n}", "on": True}
        for n in range(2000)
    )
    await api.post(
        "/models/typed/learn-batch", json={"events": [{"features": x, "label": 1} for x in rows]}
    )
    inputs = (await api.get("/v2/models/typed")).json()["inputs"]
    texts = dict.fromkeys(["note", "day", "id"], "BYTES")
    assert {i["name"]: i["datatype"] for i in inputs} == {
        "a": "FP64",
        "code": "INT64",
        "on": "BOOL",
        **texts,
    }


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"inputs": []}, "inputs"),
        ({"inputs": [tensor(shape=[3])]}, "shape"),
        ({"inputs": [tensor(shape=[1, 2])]}, "one input per feature"),
        ({"inputs": [tensor(), tensor()]}, "twice"),
        ({"inputs": [tensor(), tensor("b", [1], shape=[1])]}, "number of rows"),
        ({"inputs": [tensor(data=[1, {}])]}, "position 1: a"),
        ({"inputs": [tensor(parameters={"binary_data_size": 16})]}, "shape"),
        ({"inputs": [tensor(parameters={"content_type": "image"})]}, "content type 'image'"),
        ({"inputs": [tensor(parameters={"content_type": "pd_json"})]}, "not pd_json"),
        ({"inputs": [tensor()], "outputs": [{"name": "other"}]}, "choose from"),
    ],
)
async def test_errors_have_the_protocols_shape(api, body, words):
    response = await api.post(INFER, json=body)
    assert response.status_code == 422 and words in response.json()["error"]
