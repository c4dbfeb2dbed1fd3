"""Declared classes, changing a live model, and followers."""

import pytest

from tests.service.inside import running
from tests.service.streams import ask, labels_of, library_model, make_events

pytestmark = pytest.mark.anyio

NO_POLLING = {"poll_seconds": 3600}


async def test_a_misspelt_label_is_refused_on_every_replica(url):
    async with running(url) as one, running(url, **NO_POLLING) as two:
        await two.call("learn", features={}, label="fruad")
        info = await one.configure(classes=["ok", "fraud"])
        assert (info["classes"], info["declared_classes"]) == (
            ["ok", "fraud", "fruad"],
            ["ok", "fraud"],
        )
        problem = await two.call("learn", 422, features={}, label="fruad")
        assert '"fruad"' in problem["detail"] and '"fraud"' in problem["detail"]
        await two.call("learn", features={}, label="fraud")
        await one.configure(classes=None)
        await two.call("learn", features={}, label="other")


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"classes": []}, "classes"),
        ({"classes": ["a", "a"]}, "classes"),
        ({"classes": [1, True]}, "classes"),
        ({"classes": [1, "1"]}, "classes"),
        ({"classes": ["a"], "default_label": "b"}, "default_label"),
        ({"classes": ["a"], "params": {"costs": {"b": 5}}}, "params"),
        ({"label_wait_seconds": 0}, "label_wait_seconds"),
        ({"follows": "absent"}, "follows"),
        ({"follows": "m"}, "follows"),
        ({"folows": "default"}, "folows"),
    ],
    ids=str,
)
async def test_bad_options_are_named_and_change_nothing(api, options, field):
    response = await api.put("/models/m", json=options)
    assert (response.status_code, response.json()["field"]) == (422, field)
    assert (await api.put("/models/m")).status_code == 201
    before = await api.info("m")
    assert (await api.configure("m", 422, **options))["field"] == field
    assert await api.info("m") == before


async def test_putting_a_model_again_changes_nothing(api):
    options = {"classes": ["a", "b"], "default_label": "a", "label_wait_seconds": 60}
    assert (await api.put("/models/m", json=options)).status_code == 201
    assert (await api.put("/models/m", json=options)).status_code == 200
    response = await api.put("/models/m", json=options | {"default_label": "b"})
    assert (response.status_code, response.json()["field"]) == (409, "default_label")


async def test_a_follower_learns_the_same_and_is_scored_on_its_first_answers(url):
    past, events = make_events(300, ids="e"), make_events(200, seed=1, ids="q")
    async with running(url, crash=True) as one, running(url, crash=True, **NO_POLLING) as two:
        await two.info()  # this replica knows the leader from before it had a follower
        await one.put("/models/new", json={"params": {"max_conditions": 1}, "follows": "default"})
        await two.learn(past)
        await one.learn(past)  # duplicates, for both
        before = (await two.info("new"))["metrics"]["lifetime"]["accuracy"] * 300
        await ask(two, events)
        await one.call("label-batch", labels=labels_of(events))
    async with running(url) as api:
        expected = library_model(past, max_conditions=1)
        answers = [expected.predict_one(event["features"]) for event in events]
        n_right = sum(a == event["label"] for a, event in zip(answers, events, strict=True))
        info = await api.info("new")
        assert info["metrics"]["lifetime"]["accuracy"] == pytest.approx((before + n_right) / 500)
        assert await api.export("new") == library_model(past + events, max_conditions=1).to_bytes()
        assert (info["follows"], (await api.info())["followers"]) == ("default", ["new"])
        (given,) = (await api.get("/models/default/decisions/q0")).json()["followers"]
        assert (given["name"], given["label"]) == ("new", answers[0])


async def test_a_follower_learns_but_is_not_scored_on_queries_from_before_it_came(api):
    await api.call("predict", features={"a": 1}, id=1)
    await api.put("/models/new", json={"follows": "default"})
    await api.call("label", id=1, label="x")
    info = await api.info("new")
    assert (info["n_learned"], info["metrics"]["lifetime"]["n"]) == (1, 0)


async def test_a_follower_skips_a_label_that_it_cannot_take(api):
    await api.put("/models/new", json={"follows": "default", "classes": ["up"]})
    events = make_events(40)
    assert (await api.learn(events))["learned"] == 40
    assert (await api.info("new"))["n_learned"] == sum(e["label"] == "up" for e in events)


async def test_following_ends_with_either_model_and_makes_no_chain(url):
    async with running(url) as api:
        for name in "abc":
            await api.put(f"/models/{name}", json={"follows": "default"})
        await api.configure("a", 422, follows="b")
        await api.configure("default", 422, follows="a")
        await api.configure("a", follows=None)
        await api.delete("/models/b")
        await api.learn(make_events(5))
        assert (await api.info())["followers"] == ["c"]
        assert [(await api.info(name))["n_learned"] for name in "ac"] == [0, 5]
        await api.delete("/models/default")
        await api.put("/models/default")
        await api.learn(make_events(5))
        info = await api.info("c")
        assert (info["follows"], info["n_learned"]) == (None, 5)
