"""A release answers as its rule set does, whatever the live model goes on to learn."""

import json

import pandas as pd
import pytest

from tests.service.inside import running
from tests.service.streams import library_model, make_events
from yails_service.client import RemoteClassifier
from yails_service.core import releases
from yails_service.errors import UnavailableError
from yails_stream import Rule, RuleSet, parse_rule

pytestmark = pytest.mark.anyio

EVENTS = make_events(900)
QUERIES = [{"features": event["features"], "id": id} for id, event in enumerate(EVENTS[600:])]
LABELS = [{"id": id, "label": event["label"]} for id, event in enumerate(EVENTS[600:])]


def written(text="IF email in {ann@x.org, bob@x.org} THEN up"):
    rule = Rule(1, *parse_rule(text), 0.9, 0.9, 10, 1.0, points=3.0)
    return RuleSet.scorecard([rule], ["down", rule.label], {"down": 1.0, rule.label: 0.0})


def odds(answer):
    return {each["label"]: each["probability"] for each in answer["probabilities"]}


async def test_a_served_release_is_scored_beside_the_live_model_on_every_replica(url):
    model = library_model(EVENTS[:600])
    rules, later = model.freeze(max_rules=5), EVENTS[600:]
    async with running(url, crash=True) as one, running(url, crash=True) as two:
        await one.learn(EVENTS[:600])
        made = await one.call("releases", 201, max_rules=5, note="March", author="Ada")
        assert (made["id"], made["note"], made["author"]) == (1, "March", "Ada")
        seq = (await one.configure(serve=1))["seq"]
        reply = await two.call("predict-batch", queries=QUERIES, reasons=2, min_seq=seq)
        for query, answer in zip(QUERIES, reply["predictions"], strict=True):
            expected = rules.explain_one(query["features"])
            assert (answer["label"], odds(answer)) == (expected.label, expected.probabilities)
            assert answer["reasons"] == [reason._asdict() for reason in expected.reasons[:2]]
            assert answer["release"] == 1
        await one.call("label-batch", labels=LABELS[:100])
        await one.snapshot()
        seq = (await one.call("label-batch", labels=LABELS[100:]))["seq"]
        shown = await one.read("releases/1")
        assert await two.read("releases/1", min_seq=seq) == shown

    async with running(url) as api:
        assert await api.read("releases/1") == shown
        assert RuleSet.from_json(json.dumps(await api.read("export", release=1))) == rules
        assert (await api.read("decisions/0"))["release"] == 1
        assert ((info := await api.info())["serve"], info["n_learned"]) == (1, 900)
        await api.configure(serve=None)
        assert "release" not in await api.call("predict", features={})
        again = await api.call("predict", **QUERIES[0], reasons=2)
        assert again == reply["predictions"][0]

    for key, scored in (("metrics", rules), ("live_metrics", model)):
        n_right = sum(scored.predict_one(e["features"]) == e["label"] for e in later)
        assert (shown[key]["lifetime"]["n"], shown[key]["lifetime"]["accuracy"]) == (
            300,
            n_right / 300,
        )
    table = rules.validate(
        pd.DataFrame([e["features"] for e in later]), [e["label"] for e in later]
    )
    pd.testing.assert_frame_equal(
        pd.DataFrame(shown["rules"])[table.columns], table, check_dtype=False
    )


async def test_experts_and_bans_come_before_an_uploaded_release(api):
    await api.call("releases", 201, rules=written().to_json())
    await api.configure(serve=1)
    x = {"email": "ann@x.org", "a": 2}
    answer = await api.call("predict", features=x)
    assert (answer["label"], answer["unknown_features"]) == ("up", ["a"])
    rule = await api.call("rules", 201, text="IF a > 1 THEN hold")
    answer = await api.call("predict", features=x, reasons=1)
    assert (answer["label"], answer["source"], answer["reasons"][0]["feature"]) == (
        "hold",
        "expert",
        "a",
    )
    await api.delete(f"/models/default/rules/{rule['id']}")
    for change, label in ((api.put, "down"), (api.delete, "up")):
        await change("/models/default/banned-features/email")
        assert (await api.call("predict", features=x))["label"] == label


