"""Labels in batches, waits that end, and decisions by their id."""

import asyncio
from datetime import UTC, datetime

import pytest
from pydantic import TypeAdapter

from tests.service.inside import running, sql, until
from tests.service.streams import ask, labels_of, library_model, make_events
from yails_service.schemas.audit import DecisionInfo
from yails_service.store.records import EndWaits

pytestmark = pytest.mark.anyio


async def decision(api, id, status=200):
    response = await api.get(f"/models/default/decisions/{id}")
    assert response.status_code == status, response.text
    return response.json()


async def test_a_batch_of_labels_is_learned_in_order_and_once(url):
    past, events = make_events(200), make_events(700, seed=1, ids="q")
    labels = labels_of(reversed(events))
    async with running(url, crash=True) as api:
        await api.learn(past)
        answers = await ask(api, events)
        right_before = (await api.info())["metrics"]["lifetime"]["accuracy"] * 200
        receipt = await api.call(
            "label-batch", labels=[{"id": 7, "label": "up"}, *labels, labels[0]]
        )
        assert receipt == {"seq": 900, "learned": 700, "duplicates": 1, "not_found": [7]}
    async with running(url) as api:
        receipt = await api.call("label-batch", labels=labels)
        assert receipt == {"seq": 900, "learned": 0, "duplicates": 700, "not_found": []}
        assert await api.export() == library_model([*past, *reversed(events)]).to_bytes()
        n_right = sum(a["label"] == e["label"] for a, e in zip(answers, events, strict=True))
        accuracy = (await api.info())["metrics"]["lifetime"]["accuracy"]
        assert accuracy == pytest.approx((right_before + n_right) / 900)


async def test_one_bad_label_refuses_its_batch(api):
    await api.configure(classes=["up", "down"])
    events = make_events(3, ids="q")
    await ask(api, events)
    await api.call("label", id="q2", label="up")
    good = {"id": "q0", "label": "up"}
    for bad, status in (
        ({"id": "q1", "label": "Up"}, 422),
        ({"id": "q2", "label": "down"}, 409),
        ({"id": "q0", "label": "down"}, 409),
    ):
        assert (await api.call("label-batch", status, labels=[good, bad]))["position"] == 1
    assert (await decision(api, "q0"))["status"] == "waiting"
    assert (await api.info())["n_learned"] == 1


async def test_a_decision_stays_as_it_was_first_answered(url):
    query = {"features": {**make_events(1)[0]["features"], "note": None}, "id": "claims/7 ü"}
    async with running(url, crash=True) as api:
        await api.learn(make_events(400))
        began = datetime.now(UTC)
        first = await api.call("predict", **query)
        flipped = {"up": "down", "down": "up"}
        await api.learn([{**e, "label": flipped[e["label"]]} for e in make_events(1500, seed=1)])
        assert (await api.call("predict", **query))["label"] != first["label"]
        waiting = await decision(api, query["id"])
        await api.call("label", id=query["id"], label="up")
    async with running(url) as api:
        assert await decision(api, query["id"]) == waiting | {
            "status": "labelled",
            "true_label": "up",
        }
        await decision(api, "absent", 404)
    for key in ("label", "probabilities", "source", "rule", "seq"):
        assert waiting[key] == first[key]
    assert (waiting["features"], waiting["true_label"]) == (query["features"], None)
    shown = TypeAdapter(DecisionInfo).validate_python(waiting, extra="forbid")
    assert began <= shown["time"] <= datetime.now(UTC)


async def test_a_read_only_key_sees_a_decision_without_its_features(sqlite):
    async with running(sqlite, api_key="write", read_key="read") as api:
        api.headers["Authorization"] = "Bearer write"
        await api.call("predict", features={"email": "ann@example.com"}, id=1)
        api.headers["Authorization"] = "Bearer read"
        assert (await decision(api, 1))["features"] is None
        for path in ("label-batch", "checkpoints", "checkpoints/1/restore", "forget"):
            await api.call(path, 403)
        assert (await api.patch("/models/default", json={})).status_code == 403


async def test_the_default_label_is_learned_once_when_the_wait_ends(url):
    events = make_events(30, ids="q")
    async with running(url) as one, running(url) as two:
        await one.configure(default_label="down", label_wait_seconds=90 * 86_400)
        await ask(one, events)
        await two.call("label", id="q3", label="up")
        await two.configure(label_wait_seconds=0.001)  # it holds for those that wait already

        async def all_learned():
            return (await one.info())["n_learned"] == 30

        await until(all_learned)
        late = await two.call("label-batch", labels=[{"id": "q5", "label": "up"}])
        assert (late["learned"], late["not_found"]) == (0, ["q5"])
        await ask(two, events[:1])  # a repeat, not a new query
        found = await decision(two, "q0")
        assert (found["status"], found["true_label"]) == ("defaulted", "down")
        others = [{**event, "label": "down"} for event in events if event["id"] != "q3"]
        expected = library_model([{**events[3], "label": "up"}, *others])
        seq = (await one.info())["seq"]
        assert await one.export() == await two.export(min_seq=seq) == expected.to_bytes()
        assert (await one.info())["metrics"]["lifetime"]["n"] == 30


async def test_without_a_default_label_a_query_expires_and_frees_its_id(url):
    async with running(url, query_ttl_seconds=0.001) as api:
        await api.call("predict", features={"a": 1}, id=1)

        async def expired():
            return (await decision(api, 1))["status"] == "expired"

        await until(expired)
        await api.call("label", 404, id=1, label="a")
        await api.configure(label_wait_seconds=3600)
        await api.call("predict", features={"a": 2}, id=1)
        assert (await api.call("label", id=1, label="a"))["learned"] == 1
        assert (await decision(api, 1))["features"] == {"a": 2}


async def test_when_too_many_wait_the_oldest_expire_and_are_counted(url):
    events = make_events(25, ids="q")
    async with running(url, max_pending_queries=10) as api:
        await ask(api, events[:8])
        await api.call("label", id="q1", label="up")
        await ask(api, events[8:])
        receipt = await api.call("label-batch", labels=labels_of(events[2:]))
        assert receipt["not_found"] == [event["id"] for event in events[2:15]]
        assert "yails_queries_cut_short_total 14.0" in (await api.get("/metrics")).text


async def test_closed_decisions_are_bounded_and_waiting_ones_outlast_them(url):
    async with running(url, kept_ids=50) as api:
        await api.call("predict", features={}, id="patient")
        for round in range(10):
            events = make_events(20, ids=f"{round}-")
            await ask(api, events)
            await api.call("label-batch", labels=labels_of(events))
        assert 51 <= sql(url, "SELECT count(*) FROM yails_decisions")[0][0] <= 121
        await decision(api, "0-0", 404)
        await decision(api, "7-10")
        assert (await api.call("label", id="patient", label="up"))["learned"] == 1


async def test_an_id_that_is_reused_in_the_commit_that_expires_it_waits_anew(api, sqlite):
    await api.call("predict", features={"a": 1}, id=1)
    sql(sqlite, "UPDATE yails_decisions SET time = 0")
    live = await api.service.registry.get("default")
    await asyncio.gather(
        api.service.committer.submit(live, EndWaits(), None),
        api.service.traffic.predict("default", {"features": {"a": 2}, "id": 1}, may_write=True),
    )
    assert (await api.call("label", id=1, label="x"))["learned"] == 1
