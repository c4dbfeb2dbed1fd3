"""A page of a long review queue, and what monitoring and a release add to a request."""

from contextlib import ExitStack
from statistics import median
from uuid import uuid4

from benchmarks.markdown import print_table
from benchmarks.service.harness import (
    MODEL,
    as_queries,
    make_events,
    pinned_server,
    post,
    seconds_for,
    wrk,
)
from benchmarks.service.labels import stores
from tests.service.live import Server

BATCH = 20_000
N_PAGES = 30
FILTERS = ({"status": "waiting", "label": "up"}, {"status": "waiting"}, {})


def queue_pages(n_waiting: int) -> None:
    rows = []
    events = make_events(BATCH, seed=1)
    for store, database in stores():
        with pinned_server(database) as server:
            post(server, f"{MODEL}/learn-batch", {"events": make_events(5000)})
            for _ in range(n_waiting // BATCH):
                queries = [{"features": e["features"], "id": uuid4().hex} for e in events]
                post(server, f"{MODEL}/predict-batch", {"queries": queries})
            for filters in FILTERS:
                times = _page_times(server, filters)
                named = ", ".join(f"`{name}`" for name in filters) or "none"
                rows.append([store, named, f"{1e3 * median(times):.1f}", f"{1e3 * max(times):.1f}"])
    title = f"{N_PAGES} pages of 100 decisions, among {n_waiting:,} that wait"
    print_table(title, ["Store", "Filters", "Median ms", "Slowest ms"], rows)


def overheads(seconds: int, n_rounds: int = 7) -> None:
    events = make_events(BATCH)
    modules = {
        "Without monitoring": "benchmarks.service.unmonitored",
        "As shipped": "yails_service",
        "Serving a release": "yails_service",
    }
    with ExitStack() as stack:
        servers = {
            name: stack.enter_context(pinned_server(module=m)) for name, m in modules.items()
        }
        for server in servers.values():
            post(server, f"{MODEL}/learn-batch", {"events": events})
        post(servers["Serving a release"], f"{MODEL}/releases", {})
        servers["Serving a release"].http.patch(MODEL, json={"serve": 1}).raise_for_status()
        rounds = [  # the servers take turns, so that noise falls on all alike
            [
                wrk(server, "predict", as_queries(events), seconds).cpu_us
                for server in servers.values()
            ]
            for _ in range(n_rounds)
        ]
        rows = [
            [
                name,
                f"{median(found[at] for found in rounds):.0f}",
                f"{median(found[at] / found[0] for found in rounds):.2f}",
                f"{_learning_rate(server):,.0f}",
            ]
            for at, (name, server) in enumerate(servers.items())
        ]
    header = ["Server", "CPU µs for a `predict`", "Times the first", "`learn-batch` rows/s"]
    print_table("Monitoring and releases", header, rows)


def _learning_rate(server: Server) -> float:
    body = {"events": make_events(BATCH, seed=2)}
    return BATCH / seconds_for(lambda: post(server, f"{MODEL}/learn-batch", body))


def _page_times(server: Server, filters: dict[str, str]) -> list[float]:
    params = dict(filters)

    def turn() -> None:
        page = server.http.get(f"{MODEL}/decisions", params=params).raise_for_status()
        params["before"] = page.json()["next"]

    return [seconds_for(turn) for _ in range(N_PAGES)]
