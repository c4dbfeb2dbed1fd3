"""Servers on one core, and the load on another."""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from tests.service.live import Server

Event = dict[str, Any]

_CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE, CLIENT_CORE = _CORES[0], _CORES[-1]
MODEL = "/models/default"
JSON = {"Content-Type": "application/json"}


class Load(NamedTuple):
    per_second: float
    median_ms: float
    p99_ms: float
    cpu_us: float  # of the server's process, for each request


def make_events(n: int, n_features: int = 8, seed: int = 0) -> list[Event]:
    """Numbers, the kind on which River's tree is quickest, and a label with 5% noise."""
    chance = random.Random(seed)
    events = []
    for _ in range(n):
        values = [round(chance.random(), 6) for _ in range(n_features)]
        is_up = (values[0] + values[1] * values[2] > 0.75) != (chance.random() < 0.05)
        features = {f"feature{i}": value for i, value in enumerate(values)}
        events.append({"features": features, "label": "up" if is_up else "down"})
    return events


def as_queries(events: Iterable[Event]) -> list[Event]:
    return [{"features": event["features"]} for event in events]


def in_batches(events: list[Event], size: int, key: str = "events") -> list[Event]:
    return [{key: events[i : i + size]} for i in range(0, len(events), size)]


@contextmanager
def pinned_server(database: str | None = None, module: str = "yails_service") -> Iterator[Server]:
    """Without `database`, on a new SQLite file."""
    command = ("taskset", "-c", str(SERVER_CORE), sys.executable, "-m", module)
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(database or f"sqlite:///{folder}/yails.db", command=command) as server,
    ):
        yield server


def post(server: Server, path: str, body: object) -> Any:
    content = body if isinstance(body, bytes) else orjson.dumps(body)
    return server.http.post(path, content=content, headers=JSON).raise_for_status()


def wrk(
    server: Server, operation: str, bodies: Iterable[Event], seconds: int, connections: int = 32
) -> Load:
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"\n".join(map(orjson.dumps, bodies)))
        file.flush()
        command = ["taskset", "-c", str(CLIENT_CORE), "wrk", "-t1", f"-c{connections}"]
        command += [
            f"-d{seconds}s",
            "--timeout=30s",
            "-s",
            str(Path(__file__).parent / "bodies.lua"),
        ]
        command += [f"{server.url}{MODEL}/{operation}", "--", file.name]
        before = _cpu_seconds(server)
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        cpu_seconds = _cpu_seconds(server) - before
    *figures, n_requests, n_errors = map(float, output.split()[-5:])
    if n_errors:
        raise RuntimeError(f"{operation}: some requests failed\n{output}")
    return Load(*figures, 1e6 * cpu_seconds / max(n_requests, 1))


def _cpu_seconds(server: Server) -> float:
    user, system = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def seconds_for(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
