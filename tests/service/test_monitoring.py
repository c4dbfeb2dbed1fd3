"""The latest queries show trouble before any label comes."""

import json

import pytest

from tests.service.inside import running, sql, until
from tests.service.live import KEY
from tests.service.streams import library_model, make_events
from yails_service.client import RemoteClassifier
from yails_service.store import traffic

pytestmark = pytest.mark.anyio


def queries(n, **changes):
    return [{"features": event["features"] | changes} for event in make_events(n, seed=1)]


def by_label(shares):
    return {each["label"]: each["share"] for each in shares}


async def test_replicas_pool_their_queries_which_survive_a_crash(url):
    async with running(url, crash=True) as one, running(url, crash=True) as two:
        assert await one.read("traffic") == {"n": 0, "shares": [], "features": []}
        seq = (await one.learn(make_events(1000)))["seq"]
        asked = queries(400, a=2.0, g=None)
        answers = (await two.call("predict-batch", queries=asked[2:], min_seq=seq))["predictions"]
        answers += [
            await one.call("predict", **asked[0]),
            await one.call("predict", **asked[1], id=1),
        ]

        async def all_stored():
            return (await one.read("traffic"))["n"] == 400

        await until(all_stored)
        found = await one.read("traffic")
        assert await two.read("traffic") == found
    async with running(url) as api:
        assert await api.read("traffic") == found
        gauges = (await api.get("/metrics")).text

    for column, share in enumerate(found["shares"]):
        assert share["share"] == sum(a["label"] == share["label"] for a in answers) / 400
        total = sum(a["probabilities"][column]["probability"] for a in answers)
        assert share["mean_probability"] == pytest.approx(total / 400)
    drifted = {f["name"]: f["unknown_share"] for f in found["features"] if f["drift"] > 0.25}
    assert drifted == {"a": 0, "g": 1}
    assert 'yails_traffic_unknown_share{feature="g",model="default"} 1.0' in gauges
    assert 'yails_traffic_drift{feature="a",model="default"}' in gauges
    assert (
        f'yails_traffic_share{{class="up",model="default"}} {by_label(found["shares"])["up"]}'
        in gauges
    )


async def test_a_what_if_counts_a_rule_that_came_after_the_queries(api):
    await api.learn(make_events(500))
    await api.call("predict-batch", queries=queries(200))
    await api.call("rules", 201, text="IF g > 0.5 THEN down")
    model = library_model(make_events(500), costs={"up": 9})
    model.add_rule("IF g > 0.5 THEN down")
    found = await api.read("traffic", costs=json.dumps({"up": 9}))
    n_up = sum(model.predict_one(query["features"]) == "up" for query in queries(200))
    assert by_label(found["what_if"])["up"] == n_up / 200
    assert (await api.info())["params"]["costs"] is None
    for costs, code, cause in [
        ("up", 422, "JSON"),
        ('{"up": 0}', 422, "above 0"),
        ('{"Up": 2}', 404, "'Up'"),
    ]:
        assert cause in (await api.read("traffic", code, costs=costs))["detail"]


@pytest.mark.parametrize(("limit", "size"), [("N_QUERIES", 20), ("N_BYTES", 2000)])
async def test_the_stored_queries_are_bounded(api, sqlite, monkeypatch, limit, size):
    monkeypatch.setattr(traffic, limit, size)
    for _ in range(8):
        await api.call("predict-batch", queries=queries(10))
        n = (await api.read("traffic"))["n"]
    assert (n, sql(sqlite, "SELECT count(*) FROM yails_traffic")) == (20, [(2,)])
    await api.delete("/models/default")
    assert sql(sqlite, "SELECT * FROM yails_traffic") == []


async def test_forgotten_and_banned_values_are_not_kept(sqlite, tmp_path):
    async with running(sqlite) as one, running(sqlite) as two:
        await one.put("/models/default/banned-features/name")
        for api in (one, two):
            await api.call("predict", features={"email": "ann@x.org"})
        await one.call("predict", features={"email": "bob@x.org", "name": "Robert"})
        await one.call("forget", feature="email", value="ann@x.org")
        assert (await two.read("traffic"))["n"] == 1  # it stores its own only now
        stored = b"".join(file.read_bytes() for file in tmp_path.iterdir())
        assert b"bob@x.org" in stored and b"ann@x.org" not in stored and b"Robert" not in stored


def test_the_client_reads_the_traffic(server, name):
    model = RemoteClassifier(server.url, name, KEY)
    for label in (0, 0, 0, 1):
        model.learn_one({}, label)
    model.predict_one({})
    found = model.traffic(costs={1: 100})
    assert (by_label(found["shares"]), by_label(found["what_if"])) == ({0: 1, 1: 0}, {0: 0, 1: 1})
