"""Learning, predicting and late labels."""

import asyncio
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from tests.service.inside import running
from tests.service.streams import library_model, make_events
from yails_service.schemas.traffic import Event
from yails_service.schemas.values import MAX_BATCH, MAX_TEXT
from yails_stream import MAX_FEATURES, YAILSClassifier, check_example

pytestmark = pytest.mark.anyio

EVENT = TypeAdapter(Event)
JSON = {"Content-Type": "application/json"}


async def test_before_any_label_the_answer_is_null(api):
    reply = await api.call("predict", features={"a": 1}, explain=True)
    assert reply.pop("explanation")["contributions"] == []
    assert reply.pop("unknown_features") == ["a"]
    assert reply == {"label": None, "probabilities": [], "source": "prior", "rule": None, "seq": 0}


@pytest.mark.parametrize("promote_on", ["label", "predict"])
async def test_answers_and_model_equal_the_librarys(api, promote_on):
    await api.put("/models/m", json={"params": {"promote_on": promote_on}})
    model = YAILSClassifier(promote_on=promote_on)
    for event in make_events(150):
        reply = await api.call("predict", model="m", features=event["features"])
        probabilities = {item["label"]: item["probability"] for item in reply["probabilities"]}
        assert probabilities == model.answer_one(event["features"]).probabilities
        assert reply["label"] == model.predict_one(event["features"])
        await api.call("learn", model="m", **event)
        model.learn_one(event["features"], event["label"])
    assert await api.export("m") == model.to_bytes()
    assert ((await api.info("m"))["seq"] > 150) == (promote_on == "predict")


async def test_a_batch_of_queries_equals_single_ones(api):
    await api.learn(make_events(500))
    queries = [{"features": event["features"]} for event in make_events(30, seed=1)]
    singles = [await api.call("predict", **query) for query in queries]
    assert await api.call("predict-batch", queries=queries) == {"predictions": singles}


async def test_an_explanation_is_the_librarys(api):
    events = make_events(500)
    await api.learn(events)
    features = {**events[0]["features"], "a": None}
    expected = library_model(events).explain_one(features)
    reply = await api.call("predict", features=features, explain=True)
    assert (reply["label"], reply["rule"]["text"]) == (expected.label, str(expected.rule))
    assert reply["explanation"]["text"] == str(expected)
    assert [
        (item["rule"]["id"], item["share"], [condition["text"] for condition in item["unknown"]])
        for item in reply["explanation"]["contributions"]
    ] == [(c.rule.id, c.share, list(map(str, c.unknown))) for c in expected.contributions]


async def test_metrics_are_scored_before_learning(api):
    events, model, hits = make_events(300), YAILSClassifier(), []
    await api.learn(events)
    for event in events:
        answer = model.answer_one(event["features"])
        hits.append((answer.label == event["label"], answer.source == "foreground"))
        model.learn_one(event["features"], event["label"])
    metrics = (await api.info())["metrics"]
    shares = [sum(column) / 300 for column in zip(*hits, strict=True)]
    assert [metrics["lifetime"][key] for key in ("accuracy", "foreground_share")] == shares
    assert [point["n"] for point in metrics["history"]] == [100, 200, 300]


async def test_an_id_makes_a_write_idempotent(api):
    event = {"features": {"a": 1, "b": 2}, "label": "x", "id": "e"}
    assert await api.call("learn", **event) == {"seq": 1, "learned": 1, "duplicates": 0}
    other = {"features": {}, "label": "y", "id": "f"}
    assert await api.learn([other, event, other]) == {"seq": 2, "learned": 1, "duplicates": 2}
    reordered = {**event, "features": {"b": 2, "a": 1}, "weight": 1}
    assert await api.call("learn", **reordered) == {"seq": 1, "learned": 0, "duplicates": 1}
    for change in ({"label": "y"}, {"weight": 2}, {"features": {"a": 1}}):
        fresh = {"features": {}, "label": "z", "id": "g"}
        assert (await api.learn([fresh, {**event, **change}], status=409))["position"] == 1
    assert (await api.info())["classes"] == ["x", "y"]
    assert (await api.call("learn", **fresh))["learned"] == 1


async def test_one_id_can_stand_for_a_batch(api):
    events = make_events(30)
    assert await api.learn(events, id=7) == {"seq": 30, "learned": 30, "duplicates": 0}
    assert await api.learn(events, id=7) == {"seq": 30, "learned": 0, "duplicates": 30}
    await api.learn(events[1:], id=7, status=409)


