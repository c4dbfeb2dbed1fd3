"""Real processes that are killed, stopped, starved of disk, or cut off from their database."""

import json
import resource
import sqlite3
import sys
from contextlib import closing

import pytest

from tests.service.crashes import Writers, kill_rounds, replicas_through_crashes
from tests.service.inside import running
from tests.service.live import Server
from tests.service.streams import library_model, make_events


def test_kills_lose_and_repeat_nothing(sqlite):
    assert kill_rounds(sqlite, n_rounds=2).n_acknowledged >= 200


def test_replicas_agree_after_a_kill_and_a_database_crash(postgres):
    assert replicas_through_crashes(postgres, 2, n_events_per_phase=400).n_acknowledged >= 1200


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.anyio
async def test_a_full_disk_refuses_writes_and_loses_nothing(sqlite):
    events, accepted = make_events(10_000), 0

    def limit_files(size):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def learn_more():
        batch = {"events": events[accepted : accepted + 200], "id": accepted}
        return server.http.post("/models/default/learn-batch", json=batch)

    with Server(sqlite, snapshot_every=500) as server:
        limit_files(1_500_000)
        while (response := learn_more()).status_code == 200:
            accepted += 200
            assert accepted < len(events)
        assert accepted > 0
        assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
        query = {"features": events[0]["features"]}
        assert server.http.post("/models/default/predict", json=query).json()["seq"] == accepted
        assert server.http.get("/readyz").status_code == 200

        limit_files(resource.RLIM_INFINITY)
        assert learn_more().json() == {"seq": accepted + 200, "learned": 200, "duplicates": 0}
    async with running(sqlite) as api:  # the server was killed
        assert await api.export() == library_model(events[: accepted + 200]).to_bytes()


def test_shutdown_ends_streams_finishes_replies_and_leaves_no_log_to_replay(sqlite):
    with Server(sqlite) as server:
        server.http.put("/models/long")
        server.http.post("/models/long/learn", json={"features": {}, "label": "x" * 4000})
        large = {"queries": [{"features": {}}] * 2000}  # more than the sockets' buffers hold
        with Writers([server.url], n_clients=4) as writers:
            writers.wait_for(200)
            with (
                server.http.stream("GET", "/models/default/events") as stream,
                server.http.stream("POST", "/models/long/predict-batch", json=large) as reply,
            ):
                server.process.terminate()
                assert b"event: metrics" in stream.read()  # it raises if the stream is cut off
                assert len(json.loads(reply.read())["predictions"]) == 2000
                assert server.process.wait(60) == 0
            with closing(sqlite3.connect(sqlite.removeprefix("sqlite:///"))) as database:
                heads = database.execute("SELECT key, seq FROM yails_models ORDER BY key")
                saved = "SELECT model, max(seq) FROM yails_snapshots GROUP BY model ORDER BY model"
                assert heads.fetchall() == database.execute(saved).fetchall()
            server.start()
        writers.check([server])
        assert writers.n_repeats == 0  # every write that was stored got its reply
