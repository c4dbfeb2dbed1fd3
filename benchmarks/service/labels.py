"""Late labels in bulk, and the database's size under steady traffic with everything on."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from uuid import uuid4

import orjson

from benchmarks.markdown import print_table
from benchmarks.service.harness import MODEL, Event, make_events, pinned_server, post, seconds_for
from tests.service.inside import engine_for, sql
from tests.service.live import Server
from tests.service.postgres import Cluster

BATCH = 1000
# Every bound is lowered, so that a minute of traffic goes past all of them many times.
SMALL_BOUNDS = {
    "kept_ids": 5000,
    "snapshot_every": 5000,
    "checkpoint_seconds": 1,
    "kept_checkpoints": 2,
    "history_bytes": 200_000,
}


def label_rate(n_rounds: int = 5, n_batches: int = 20) -> None:
    rows = []
    for store, database in stores():
        with pinned_server(database) as server:
            post(server, f"{MODEL}/learn-batch", {"events": make_events(20_000)})
            rounds = [_rates(server, n_batches, seed) for seed in range(1, n_rounds + 1)]
        rates = [f"{median(column):,.0f}" for column in zip(*rounds, strict=True)]
        rows.append([store, *rates, f"{median(found[2] / found[0] for found in rounds):.2f}"])
    header = ["Store", "`learn-batch`", "`predict-batch` with ids", "`label-batch`", "Of the first"]
    print_table("Rows per second, in batches of 1,000 with random ids", header, rows)


def steady_size(n_steps: int = 6, n_batches: int = 20) -> None:
    """Events with ids, queries of which half get labels, a default label and a follower."""
    rows = []
    for store, database in stores():
        with _server(database) as (server, url):
            server.http.patch(MODEL, json={"default_label": "down", "label_wait_seconds": 1})
            server.http.put("/models/new", json={"follows": "default"}).raise_for_status()
            sizes = []
            for step in range(n_steps):
                for number in range(n_batches):
                    events = _with_ids(make_events(BATCH, seed=step * n_batches + number))
                    post(server, f"{MODEL}/learn-batch", {"events": events[:500]})
                    post(server, f"{MODEL}/predict-batch", _queries(events[500:]))
                    post(server, f"{MODEL}/label-batch", _labels(events[750:]))
                post(server, f"{MODEL}/checkpoints", {})
                sizes.append(f"{_size(url) / 1e6:.1f}")
        rows.append([store, *sizes])
    header = ["Store", *(f"{step * n_batches * BATCH:,}" for step in range(1, n_steps + 1))]
    print_table("Database MB after so many events, with low bounds", header, rows)


def _rates(server: Server, n_batches: int, seed: int) -> list[float]:
    events = make_events(n_batches * BATCH, seed=seed)
    parts = [events[start : start + BATCH] for start in range(0, len(events), BATCH)]
    asked = [_with_ids(part) for part in parts]
    requests = {
        "learn-batch": [orjson.dumps({"events": part}) for part in parts],
        "predict-batch": [orjson.dumps(_queries(part)) for part in asked],
        "label-batch": [orjson.dumps(_labels(part)) for part in asked],
    }

    def send(operation: str) -> float:
        path, bodies = f"{MODEL}/{operation}", requests[operation]
        return seconds_for(lambda: [post(server, path, body) for body in bodies])

    return [len(events) / send(operation) for operation in requests]


def stores() -> Iterator[tuple[str, str | None]]:
    yield "SQLite", None
    with Cluster() as cluster:
        yield "PostgreSQL", cluster.new_database()


@contextmanager
def _server(database: str | None) -> Iterator[tuple[Server, str]]:
    with tempfile.TemporaryDirectory() as folder:
        url = database or f"sqlite:///{folder}/yails.db"
        with Server(url, **SMALL_BOUNDS) as server:
            yield server, url


def _size(url: str) -> int:
    if url.startswith("sqlite"):
        folder = Path(url.removeprefix("sqlite:///")).parent
        return sum(file.stat().st_size for file in folder.iterdir())
    with engine_for(url) as engine, engine.connect() as connection:
        # Autovacuum does the same, but only once a minute.
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql("VACUUM")
    return sql(url, "SELECT pg_database_size(current_database())")[0][0]


def _with_ids(events: list[Event]) -> list[Event]:
    return [{**event, "id": uuid4().hex} for event in events]


def _queries(events: list[Event]) -> Event:
    return {"queries": [{"features": event["features"], "id": event["id"]} for event in events]}


def _labels(events: list[Event]) -> Event:
    return {"labels": [{"id": event["id"], "label": event["label"]} for event in events]}