async def test_a_release_tells_how_it_differs(api):
    await api.learn(EVENTS[:600])
    assert not any((await api.call("releases", 201))["differences"].values())
    await api.call("rules", 201, text="IF a > 5 THEN up")
    await api.configure(params={"costs": {"up": 3}})
    today = (await api.read("releases/1"))["differences"]
    assert [rule["text"] for rule in today["added"]] == ["IF a > 5 THEN up"]
    assert today["costs"] == [{"label": "up", "before": 1, "after": 3}]
    await api.call("releases", 201)
    assert (await api.read("releases/2", to=1))["differences"]["removed"] == today["added"]


async def test_releases_outlast_a_restore_and_an_import(api):
    await api.learn(EVENTS[:300])
    await api.call("releases", 201)
    await api.learn(EVENTS[300:400])
    checkpoint, file = await api.call("checkpoints", 201), await api.export()
    await api.call("releases", 201)
    await api.configure(serve=2)
    await api.learn(EVENTS[400:450])

    async def n_scored():
        assert (await api.call("predict", features={}))["release"] == 2
        return [r["metrics"]["lifetime"]["n"] for r in (await api.read("releases"))["releases"]]

    assert await n_scored() == [50, 150]
    await api.call(f"checkpoints/{checkpoint['id']}/restore")
    assert await n_scored() == [0, 100]
    await api.put("/models/default/snapshot", content=file)
    assert await n_scored() == [0, 0]


async def test_an_import_that_cannot_read_the_releases_does_not_drop_them(api, monkeypatch):
    async def fail(*_):
        raise UnavailableError("the store is down")

    await api.call("releases", 201, rules=written().to_json())
    file = await api.export()
    with monkeypatch.context() as patch:
        patch.setattr(api.service.database, "read", fail)
        assert (await api.put("/models/default/snapshot", content=file)).status_code == 503
    await api.service.registry.refresh("default")
    assert len((await api.read("releases"))["releases"]) == 1


async def test_forget_reaches_releases(api, tmp_path):
    await api.call("releases", 201, rules=json.loads(written().to_json()), note="For ann@x.org")
    await api.call("rules", 201, text="IF a > 1 THEN up", note="As ann@x.org asked")
    await api.call("releases", 201)
    await api.configure(serve=1)
    await api.call("checkpoints", 201)
    await api.call("forget", feature="email", value="ann@x.org")
    assert not any(b"ann@x.org" in file.read_bytes() for file in tmp_path.iterdir())
    assert (await api.read("releases/1"))["redacted"]
    for email, label in (("ann@x.org", "down"), ("bob@x.org", "up")):
        assert (await api.call("predict", features={"email": email}))["label"] == label


async def test_releases_are_bounded_and_ids_are_not_reused(api, monkeypatch):
    monkeypatch.setattr(releases, "MAX_RELEASES", 5)
    for _ in range(5):
        await api.call("releases", 201, rules=written().to_json())
    assert "delete one" in (await api.call("releases", 422, rules=written().to_json()))["detail"]
    await api.configure(serve=1)
    listed = (await api.read("releases"))["releases"]
    assert [release["id"] for release in listed if release["scored"]] == [5, 4, 3, 1]
    for id, status in ((1, 409), (5, 204), (5, 404)):
        assert (await api.delete(f"/models/default/releases/{id}")).status_code == status
    assert (await api.call("releases", 201, rules=written().to_json()))["id"] == 6


async def test_a_bad_release_is_refused_with_its_cause_and_not_logged(api):
    seq = (await api.configure(classes=["up", "down"]))["seq"]
    good = json.loads(written().to_json())
    for draft, cause in [
        ({}, "nothing to release"),
        ({"rules": "{}"}, "'format' is missing"),
        ({"rules": good | {"rules": [good["rules"][0] | {"id": "one"}]}}, "rules.0.id"),
        ({"rules": good, "max_rules": 3}, "do not go with"),
        ({"rules": written("IF a > 1 THEN Up").to_json()}, "declared classes"),
        ({"monotone": {"amont": 1}}, "amont"),
    ]:
        assert cause in (await api.call("releases", 422, **draft))["detail"]
    assert "no release 7" in (await api.configure(status=422, serve=7))["detail"]
    assert (await api.put("/models/new", json={"serve": 1})).status_code == 422
    assert (await api.info())["seq"] == seq


def test_the_client_releases_and_serves(server, name):
    model = RemoteClassifier(server.url, name, server.http.headers["authorization"].split()[1])
    model.serve(model.release(written(), note="first"))
    assert model.predict_one({"email": "bob@x.org"}) == "up"
    assert [(each["note"], each["served"]) for each in model.releases()] == [("first", True)]
