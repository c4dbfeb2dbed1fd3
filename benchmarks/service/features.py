"""Every other route, one call at a time, on a small model and a large one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np
import orjson
import tritonclient.http as triton

from benchmarks.markdown import print_table
from benchmarks.service.harness import (
    MODEL,
    Event,
    as_queries,
    make_events,
    pinned_server,
    post,
    seconds_for,
    wrk,
)
from tests.service.live import Server
from yails_service.client import RemoteClassifier

SIZES = {"8 features": 8, "500 features": 500}


def other_routes() -> None:
    columns = []
    for n_features in SIZES.values():
        events = make_events(2000, n_features)
        with pinned_server() as server:
            post(server, f"{MODEL}/learn-batch", {"events": events[:1000]})
            post(server, f"{MODEL}/learn-batch", {"events": events[1000:]})
            queries = [{**query, "id": id} for id, query in enumerate(as_queries(events[:1000]))]
            post(server, f"{MODEL}/predict-batch", {"queries": queries})
            post(server, f"{MODEL}/releases", {})
            calls = _calls(server, events)
            columns.append({name: _median_ms(call) for name, call in calls.items()})
    rows = [[name, *(f"{column[name]:,.1f}" for column in columns)] for name in columns[0]]
    print_table("Other calls, in milliseconds", ["Call", *SIZES], rows)


def queries_beside(seconds: int) -> None:
    """How long queries wait while another client repeats a heavy call."""
    events, rows = make_events(5000), []
    with pinned_server() as server, ThreadPoolExecutor() as pool:
        post(server, f"{MODEL}/learn-batch", {"events": events})
        calls = _calls(server, events)
        for name in ("Rules", "Distill", "Export", "Import"):
            querying = pool.submit(wrk, server, "predict", as_queries(events), seconds)
            while not querying.done():
                calls[name]()
            load = querying.result()
            rows.append([name, f"{load.per_second:,.0f}", f"{load.p99_ms:.1f}"])
    print_table("Queries beside other calls", ["Repeated call", "Queries/s", "p99 ms"], rows)


def _calls(server: Server, events: list[Event]) -> dict[str, Callable[[], object]]:
    x, y = events[0]["features"], events[0]["label"]
    remote = RemoteClassifier(server.url)
    inference = triton.InferenceServerClient(server.url.removeprefix("http://"))
    file = server.http.get(f"{MODEL}/snapshot").content

    def get(path: str) -> Callable[[], object]:
        return lambda: server.http.get(path).raise_for_status()

    def send(operation: str, **body: object) -> Callable[[], object]:
        content = orjson.dumps(body)
        return lambda: post(server, f"{MODEL}/{operation}", content)

    def add_and_remove(kind: str, **body: object) -> Callable[[], object]:
        add = f"{MODEL}/{kind}"
        return lambda: server.http.delete(
            f"{add}/{post(server, add, body).json()['id']}"
        ).raise_for_status()

    def create_and_delete() -> None:
        server.http.put("/models/new").raise_for_status()
        server.http.delete("/models/new").raise_for_status()

    def infer(n_rows: int) -> Callable[[], object]:
        inputs = [
            triton.InferInput(name, [n_rows], "FP64").set_data_from_numpy(
                np.array([event["features"][name] for event in events[:n_rows]])
            )
            for name in x
        ]
        return lambda: inference.infer("default", inputs)

    return {
        "`RemoteClassifier.predict_one`": lambda: remote.predict_one(x),
        "`predict` with `reasons`": send("predict", features=x, reasons=3),
        "`predict` with `explain`": send("predict", features=x, explain=True),
        "`predict-batch` of 1,000": send("predict-batch", queries=as_queries(events[:1000])),
        "The same with `reasons`": send(
            "predict-batch", queries=as_queries(events[:1000]), reasons=3
        ),
        "Inference protocol, 1 row": infer(1),
        "Inference protocol, 1,000 rows": infer(1000),
        "Health": get("/healthz"),
        "Prometheus metrics": get("/metrics"),
        "Model info": get(MODEL),
        "Rules": get(f"{MODEL}/rules"),
        "Thresholds": get(f"{MODEL}/thresholds?label=up"),
        "Traffic": get(f"{MODEL}/traffic"),
        "A page of 100 decisions": get(f"{MODEL}/decisions"),
        "A page of the history": get(f"{MODEL}/history"),
        "Releases": get(f"{MODEL}/releases"),
        "The scorecard as SQL": get(f"{MODEL}/export?format=sql"),
        "A scorecard of 10 rules, fitted anew": get(f"{MODEL}/export?max_rules=10"),
        "Distill": get(f"{MODEL}/distill"),
        "Export": get(f"{MODEL}/snapshot"),
        "Import": lambda: server.http.put("/models/copy/snapshot", content=file).raise_for_status(),
        "Create and delete a model": create_and_delete,
        "Add and remove a rule": add_and_remove("rules", text="IF feature0 > 0.9 THEN up"),
        "Add and remove a release": add_and_remove("releases"),
        "Checkpoint": send("checkpoints"),
        "Forget": send("forget", feature="feature0", value=2),
        "`RemoteClassifier.learn_one`": lambda: remote.learn_one(x, y),
    }


def _median_ms(call: Callable[[], object]) -> float:
    times = [seconds_for(call)]
    while sum(times) < 0.4 and len(times) < 200:
        times.append(seconds_for(call))
    return 1000 * median(times)
