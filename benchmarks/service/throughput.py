"""Single requests and batches under wrk."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

from benchmarks.markdown import print_table
from benchmarks.service.harness import (
    MODEL,
    Event,
    Load,
    as_queries,
    in_batches,
    make_events,
    pinned_server,
    post,
    seconds_for,
    wrk,
)
from tests.service.postgres import Cluster
from yails_stream import YAILSClassifier

N_EVENTS = 20_000
N_ROUNDS = 3


def single_requests(seconds: int) -> None:
    events = make_events(N_EVENTS)
    queries = as_queries(events)
    # A case is an operation, and whether its requests carry ids.
    cases = {
        ("learn", False): events,
        ("predict", False): queries,
        ("learn", True): [{**event, "id": "@ID@"} for event in events],
        ("predict", True): [{**query, "id": "@ID@"} for query in queries],
    }
    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster())
        servers = {
            "baseline": stack.enter_context(pinned_server(module="benchmarks.service.baseline")),
            "SQLite": stack.enter_context(pinned_server()),
            "PostgreSQL": stack.enter_context(pinned_server(cluster.new_database())),
        }
        for server in servers.values():
            wrk(server, "learn", events, seconds=1)
        runs: dict[tuple[str, bool, str], list[Load]] = {}
        for _ in range(N_ROUNDS):  # the servers take turns, so that noise falls on all alike
            for (operation, has_id), bodies in cases.items():
                for name, server in servers.items():
                    if not (has_id and name == "baseline"):
                        load = wrk(server, operation, bodies, seconds)
                        runs.setdefault((operation, has_id, name), []).append(load)
    loads = {case: Load(*map(median, zip(*found, strict=True))) for case, found in runs.items()}
    print_table(
        "Single requests",
        ["Request", "Server", "Requests/s", "Times the baseline", "CPU µs", "p50 ms", "p99 ms"],
        [
            [
                f"`{operation}`" + " with an id" * has_id,
                name,
                f"{load.per_second:,.0f}",
                f"{load.per_second / loads[operation, False, 'baseline'].per_second:.1f}",
                f"{load.cpu_us:.0f}",
                f"{load.median_ms:.1f}",
                f"{load.p99_ms:.1f}",
            ]
            for (operation, has_id, name), load in loads.items()
        ],
    )


def batches(seconds: int) -> None:
    events = make_events(N_EVENTS)
    queries = as_queries(events)
    model = YAILSClassifier()

    def learning() -> None:
        for event in events:
            model.learn_one(event["features"], event["label"])

    def scoring() -> None:
        for event in events:
            model.predict_one(event["features"])
            model.learn_one(event["features"], event["label"])

    def predicting() -> None:
        for event in events:
            model.answer_one(event["features"])

    learning()
    plain = in_batches(events, 1000)
    cases = [
        ("learn-batch", "", plain, learning),
        ("learn-batch", ", one id per batch", [{**b, "id": "@ID@"} for b in plain], learning),
        ("learn-batch", ", one id per event", in_batches(_with_ids(events), 1000), learning),
        ("predict-batch", "", in_batches(queries, 1000, "queries"), predicting),
    ]
    rows, stalls = [], []
    with Cluster() as cluster:
        for name, database in (("SQLite", None), ("PostgreSQL", cluster.new_database())):
            with pinned_server(database) as server, ThreadPoolExecutor() as pool:
                post(server, f"{MODEL}/learn-batch", {"events": events})
                for operation, note, bodies, library in cases:
                    # The machine's speed drifts, so the loop is timed just before and after.
                    loops = [library, scoring] if library is learning else [library]
                    before = [seconds_for(loop) for loop in loops]
                    load = wrk(server, operation, bodies, seconds, connections=2)
                    after = [seconds_for(loop) for loop in loops]
                    rate = 1000 * load.per_second
                    speeds = [2 * N_EVENTS / (a + b) for a, b in zip(before, after, strict=True)]
                    shares = [f"{rate / speed:.2f} of {speed:,.0f}" for speed in speeds]
                    figures = [f"{rate:,.0f}", *[*shares, ""][:2], f"{load.p99_ms:.0f}"]
                    rows.append([f"`{operation}`{note}", name, *figures])
                for size in (1000, 10_000):
                    bodies = in_batches(events, size)
                    learner = pool.submit(wrk, server, "learn-batch", bodies, seconds, 1)
                    load = wrk(server, "predict", queries, seconds)
                    rates = (size * learner.result().per_second, load.per_second)
                    waits = (load.median_ms, load.p99_ms)
                    figures = [*(f"{r:,.0f}" for r in rates), *(f"{t:.1f}" for t in waits)]
                    stalls.append([f"{size:,}", name, *figures])
    header = [
        "Request",
        "Store",
        "Rows/s",
        "Share of the plain loop",
        "Of predict, then learn",
        "p99 ms",
    ]
    print_table("Batches of 1,000", header, rows)
    header = ["Batch size", "Store", "Events/s", "Queries/s", "p50 ms", "p99 ms"]
    print_table("Queries while batches are learned", header, stalls)


def _with_ids(events: list[Event]) -> list[Event]:
    return [{**event, "id": f"@ID@-{i}"} for i, event in enumerate(events)]
