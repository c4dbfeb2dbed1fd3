"""The log, on both databases."""

import asyncio
from zlib import crc32

import pytest

from tests.service.inside import running, sql, until
from tests.service.streams import library_model, make_events
from yails_service.errors import ServiceError
from yails_service.store.database import Database
from yails_service.store.records import encode

pytestmark = pytest.mark.anyio

NO_POLLING = {"poll_seconds": 3600}


def damage(url, table, where):
    sql(url, f"UPDATE {table} SET body = :body WHERE {where}", body=b"damaged")


async def test_model_metrics_ids_and_queries_survive_a_crash(url):
    events = make_events(700, ids="e")
    events[650]["weight"] = 2.5
    async with running(url, crash=True) as api:
        await api.learn(events[:500])
        await api.snapshot()
        await api.learn(events[500:])
        await api.call("predict", features={"a": 0.5}, id="q\0")
        before = await api.info()
    async with running(url) as api:
        assert await api.info() == before
        assert await api.export() == library_model(events).to_bytes()
        assert await api.learn(events) == {"seq": 700, "learned": 0, "duplicates": 700}
        assert (await api.call("label", id="q\0", label="up"))["learned"] == 1


async def test_a_replay_sees_the_values_that_were_sent(url):
    values = ["1e999", "-1e999", "NaN", "null", "-0.0", "1e308", "5e-324", "9007199254740993"]
    values += ["1" + "0" * 30, "true", '"\\u0000\\ud83d\\ude00"', "0.30000000000000004"]
    async with running(url, crash=True) as api:
        for i, value in enumerate(values * 3):
            body = f'{{"features": {{"a": {value}}}, "label": {i % 2}, "id": {i}}}'
            headers = {"Content-Type": "application/json"}
            (
                await api.post("/models/default/learn", content=body, headers=headers)
            ).raise_for_status()
        before = await api.export(), await api.info()
    async with running(url) as api:
        assert (await api.export(), await api.info()) == before


async def test_concurrent_writes_share_commits_and_fail_alone(url):
    events = make_events(100, ids="e")
    async with running(url) as api:
        await api.call("learn", features={}, label=1)
        writes = [api.call("learn", **event) for event in events * 2]
        writes.insert(50, api.call("learn", 422, features={}, label=True))
        receipts = await asyncio.gather(*writes)
        assert sum(receipt.get("learned", 0) for receipt in receipts) == 100
        assert (await api.info())["n_learned"] == 101
        assert api.service.committer.n_commits < 50


async def test_snapshots_trim_the_log_and_old_ids_are_forgotten(url):
    events = make_events(2000, ids="e")
    async with running(url, snapshot_every=200, kept_ids=300) as api:
        await api.learn(make_events(1), id="batch")
        for start in range(0, 2000, 100):
            await api.learn(events[start : start + 100])
        await api.snapshot()
        assert (await api.learn(events[-300:]))["learned"] == 0
        assert (await api.learn(make_events(1), id="batch"))["learned"] == 0
        (older,), (newer,) = sql(url, "SELECT seq FROM yails_snapshots ORDER BY seq")
        assert 1000 < older < newer == 2001
        assert sql(url, "SELECT min(seq) FROM yails_log") == [(older + 100,)]
        assert sql(url, "SELECT count(*) FROM yails_receipts")[0][0] <= 361


async def test_a_damaged_latest_snapshot_loses_nothing_and_is_replaced(url):
    events = make_events(900)
    async with running(url, crash=True) as api:
        for start in (0, 300):
            await api.learn(events[start : start + 300])
            await api.snapshot()
        await api.learn(events[600:])
    damage(url, "yails_snapshots", "seq = 600")
    async with running(url) as api:
        assert await api.export() == library_model(events).to_bytes()
    assert sql(url, "SELECT seq FROM yails_snapshots ORDER BY seq") == [(300,), (900,)]


async def test_an_import_has_a_spare_snapshot(url):
    file = library_model(make_events(300)).to_bytes()
    async with running(url) as api:
        await api.put("/models/default/snapshot", content=file)
    damage(url, "yails_snapshots", "generation = (SELECT generation FROM yails_models)")
    async with running(url) as api:
        assert await api.export() == file


@pytest.mark.parametrize(
    "harm",
    [
        lambda url: damage(url, "yails_log", "seq = 10"),
        lambda url: damage(url, "yails_snapshots", "model = 1"),
        lambda url: sql(url, "DELETE FROM yails_log WHERE seq = 10"),
    ],
    ids=["log", "both snapshots", "missing log"],
)
async def test_a_model_beyond_repair_says_so_and_can_be_restored(url, harm):
    async with running(url, crash=True) as api:
        await api.put("/models/other")
        await api.learn(make_events(10))
        await api.learn(make_events(10))
        file = await api.export()
    harm(url)
    async with running(url) as api:
        assert "cannot be loaded" in (await api.call("predict", 503, features={}))["detail"]
        await api.call("predict", model="other", features={})
        await api.put("/models/default/snapshot", content=file)
        assert await api.export() == file


