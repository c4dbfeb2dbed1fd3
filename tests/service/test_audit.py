"""The foreground's history, and checkpoints."""

from collections import Counter
from datetime import UTC, datetime

import pytest
from pydantic import TypeAdapter

from tests.service.inside import running, sql, until
from tests.service.streams import ask, library_model, make_events
from yails_service.schemas.audit import HistoryPage

pytestmark = pytest.mark.anyio


def wordings(rules):
    return {(rule["id"], rule["text"]) for rule in rules}


async def foreground(api, **params):
    response = await api.get("/models/default/rules", params=params)
    return wordings(response.raise_for_status().json()["foreground"])


async def checkpoints(api):
    return (await api.get("/models/default/checkpoints")).json()["checkpoints"]


async def test_the_history_survives_a_crash_and_agrees_on_replicas(url):
    moments = []
    async with running(url, crash=True) as one, running(url, crash=True) as two:
        for step in range(6):
            api = (one, two)[step % 2]
            events = make_events(300, seed=step)
            if step >= 3:
                events = [{**event, "label": event["features"]["sky"]} for event in events]
            seq = (await api.learn(events))["seq"]
            moments.append((datetime.now(UTC).isoformat(), await foreground(api)))
            if step in (1, 2):
                await api.snapshot()
        changes = await one.history(min_seq=seq)
        assert changes == await two.history(min_seq=seq)
    assert moments[2][1] != moments[5][1]
    async with running(url) as api:
        assert await api.history(limit=7) == changes
        for at, rules in moments:
            assert await foreground(api, at=at) == rules
        assert (await api.get("/models/default/rules?at=2001-01-01T00:00:00Z")).status_code == 404
        promotions = [change for change in changes if change["kind"] == "promotion"]
        assert await api.history(kind="promotion", limit=3) == promotions != []
        page = (await api.get("/models/default/history")).content
        TypeAdapter(HistoryPage).validate_json(page, extra="forbid")
        metrics = (await api.info())["metrics"]
    kinds = Counter(change["kind"] for change in changes)
    assert changes[-1]["kind"] == "create"
    assert 0 < kinds["promotion"] <= metrics["n_promotions"]
    assert 0 < kinds["demotion"] <= metrics["n_demotions"]
    assert kinds["addition"] == kinds["removal"] == 0
    assert kinds["promotion"] - kinds["demotion"] == len(moments[-1][1])


async def test_the_history_is_bounded(sqlite):
    async with running(sqlite, history_bytes=1) as api:
        for step in range(4):
            await api.configure(label_wait_seconds=step + 1)
            await api.snapshot()
        assert [change["detail"] for change in await api.history()] == [{"label_wait_seconds": 4}]


async def test_a_restore_and_an_import_can_be_undone(url):
    events = make_events(500)
    async with running(url, crash=True) as one, running(url, poll_seconds=3600) as two:
        await one.learn(events[:200])
        early = await two.call("checkpoints", 201)  # with writes that this replica has not seen
        await one.learn(events[200:])
        metrics, rules = (await one.info())["metrics"], await foreground(one)
        before = datetime.now(UTC).isoformat()

        info = await one.call(f"checkpoints/{early['id']}/restore")
        assert (early["seq"], info["seq"], info["replaced_at"]) == (200, 501, 501)
        assert await two.export(min_seq=501) == library_model(events[:200]).to_bytes()
        assert await foreground(two, at=before) == rules

        undo = (await checkpoints(two))[0]
        assert (undo["reason"], undo["seq"]) == ("restore", 500)
        assert (await two.call(f"checkpoints/{undo['id']}/restore"))["metrics"] == metrics
        await two.learn(events[:10])
        await one.put("/models/default/snapshot", content=library_model([]).to_bytes())
    async with running(url) as api:
        undo = (await checkpoints(api))[0]
        assert undo["reason"] == "import"
        await api.call(f"checkpoints/{undo['id']}/restore")
        assert await api.export() == library_model(events + events[:10]).to_bytes()
        kinds = [c["kind"] for c in await api.history() if not c["rule"] and c["kind"] != "recall"]
        assert kinds == ["restore", "import", "restore", "restore", "create"]
        await api.call("checkpoints/99/restore", 404)


async def test_checkpoints_come_daily_and_push_out_only_their_own_kind(url):
    async with running(url, kept_checkpoints=2, checkpoint_seconds=0.001) as api:
        asked = [await api.call("checkpoints", 201) for _ in range(3)]
        await api.learn(make_events(5))

        async def has_daily():
            return (await checkpoints(api))[0]["reason"] == "daily"

        await until(has_daily)
        daily, *others = await checkpoints(api)
        assert (daily["seq"], others) == (5, [asked[2], asked[1]])


async def test_a_damaged_checkpoint_is_refused(api, sqlite):
    await api.call("checkpoints", 201)
    await api.learn(make_events(5))
    sql(sqlite, "UPDATE yails_checkpoints SET log = :log", log=b"[ ]")
    assert "damaged" in (await api.call("checkpoints/1/restore", 409))["detail"]
    assert (await api.info())["n_learned"] == 5


async def test_a_read_only_key_sees_no_rare_value_in_a_past_rule(sqlite):
    events = make_events(400, ids="e")
    for n, event in enumerate(events):
        event["features"] = {"email": f"u{n}@example.com", "sky": event["features"]["sky"]}
    async with running(sqlite, api_key="write-0123456789", read_key="read-0123456789") as api:
        api.headers["Authorization"] = "Bearer write-0123456789"
        await api.put("/models/m", json={"params": {"combination": "best"}})
        await api.learn(events[:4], model="m")  # too few to tell that these are ids
        await ask(api, events[:4], "m")
        await api.learn(events[4:], model="m")
        await api.call("rules", 201, "m", text="IF email = named@example.org THEN up")
        seq = next(c["seq"] for c in reversed(await api.history("m")) if "@" in str(c["rule"]))
        paths = ["history?limit=1000", f"rules?at_seq={seq}", "decisions"]
        for path in paths:
            assert "@example.com" in (await api.get(f"/models/m/{path}")).text
        api.headers["Authorization"] = "Bearer read-0123456789"
        texts = [(await api.get(f"/models/m/{path}")).text for path in paths]
    assert all("@example.com" not in text and "email = _hidden_" in text for text in texts)
    assert "named@example.org" in texts[0] and "sky = rain" in texts[0]
