"""Servers that are killed under load. The tests run short forms, the benchmark long ones."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count

import httpx

from tests.service.live import Server
from tests.service.streams import library_model, make_events


@dataclass
class Outcome:
    n_acknowledged: int
    n_repeats: int  # writes that were stored, lost their reply, and came again
    n_kills_in_snapshot: int = 0


class Writers:
    """Clients that write without pause, and repeat a write until some server acknowledges it."""

    def __init__(self, urls, n_clients=8):
        self.events = {}  # by their place in the log
        self.n_repeats = 0
        self._urls = urls
        self._n_clients = n_clients
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._deadline = float("inf")

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self._n_clients)
        self._clients = [self._pool.submit(self._write, i) for i in range(self._n_clients)]
        return self

    def __exit__(self, error, *_):
        self._deadline = time.monotonic() + (0 if error else 60)
        self._stop.set()
        self._pool.shutdown()
        if not error:
            for client in self._clients:
                client.result()

    def wait_for(self, n_more):
        goal, deadline = len(self.events) + n_more, time.monotonic() + 60
        while len(self.events) < goal:
            assert time.monotonic() < deadline, "no writes get through"
            time.sleep(0.005)

    def check(self, servers):
        """Each server holds exactly the acknowledged events, in the acknowledged order."""
        n = len(self.events)
        assert sorted(self.events) == list(range(1, n + 1))
        expected = library_model(self.events[seq] for seq in range(1, n + 1)).to_bytes()
        infos = [server.http.get(f"/models/default?min_seq={n}").json() for server in servers]
        assert (infos[0]["seq"], infos[0]["n_learned"]) == (n, n)
        assert infos[0]["metrics"]["lifetime"]["n"] == n
        for server, info in zip(servers, infos, strict=True):
            assert info == infos[0]
            assert server.http.get("/models/default/snapshot").content == expected

    def _write(self, client):
        chance = random.Random(client)
        with httpx.Client(timeout=30, trust_env=False) as http:
            for number in count():
                if self._stop.is_set():
                    return
                name = f"{client}-{number}-"
                size, event_ids = chance.choice([(1, name), (1, name), (5, name), (20, None)])
                events = make_events(size, seed=name, ids=event_ids)
                batch = {"events": events, "id": None if event_ids else name}
                operation, body = ("learn", events[0]) if size == 1 else ("learn-batch", batch)
                receipt = self._insist(http, chance, operation, body)
                assert sorted((receipt["learned"], receipt["duplicates"])) == [0, size]
                with self._lock:
                    self.n_repeats += receipt["duplicates"] > 0
                    for seq, event in enumerate(events, receipt["seq"] - size + 1):
                        assert self.events.setdefault(seq, event) is event

    def _insist(self, http, chance, operation, body):
        while time.monotonic() < self._deadline:
            try:
                url = f"{chance.choice(self._urls)}/models/default/{operation}"
                response = http.post(url, json=body)
                if response.status_code != 503:
                    return response.raise_for_status().json()
            except httpx.TransportError:
                pass
            time.sleep(0.2)
        raise TimeoutError("a write was never acknowledged")


def kill_rounds(database, n_rounds):
    """Kill one server again and again; every other kill is aimed at a snapshot."""
    chance = random.Random(0)
    n_in_snapshot = 0
    with Server(database, snapshot_every=200, log_level="debug") as server:
        with Writers([server.url]) as writers:
            for number in range(n_rounds):
                writers.wait_for(chance.randrange(100, 600))
                if number % 2 == 0:
                    _wait_for_snapshot(server)
                    time.sleep(chance.uniform(0, 0.004))
                server.kill()
                n_in_snapshot += _is_in_snapshot(server)
                server.start()
        writers.check([server])
    return Outcome(len(writers.events), writers.n_repeats, n_in_snapshot)


def replicas_through_crashes(cluster, n_replicas, n_events_per_phase):
    """Replicas take writes while one is killed and PostgreSQL crashes and restarts."""
    database = cluster.new_database()
    servers = [Server(database, snapshot_every=500) for _ in range(n_replicas)]
    with ExitStack() as stack:
        for server in servers:
            stack.push(server.launch())
        for server in servers:
            server.wait_until_ready()
        with Writers([server.url for server in servers]) as writers:
            writers.wait_for(n_events_per_phase)
            servers[0].kill()
            writers.wait_for(n_events_per_phase)
            cluster.crash()
            try:
                (event,) = make_events(1, ids="refused")
                query = {"features": event["features"]}
                http = servers[1].http
                assert http.post("/models/default/learn", json=event).status_code == 503
                assert http.post("/models/default/predict", json=query).json()["label"]
            finally:
                cluster.start()
            servers[0].start()
            writers.wait_for(n_events_per_phase)
        writers.check(servers)
    return Outcome(len(writers.events), writers.n_repeats)


def _is_in_snapshot(server):
    this_run = server.output.rpartition("Started server process")[2]
    return " begins at " in this_run.rpartition("Snapshot of")[2]


def _wait_for_snapshot(server):
    deadline = time.monotonic() + 60
    while not _is_in_snapshot(server):
        assert time.monotonic() < deadline, "no snapshot is taken"
        time.sleep(0.0005)
