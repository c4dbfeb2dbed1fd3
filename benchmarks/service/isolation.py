"""One model under a flood, and more models than memory holds."""

import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import numpy as np
import orjson

from benchmarks.markdown import print_table
from benchmarks.service.harness import JSON, make_events, pinned_server, post, seconds_for
from tests.service.live import Server

N_WIDE = 500
PACE_SECONDS = 0.02


def flood(seconds: float) -> None:
    """`default` is flooded, and `calm` is asked and taught at a steady pace."""
    wide, events = make_events(1200, N_WIDE), make_events(2000)
    unknown = {"features": dict.fromkeys(wide[0]["features"]), "explain": True}
    floods = [("POST", "learn-batch", {"events": wide[i : i + 200]}) for i in range(0, 1200, 200)]
    floods += [("POST", "predict-batch", {"queries": [unknown] * 100})] * 2
    floods += [("GET", "distill", None)] * 2
    probes = {
        "`predict`": ("POST", "/models/calm/predict", {"features": events[0]["features"]}),
        "`learn`": ("POST", "/models/calm/learn", events[0]),
        "`/healthz`": ("GET", "/healthz", None),
    }
    stop, statuses = threading.Event(), Counter[tuple[str, int]]()

    def keep_sending(method: str, operation: str, body: object) -> None:
        send = _sender(server, method, f"/models/default/{operation}", body)
        with suppress(httpx.TransportError):  # the kill
            while not stop.is_set():
                statuses[operation, send()] += 1

    with pinned_server() as server, ThreadPoolExecutor(len(floods) + len(probes)) as pool:
        server.http.put("/models/calm").raise_for_status()
        post(server, "/models/calm/learn-batch", {"events": events})
        post(server, "/models/default/learn-batch", {"events": wide})
        try:
            for request in floods:
                pool.submit(keep_sending, *request)
            paced = [pool.submit(_at_a_pace, _sender(server, *p), seconds) for p in probes.values()]
            rows = [[name, *found.result()] for name, found in zip(probes, paced, strict=True)]
        finally:
            stop.set()
            server.kill()

        def serve_again() -> None:
            server.start()
            post(server, "/models/calm/learn", events[0])

        restart = seconds_for(serve_again)
    header = ["Request", "Sent", "Refused", "p50 ms", "p99 ms", "Longest ms"]
    print_table(f"One model while another is flooded with {N_WIDE} features", header, rows)
    print(f"The flood's replies: {dict(statuses)}")
    print(f"After `kill -9`, the calm model learned again within {restart:.1f} s.\n")


def many_models(n_models: int) -> None:
    """Each model learns, and then each is asked, under the default memory budget."""
    events = make_events(200)
    batch, query = orjson.dumps({"events": events}), {"features": events[0]["features"]}

    def teach(name: str) -> None:
        server.http.put(f"/models/{name}").raise_for_status()
        post(server, f"/models/{name}/learn-batch", batch)

    def ask(name: str) -> None:
        if post(server, f"/models/{name}/predict", query).json()["seq"] != len(events):
            raise RuntimeError(f"model {name} has lost events")

    names = ["default", *(f"m{i}" for i in range(1, n_models))]
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(f"sqlite:///{folder}/yails.db") as server,
        ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(teach, names))
        asking = seconds_for(lambda: list(pool.map(ask, names)))
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0])
        server.kill()
        figures = [f"{peak * 1024 / 1e6:,.0f}", f"{n_models / asking:,.0f}"]
        figures.append(f"{seconds_for(server.start):.1f}")
    header = ["Models", "Peak memory MB", "Models asked in turn per s", "Ready after `kill -9`, s"]
    print_table("Many models, 200 events each", header, [[f"{n_models:,}", *figures]])


def _sender(server: Server, method: str, path: str, body: object) -> Callable[[], int]:
    content = None if body is None else orjson.dumps(body)
    return lambda: server.http.request(method, path, content=content, headers=JSON).status_code


def _at_a_pace(send: Callable[[], int], seconds: float) -> list[object]:
    """The requests that fell due during a stall count too, each with what it would have waited."""
    end, waits, statuses = time.perf_counter() + seconds, list[float](), []
    while (began := time.perf_counter()) < end:
        statuses.append(send())
        wait = time.perf_counter() - began
        waits.extend(np.arange(wait, 0, -PACE_SECONDS))
        time.sleep(max(0, PACE_SECONDS - wait))
    figures = (f"{1000 * wait:.0f}" for wait in np.percentile(waits, [50, 99, 100]))
    return [len(statuses), len(statuses) - statuses.count(200), *figures]