async def test_late_labels(api):
    for i in (1, 2, 3):
        await api.call("predict", features={"a": i}, id=i)
    await api.call("predict", features={"a": 1}, id=1)
    await api.call("predict", 409, features={"a": 9}, id=1)
    assert await api.call("label", id=3, label="x") == {"seq": 1, "learned": 1, "duplicates": 0}
    assert await api.call("label", id=1, label="x") == {"seq": 2, "learned": 1, "duplicates": 0}
    assert await api.call("label", id=1, label="x") == {"seq": 2, "learned": 0, "duplicates": 1}
    await api.call("label", 404, id=99, label="x")
    await api.call("label", 409, id=1, label="y")
    await api.call("predict", 409, features={"a": 9}, id=1)
    events = [{"features": {"a": i}, "label": "x"} for i in (3, 1)]
    assert await api.export() == library_model(events).to_bytes()
    # Both were answered with null. StoredQuery afresh, the model would have got the second right.
    assert (await api.info())["metrics"]["lifetime"]["accuracy"] == 0


async def test_a_refused_label_leaves_its_query_waiting(api):
    await api.call("learn", features={}, label=1)
    await api.call("predict", features={}, id="q")
    await api.call("label", 422, id="q", label=True)
    assert (await api.call("label", id="q", label=1))["learned"] == 1


async def test_labels_keep_their_type_and_equal_ones_clash(api):
    for label in (1, "2", 0.5, False, ""):
        await api.call("learn", features={"a": 1}, label=label)
    for label, known in ((True, "1"), (1.0, "1"), (0, "false")):
        problem = await api.call("learn", 422, features={"a": 1}, label=label)
        assert f"{json.dumps(label)} clashes with the class {known}" in problem["detail"]
    for label, known in (("1", "1"), ("1.0", "1"), (2, '"2"'), ("False", "false")):
        problem = await api.call("learn", 422, features={"a": 1}, label=label)
        assert f"{json.dumps(label)} would be a second class beside {known}" in problem["detail"]
    await api.learn([{"features": {}, "label": 3}, {"features": {}, "label": 3.0}], status=422)
    reply = await api.call("predict", features={"a": 1})
    labels = sorted(json.dumps(item["label"]) for item in reply["probabilities"])
    assert labels == ['""', '"2"', "0.5", "1", "false"]


async def test_odd_values_mean_what_they_mean_to_the_library(api):
    days = [None] * 50 + [21, "21", "n/a", 1e308, -1e308, -0.0, 1_700_000_001, True] * 20
    events = [{"features": {"days": value}, "label": i % 3} for i, value in enumerate(days)]
    await api.learn(events)
    assert await api.export() == library_model(events).to_bytes()
    as_number, as_text = [await api.call("predict", features={"days": v}) for v in (21, "21")]
    assert as_number == as_text


async def test_an_event_of_weight_zero_is_neither_learned_nor_scored(api):
    await api.call("learn", features={"a": 1}, label="x", weight=0)
    info = await api.info()
    assert (info["seq"], info["n_learned"], info["metrics"]["lifetime"]["n"]) == (1, 0, 0)
    await api.call("learn", features={"a": 1}, label=1, weight=0)
    await api.call("learn", features={"a": 1}, label=True)  # it reserved no class


async def test_many_classes_come_back_as_given(api):
    await api.learn([{"features": {"a": i % 300}, "label": 1000 + i % 300} for i in range(900)])
    reply = await api.call("predict", features={"a": 5})
    assert {item["label"] for item in reply["probabilities"]} == set(range(1000, 1300))


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"features": {"days": [21]}}, "days"),
        ({"features": {"days": {"n": [21]}}}, "days.n"),
        ({"features": {"days": {"n": 21}, "days.n": 21}}, "features"),
        ({"features": {"days": "x" * (MAX_TEXT + 1)}}, "days"),
        ({"features": dict.fromkeys(map(str, range(MAX_FEATURES + 1)), 1)}, "features"),
        ({"features": None}, "features"),
        ({"label": None}, "label"),
        ({"label": [1]}, "label"),
        ({"label": 2**64}, "label"),
        ({"weight": -1}, "weight"),
        ({"weight": 1e300}, "weight"),
        ({"weight": "2"}, "weight"),
        ({"id": ""}, "id"),
        ({"wieght": 2}, "wieght"),
    ],
)
async def test_a_bad_event_is_named_and_nothing_is_learned(api, change, field):
    good = make_events(50)
    bad = {**good[0], **change}
    problem = await api.call("learn", 422, **bad)
    assert problem["field"] == field and field in problem["detail"] and "position" not in problem
    problem = await api.learn([*good, bad, *good], status=422)
    assert (problem["field"], problem["position"]) == (field, 50)
    if "features" in change:
        assert (await api.call("predict", 422, **change))["field"] == field
    assert (await api.info())["seq"] == 0


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"[]", b"\xff", b"[" * 10_000, b'{"features": {"a": "\\ud800"}, "label": 1}'],
    ids=lambda body: repr(body[:20]),
)
async def test_a_body_that_is_no_event_is_refused(api, body):
    for method, path in (("POST", "default/learn"), ("PUT", "new")):
        response = await api.request(method, f"/models/{path}", content=body or b" ", headers=JSON)
        assert response.status_code in (400, 422) and response.json()["detail"]


