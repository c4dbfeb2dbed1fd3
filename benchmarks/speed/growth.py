"""How time and memory grow with events, features and classes; and the slowest calls."""

import time
from pathlib import Path

import numpy as np
from river import forest

from benchmarks import datasets, synthetic
from benchmarks.markdown import print_table
from benchmarks.speed.timing import duration, megabytes
from benchmarks.streams.protocols import events_per_second
from yails_stream import YAILSClassifier

STRETCH = 100_000
MILESTONES = (100_000, 1_000_000, 2_000_000, 5_000_000)


def events(data: Path | None) -> None:
    """Each event has 10 numbers and an id that no other has."""
    model = YAILSClassifier()
    rows = [["0", "", f"{megabytes(model):.2f}"]]
    for start in range(0, MILESTONES[-1], STRETCH):
        stream = synthetic.stream(STRETCH, seed=start)
        for number, x in enumerate(stream.rows, start):
            x["id"] = f"id{number}"
        cost = 1 / events_per_second(model, stream)
        if start + STRETCH in MILESTONES:
            rows.append([f"{start + STRETCH:,}", duration(cost), f"{megabytes(model):.2f}"])
    header = ["Events seen", f"Time per event, last {STRETCH:,}", "MB"]
    print_table("Growth with events, each with a new id", header, rows)


def shapes(data: Path | None) -> None:
    streams = [synthetic.stream(8_000, n_features=n) for n in (10, 50, 100, 500)]
    streams += [synthetic.stream(8_000, n_classes=n) for n in (10, 40, 160)]
    if data:
        streams += [datasets.load(name, data) for name in (datasets.WIDE_STREAM, "outdoor")]
    rows = []
    for stream in streams:
        model = YAILSClassifier()
        cost = 1 / events_per_second(model, stream)
        shape = len(stream.features), len(model.classes)
        rows.append([stream.name, *shape, duration(cost), f"{megabytes(model):.2f}"])
    header = ["Stream", "Features", "Classes", "Time per event", "MB"]
    print_table("Growth with features and classes", header, rows)


def tails(data: Path | None) -> None:
    stream = datasets.load("hyper", data)
    rows = []
    for name, model in (("YAILS", YAILSClassifier()), ("River ARF", forest.ARFClassifier(seed=0))):
        predicting, learning = np.empty((2, len(stream)))
        for position, (x, y) in enumerate(stream):
            start = time.perf_counter()
            model.predict_one(x)
            middle = time.perf_counter()
            model.learn_one(x, y)
            learning[position] = time.perf_counter() - middle
            predicting[position] = middle - start
        for method, times in (("predict_one", predicting), ("learn_one", learning)):
            quantiles = np.percentile(times, [50, 99, 99.9, 100])
            rows.append([f"{name} `{method}`", *map(duration, quantiles)])
    header = ["Call", "Median", "p99", "p99.9", "Slowest"]
    print_table(f"The slowest calls, on {len(stream):,} rows of hyper", header, rows)
