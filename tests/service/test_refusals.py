"""What is acknowledged is learned, and what cannot be learned or loaded does no harm."""

import pytest

from tests.service.inside import running, until
from tests.service.streams import library_model, make_events
from yails_stream import YAILSClassifier

pytestmark = pytest.mark.anyio

DATE, MILLISECONDS = "2024-02-25", 1_708_819_200_000


def at(*moments):
    return [{"features": {"when": when, "a": 1}, "label": "x"} for when in moments]


@pytest.mark.parametrize("first", ["", "n/a", None, True])
async def test_a_feature_that_became_a_date_refuses_milliseconds(api, first):
    assert (await api.learn(at(first, DATE, MILLISECONDS), status=422))["position"] == 2
    for event in at(first, DATE):
        await api.call("learn", **event)
    assert (await api.learn(at(*[MILLISECONDS] * 500), status=422))["field"] == "when"
    assert (await api.info())["n_learned"] == 2


async def test_a_refused_write_does_not_make_a_feature_a_date(api):
    await api.configure(classes=["x"])
    await api.call("learn", 422, features={"when": DATE}, label="misspelt")
    await api.call("predict", features={"a": 1}, id=1)
    await api.call("predict", 409, features={"when": DATE}, id=1)
    assert (await api.learn(at(MILLISECONDS)))["learned"] == 1


async def test_a_value_that_two_replicas_read_otherwise_is_learned_as_unknown(sqlite):
    async with running(sqlite) as one, running(sqlite, poll_seconds=3600) as behind:
        await one.learn(at(DATE))
        assert (await behind.learn(at(MILLISECONDS)))["learned"] == 1
        assert await behind.export() == library_model(at(DATE, None)).to_bytes()
        await behind.learn(at(MILLISECONDS), status=422)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"params": {"combination": "best", "window": 16_384}}, "features"),
        ({}, "when"),
        ({"profiles": {"time": "f0", "entities": ["f1"]}}, "f0"),
    ],
)
async def test_a_follower_that_cannot_take_a_write_is_passed_over(sqlite, options, field):
    limit = YAILSClassifier().memory_needed(4096, 2)
    async with running(sqlite, max_model_bytes=limit) as api:
        await api.put("/models/leader", json={"params": {"nominal_attributes": ["when"]}})
        (await api.put("/models/f", json={"follows": "leader", **options})).raise_for_status()
        assert "passed_over" not in await api.learn(at(DATE), model="leader")
        wide = {f"f{n}": "text" for n in range(4000 if field == "features" else 2)}
        x = wide | {"when": MILLISECONDS if field == "when" else DATE}
        receipt = await api.call("learn", model="leader", features=x, label="y")
        answer = await api.call("predict", model="leader", features=x, id=1)
        assert field in receipt["passed_over"]["f"] and field in answer["passed_over"]["f"]
        await api.call("label", model="leader", id=1, label="y")
        await api.learn(at(DATE), model="leader")
        leader, follower = await api.info("leader"), await api.info("f")
        assert (leader["n_learned"], follower["n_learned"], follower["n_passed_over"]) == (4, 2, 2)


async def test_no_label_may_clash_with_the_default_label(api):
    await api.configure(default_label="0")
    await api.call("predict", features={}, id=1)
    assert '"0"' in (await api.call("learn", 422, features={}, label=0))["detail"]
    await api.call("label", 422, id=1, label=0)
    await api.call("rules", 422, text="IF a > 1 THEN 0")
    file = library_model([{"features": {}, "label": 0}]).to_bytes()
    assert (await api.put("/models/default/snapshot", content=file)).status_code == 422
    await api.call("learn", features={}, label=1)
    await api.configure(status=422, default_label="1")
    await api.call("rules", 201, text="IF a > 1 THEN 2")
    await api.configure(status=422, default_label="2")
    await api.configure(label_wait_seconds=0.001)

    async def is_defaulted():
        return (await api.read("decisions/1"))["true_label"] == "0"

    await until(is_defaulted)


async def test_the_default_label_keeps_its_place_among_the_classes(sqlite):
    async with running(sqlite, max_classes=2) as api:
        await api.configure(default_label="ok")
        for label, status in (("a", 200), ("b", 422), ("ok", 200)):
            await api.call("learn", status, features={}, label=label)


async def test_nothing_good_is_replaced_by_what_cannot_load(sqlite, monkeypatch):
    events, dump = make_events(60), YAILSClassifier._dump
    settings = {"kept_checkpoints": 1, "snapshot_every": 10}
    async with running(sqlite, **settings) as api:
        await api.learn(events[:20])
        good, file = await api.call("checkpoints", 201), await api.export()
        with monkeypatch.context() as patch:
            patch.setattr(YAILSClassifier, "_dump", lambda model: (dump(model)[0], {}))
            await api.learn(events[20:40])
            refusals = [
                await api.post("/models/default/checkpoints"),
                await api.get("/models/default/snapshot"),
                await api.put("/models/default/snapshot", content=file),
                await api.post(f"/models/default/checkpoints/{good['id']}/restore"),
            ]
            assert all("would not load" in each.json()["detail"] for each in refusals)
            await api.service._maintenance._add_checkpoint("default")
            assert (await api.read("checkpoints"))["checkpoints"] == [good]
            await api.learn(events[40:])
            await api.service.registry.close()
            api.service.registry.loaded.clear()
    async with running(sqlite, **settings) as api:
        assert await api.export() == library_model(events).to_bytes()
        await api.call(f"checkpoints/{good['id']}/restore")
        assert await api.export() == file