scalars = st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.text() | st.floats(-1e18, 1e18)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.dictionaries(st.text(), scalars | st.none() | st.floats() | st.integers()), scalars)
def test_the_library_takes_whatever_the_schema_does(features, label):
    event = EVENT.validate_json(json.dumps({"features": features, "label": label}))
    assert check_example(event["features"], event["label"]) is None


async def test_empty_batches_are_fine(api):
    assert await api.learn([]) == {"seq": 0, "learned": 0, "duplicates": 0}
    assert await api.call("predict-batch", queries=[]) == {"predictions": []}


async def test_min_seq_beyond_the_log_is_refused(api):
    assert (await api.call("predict", 409, features={}, min_seq=1))["field"] == "min_seq"


async def test_clients_beside_queries_and_snapshots(sqlite):
    async def write(client):
        for event in make_events(40, seed=client):
            await api.call("learn", **event)

    async def read():
        for _ in range(8):
            await api.call("predict", features={"a": 0.5}, explain=True)
            YAILSClassifier.from_bytes(await api.export())

    async with running(sqlite, snapshot_every=50) as api:
        await asyncio.gather(read(), *map(write, range(8)))
        assert (await api.info())["n_learned"] == 320


async def test_queries_are_answered_while_a_large_batch_is_learned(api):
    learning = asyncio.create_task(api.learn(make_events(5000)))
    seqs = set()
    while not learning.done():
        seqs.add((await api.call("predict", features={"a": 0.5}))["seq"])
        await asyncio.sleep(0)
    assert len(seqs - {0, 5000}) >= 2


async def test_limits(sqlite):
    limits = {"max_classes": 2, "max_queued_events": 10, "max_models": 2, "max_body_bytes": 2**22}
    async with running(sqlite, **limits) as api:
        await api.learn([{"features": {}, "label": i} for i in range(3)], status=422)
        await api.learn([{"features": {}, "label": 1}] * (MAX_BATCH + 1), status=422)
        await api.call("predict-batch", 413, queries=[{"features": {}, "explain": True}] * 1001)

        async def endless():
            for _ in range(100):
                yield b" " * 2**20
            pytest.fail("the body was read beyond the limit")

        for body in (b" " * (2**22 + 1), endless()):
            response = await api.post("/models/default/learn", content=body, headers=JSON)
            assert response.status_code == 413
        assert [(await api.put(f"/models/{name}")).status_code for name in "ab"] == [201, 422]

        posts = [api.post("/models/a/learn", json=event) for event in make_events(15)]
        await api.info("a")
        statuses = [response.status_code for response in await asyncio.gather(*posts)]
        assert statuses == [200] * 10 + [429] * 5
        assert (await api.info("a"))["n_learned"] == 10


async def test_nested_features_are_named_by_their_path(api):
    nested = [{"customer": {"email": f"{i % 2}@x.org"}, "n": i % 7} for i in range(200)]
    model = YAILSClassifier()
    for i, x in enumerate(nested):
        model.learn_one(x, i % 2)
    await api.learn([{"features": x, "label": i % 2} for i, x in enumerate(nested)])
    assert {f["name"] for f in (await api.info())["features"]} == {"customer.email", "n"}
    reply = await api.call("predict", features=nested[1], id="q")
    probabilities = {p["label"]: p["probability"] for p in reply["probabilities"]}
    assert probabilities == model.answer_one({"customer.email": "1@x.org", "n": 1}).probabilities
    assert (await api.call("label", id="q", label=1))["learned"] == 1
