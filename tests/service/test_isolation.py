"""One model, request or replica does no harm to the others."""

import asyncio
import threading
from contextlib import contextmanager
from zlib import crc32

import pytest
import sqlalchemy as sa

from tests.service.inside import engine_for, running, sql, until
from tests.service.streams import library_model, make_events
from yails_service.core.state import State
from yails_service.store.records import encode
from yails_stream import YAILSClassifier

pytestmark = pytest.mark.anyio


def wide(start, stop):
    return {f"f{i}": 0.5 for i in range(start, stop)}


@contextmanager
def row_locked(url, name):
    """What a replica holds when it freezes inside a commit."""
    with engine_for(url) as engine, engine.begin() as connection:
        lock = sa.text("SELECT key FROM yails_models WHERE name = :name FOR UPDATE")
        connection.execute(lock, {"name": name})
        yield


async def test_a_write_that_would_take_too_much_memory_is_not_logged(sqlite):
    limit = YAILSClassifier(window=8192).memory_needed(150, 10)
    async with running(sqlite, max_model_bytes=limit) as api:
        await api.put("/models/m", json={"params": {"window": 8192}})
        problem = await api.call("learn", 422, "m", features=wide(0, 4096), label="a")
        assert problem["field"] == "features" and "4096 features" in problem["detail"]
        await api.call("predict", 422, "m", features=wide(0, 4096), id=1)
        # Writes that each fit are counted together, while they still wait to be learned.
        events = [{"features": wide(i, i + 140), "label": "a"} for i in range(0, 2800, 140)]
        posts = [api.post("/models/m/learn", json=event) for event in events]
        n_learned = sum(reply.is_success for reply in await asyncio.gather(*posts))
        assert 0 < n_learned < len(events)
        await api.call("learn", model="m", **events[0])
        assert (await api.info("m"))["seq"] == n_learned + 1


async def test_such_an_event_in_an_old_log_shuts_out_only_its_model(sqlite):
    async with running(sqlite, crash=True) as api:
        await api.put("/models/m", json={"params": {"window": 65536}})
        await api.call("learn", model="m", features={}, label="a")
    body = encode([{"features": wide(0, 4096), "label": "a"}])
    sql(sqlite, "UPDATE yails_log SET body = :body, checksum = :sum", body=body, sum=crc32(body))
    async with running(sqlite, max_model_bytes=30 * 2**20) as api:
        assert "4096 features" in (await api.call("predict", 503, "m", features={}))["detail"]
        await api.call("predict", features={})
        assert (await api.delete("/models/m")).status_code == 204


async def test_sparse_rows_are_not_priced_by_their_endless_names(api):
    await api.put("/models/m", json={"params": {"window": 8192}})
    events = [{"features": wide(i, i + 10), "label": i % 3} for i in range(0, 10_000, 10)]
    assert (await api.learn(events, model="m"))["learned"] == 1000


async def test_a_serial_number_on_a_date_feature_is_refused_and_not_lost(api):
    date, serial = ({"features": {"day": day}, "label": "a"} for day in ("2024-02-25", 45347))
    assert (await api.learn([date, serial], status=422))["position"] == 1
    await api.learn([date])
    assert (await api.call("learn", 422, **serial))["field"] == "day"


async def test_a_full_queue_refuses_only_its_own_model(sqlite):
    async with running(sqlite, max_queued_events=100) as api:
        await api.put("/models/flooded")
        flood = {"events": [{"features": wide(0, 100), "label": "a"}] * 10}  # as wide as 62
        posts = [api.post("/models/flooded/learn-batch", json=flood) for _ in range(20)]
        posts += [api.post("/models/default/learn", json=event) for event in make_events(20)]
        statuses = [reply.status_code for reply in await asyncio.gather(*posts)]
        assert set(statuses[:20]) == {200, 429} and set(statuses[20:]) == {200}