async def test_two_processes_agree_on_order_ids_and_classes(url):
    events = make_events(20, ids="e")
    async with running(url, **NO_POLLING) as one, running(url, **NO_POLLING) as two:
        for i, event in enumerate(events):
            assert (await (one, two)[i % 2].call("learn", **event))["seq"] == i + 1
        assert (await one.call("predict", features={}))["seq"] == 19
        assert (await one.call("predict", features={}, min_seq=20))["seq"] == 20
        assert await one.export() == await two.export() == library_model(events).to_bytes()
        assert (await one.call("learn", **events[-1]))["duplicates"] == 1
        await one.call("learn", features={}, label=1)
        await two.call("learn", 422, features={}, label=True)
        await one.call("predict", features={"a": 1}, id="q")
        assert (await two.call("label", id="q", label="up"))["seq"] == 22


async def test_a_replica_behind_the_trim_reloads(url):
    async with running(url, **NO_POLLING) as one, running(url, **NO_POLLING) as two:
        for seed in range(3):
            await one.learn(make_events(100, seed=seed))
            await one.snapshot()
        assert await two.info(min_seq=300) == await one.info()


async def test_a_replica_that_learned_differently_adopts_the_next_snapshot(url):
    async with running(url, **NO_POLLING) as one, running(url, **NO_POLLING) as two:
        await one.learn(make_events(100))
        (await two.service.registry.get("default", 100)).state.model.learn_one({"a": 0.1}, "astray")
        await one.snapshot()
        await two.snapshot()  # too late: it must not replace the first
        assert await two.export() == library_model(make_events(100)).to_bytes()


async def test_a_record_that_a_later_release_refuses_does_not_shut_out_the_rest(sqlite):
    events = make_events(3)
    async with running(sqlite, crash=True) as api:
        await api.learn(events)
    body = encode([events[0], {**events[1], "weight": -1}, events[2]])
    sql(sqlite, "UPDATE yails_log SET body = :body, checksum = :sum", body=body, sum=crc32(body))
    async with running(sqlite) as api:
        info = await api.info()
        assert (info["seq"], info["n_learned"]) == (3, 2)


async def test_replicas_follow_writes_imports_and_deletions_unasked(url):
    file = library_model(make_events(50)).to_bytes()
    async with running(url) as one, running(url, poll_seconds=0.02) as two:

        async def agree():
            replies = [await api.get("/models/default") for api in (one, two)]
            return replies[0].json() == replies[1].json()

        await one.learn(make_events(10))
        await until(agree)
        await one.put("/models/default/snapshot", content=file)
        await until(agree)
        await one.delete("/models/default")
        await until(agree)


async def test_a_write_reaches_a_model_that_was_made_anew_elsewhere(url):
    async with running(url) as one, running(url, **NO_POLLING) as two:
        await two.learn(make_events(10, ids="e"))
        await one.delete("/models/default")
        await two.call("learn", 404, features={}, label="a")
        await one.put("/models/default", json={"params": {"window": 64}})
        assert (await two.learn(make_events(3, ids="e")))["learned"] == 3
        assert await two.export() == library_model(make_events(3), window=64).to_bytes()


async def test_idle_models_are_unloaded_and_come_back(sqlite):
    async with running(sqlite, idle_seconds=0.05) as api:
        await api.learn(make_events(50))
        before = await api.info()

        async def unloaded():
            return not api.service.registry.loaded

        await until(unloaded)
        assert await api.info() == before


def test_a_later_format_is_refused(url):
    Database(url).close()
    sql(url, "UPDATE yails_meta SET format = format + 1")
    with pytest.raises(ServiceError, match="upgrade"):
        Database(url)


async def test_commits_are_synced_whatever_the_defaults(url):
    question, answer = "PRAGMA synchronous", 2
    if not url.startswith("sqlite"):
        url += "?options=-csynchronous_commit%3Doff"
        question, answer = "SHOW synchronous_commit", "on"
        assert sql(url, question) == [("off",)]
    async with running(url) as api:
        found = await api.service.database.write(lambda c: c.exec_driver_sql(question).scalar())
        assert found == answer


@pytest.mark.parametrize(
    "address", ["yails.db", "mysql://me:secret@localhost/x", "sqlite://", "sqlite:///{}/no/a.db"]
)
def test_an_unusable_database_is_explained(address, tmp_path):
    with pytest.raises(ServiceError, match="database") as caught:
        Database(address.format(tmp_path))
    assert "secret" not in str(caught.value)


async def test_a_replay_that_is_cancelled_halfway_is_not_stored(sqlite):
    events = make_events(3000)
    async with (
        running(sqlite, crash=True, **NO_POLLING) as one,
        running(sqlite, **NO_POLLING) as two,
    ):
        await one.learn(events)
        live = await two.service.registry.get("default")
        query = asyncio.create_task(two.call("predict", features={}, min_seq=3000))
        while not live.state.seq:
            await asyncio.sleep(0)
        query.cancel()  # as a server does when its time to shut down is up
        assert live.state.seq < 3000
    async with running(sqlite) as api:
        assert await api.export() == library_model(events).to_bytes()
