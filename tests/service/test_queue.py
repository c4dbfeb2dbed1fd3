"""The review queue lists decisions by status and label, likeliest first."""

import pytest

from tests.service.inside import running, until
from tests.service.live import KEY
from tests.service.streams import ask, labels_of, make_events
from yails_service.client import RemoteClassifier
from yails_service.store import decisions

pytestmark = pytest.mark.anyio


async def listed(api, **params):
    """All pages."""
    found = []
    while params.get("before", "") is not None:
        page = await api.read("decisions", **params)
        found, params["before"] = found + page["decisions"], page["next"]
    return found


def chance(answer):
    return next(p["probability"] for p in answer["probabilities"] if p["label"] == answer["label"])


async def test_pages_follow_each_filter_in_order(url):
    events = make_events(150, seed=1, ids="q")
    async with running(url) as one, running(url) as two:
        await one.put("/models/other", json={})
        await ask(one, events[:5], "other")
        await one.learn(make_events(400))
        await one.call("rules", 201, text="IF a > 0.9 THEN hold")  # its answers tie
        answers = dict(zip((e["id"] for e in events), await ask(one, events), strict=True))
        await one.call("label-batch", labels=labels_of(events[:50]))
        ordered = sorted(answers, key=lambda id: -chance(answers[id]))
        statuses = {e["id"]: "labelled" if at < 50 else "waiting" for at, e in enumerate(events)}

        for filters in (
            {},
            {"label": "hold"},
            {"status": "labelled"},
            {"status": "waiting", "label": "up"},
        ):
            expected = [
                id
                for id in ordered
                if filters.items()
                <= {"label": answers[id]["label"], "status": statuses[id]}.items()
            ]
            found = await listed(two, limit=7, **filters)
            assert len(expected) > 7 and [each["id"] for each in found] == expected
        assert found[0] == await two.read(f"decisions/{expected[0]}")

        await one.configure(default_label="down", label_wait_seconds=0.001)

        async def all_defaulted():
            return len(await listed(two, status="defaulted")) == 100

        await until(all_defaulted)
        assert await listed(two, status="waiting") == []


async def test_a_read_only_key_sees_no_values_and_a_forgotten_one_is_gone(sqlite):
    async with running(sqlite, api_key="write", read_key="read") as api:
        api.headers["authorization"] = "Bearer write"
        await api.learn([{"features": {"a": 1}, "label": True}])
        await api.call("predict", features={"email": "ann@x.org"}, id=1, reasons=2)
        (full,) = await listed(api, label="true")
        assert (full["features"], full["reasons"]) == ({"email": "ann@x.org"}, [])
        api.headers["authorization"] = "Bearer read"
        assert await listed(api) == [full | {"features": None, "reasons": None}]
        api.headers["authorization"] = "Bearer write"
        await api.call("forget", feature="email", value="ann@x.org")
        assert await listed(api) == []


async def test_a_page_of_large_decisions_ends_early(api, monkeypatch):
    monkeypatch.setattr(decisions, "BYTES_PER_PAGE", 1)
    await ask(api, make_events(3, ids="q"))
    assert len((await api.read("decisions"))["decisions"]) == 1
    assert [each["id"] for each in await listed(api)] == ["q0", "q1", "q2"]


async def test_a_mistaken_filter_is_named(api):
    await api.configure(classes=["ok", "fraud"])
    assert await listed(api, label="fraud") == []
    assert "ok, fraud" in (await api.read("decisions", 404, label="fruad"))["detail"]
    for name in ("status", "before", "limit"):
        assert (await api.read("decisions", 422, **{name: "x"}))["field"] == name


def test_the_client_reviews(server, name):
    model = RemoteClassifier(server.url, name, KEY)
    model.learn_one({"a": 1}, True)
    for id in range(4):
        assert model.ask({"a": id}, id)["label"] is True
    model.label(1, True)
    assert [each["id"] for each in model.decisions("waiting", True, page_size=2)] == ["0", "2", "3"]