async def test_a_model_that_cannot_load_stops_no_other(sqlite, monkeypatch):
    async with running(sqlite, crash=True) as api:
        await api.put("/models/other")
        await api.learn(make_events(3))

    def out_of_memory(*_):
        raise MemoryError

    with monkeypatch.context() as patch:
        patch.setattr(State, "apply", out_of_memory)
        async with running(sqlite) as api:
            assert "MemoryError" in (await api.call("predict", 503, features={}))["detail"]
            await api.call("predict", model="other", features={})
            await api.put("/models/default/snapshot", content=library_model([]).to_bytes())
            await api.call("predict", features={})


async def test_loaded_models_stay_within_the_budget_and_lose_nothing(sqlite):
    async with running(sqlite) as api:
        await api.learn(make_events(20))
        size = api.service.registry.n_bytes
    async with running(sqlite, max_memory_bytes=3 * size) as api:
        for i in range(7):
            await api.put(f"/models/m{i}")
        for _ in range(2):
            for i in range(7):
                await api.learn(make_events(10), model=f"m{i}")
                assert len(api.service.registry.loaded) <= 5
        assert await api.export("m0") == library_model(make_events(10) * 2).to_bytes()


async def test_a_slow_distill_holds_up_no_other_and_no_stop(api, monkeypatch):
    await api.put("/models/slow")
    await api.learn(make_events(50))
    await api.learn(make_events(1), model="slow")
    distill = YAILSClassifier.distill
    began, may_end = threading.Event(), threading.Event()

    def stuck_if_slow(model):
        if model.n_learned == 1:
            began.set()
            may_end.wait()
        return distill(model)

    monkeypatch.setattr(YAILSClassifier, "distill", stuck_if_slow)
    waiting = asyncio.create_task(api.get("/models/slow/distill"))
    try:
        await asyncio.to_thread(began.wait, 60)
        assert (await api.get("/models/default/distill")).json()["rules"]
        api.service.is_stopping = True
        assert (await waiting).status_code == 503
    finally:
        may_end.set()


async def test_a_model_that_is_made_anew_does_not_get_the_old_ones_rules(api, monkeypatch):
    distill = YAILSClassifier.distill
    began, may_end = threading.Event(), threading.Event()

    def slow(model):
        began.set()
        may_end.wait(60)
        return distill(model)

    monkeypatch.setattr(YAILSClassifier, "distill", slow)
    await api.call("learn", features={}, label="old")
    old = asyncio.create_task(api.read("distill"))
    await asyncio.to_thread(began.wait, 60)
    await api.delete("/models/default")
    await api.put("/models/default")
    await api.call("learn", features={}, label="new")
    new = asyncio.create_task(api.service.distill(await api.service.registry.get("default")))
    await asyncio.sleep(0)
    may_end.set()
    assert [(await reply)["default_label"] for reply in (old, new)] == ["old", "new"]


async def test_a_frozen_replica_holds_up_only_its_own_model(postgres):
    url = postgres.new_database()
    async with running(url) as api:
        await api.put("/models/held")
        with row_locked(url, "held"):
            held = [asyncio.create_task(api.learn([e], model="held")) for e in make_events(9)]
            for event in make_events(20):
                await api.call("learn", **event)
            assert not any(write.done() for write in held)
            assert api.service.database.is_up
        assert sum(receipt["learned"] for receipt in await asyncio.gather(*held)) == 9


async def test_read_only_sessions_are_replaced(postgres, caplog):
    url = postgres.new_database()
    server, name = url.rsplit("/", 1)

    def set_read_only(value):
        sql(
            f"{server}/postgres", f"ALTER DATABASE {name} SET default_transaction_read_only={value}"
        )

    async with running(url) as api:

        async def write():
            return await api.post("/models/default/learn", json={"features": {}, "label": "a"})

        async def is_refused_as_read_only():
            return (await write()).status_code == 503 and "read-only transaction" in caplog.text

        async def is_accepted():
            return (await write()).is_success

        set_read_only("on")
        end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = :name"
        sql(f"{server}/postgres", end, name=name)
        await until(is_refused_as_read_only)
        set_read_only("off")
        await until(is_accepted)
