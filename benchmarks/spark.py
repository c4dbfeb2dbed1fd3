"""Events/s on one and two Spark executors beside the library alone: python -m benchmarks.spark"""

import argparse
import tempfile
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession

from benchmarks import synthetic
from benchmarks.cluster import local_spark
from benchmarks.markdown import print_table
from yails_stream import YAILSClassifier, compile_kernels
from yails_stream.spark import predict_then_learn, score

EVENTS_BY_KEYS = {10: 400_000, 1_000: 100_000}
MICRO_BATCHES = 2
SCORE_REPEATS = 3  # Scoring is so quick that it needs more rows to show past a job's start.
FEATURES = [f"x{i}" for i in range(10)]
ROLES: dict[str, Any] = {"key": "key", "order_by": "time", "label": "label"}

Rates = dict[str, float]


@dataclass(frozen=True)
class Events:
    """A folder of Parquet files, one for each micro-batch."""

    folder: str
    n_keys: int
    n_events: int

    def __str__(self) -> str:
        return f"{self.n_keys:,} keys, {self.n_events:,} events"

    @staticmethod
    def write(parent: str, n_keys: int, n_events: int) -> "Events":
        frame, labels = synthetic.stream(n_events).frame()
        keys = np.random.default_rng(0).integers(n_keys, size=n_events)
        table = pa.table(frame.assign(key=keys, time=range(n_events), label=labels))
        folder = tempfile.mkdtemp(dir=parent)
        for number, part in enumerate(table.to_batches(n_events // MICRO_BATCHES)):
            pq.write_table(pa.table(part), f"{folder}/{number}.parquet")
        return Events(folder, n_keys, n_events)

    def batch(self, spark: SparkSession, repeats: int = 1) -> DataFrame:
        return spark.read.parquet(*[self.folder] * repeats)

    def stream(self, spark: SparkSession) -> DataFrame:
        reader = spark.readStream.schema(self.batch(spark).schema)
        return reader.option("maxFilesPerTrigger", 1).parquet(self.folder)


def rate(n_events: int, work: Callable[[], object]) -> float:
    return n_events / timeit.timeit(work, number=1)


def library_rates(cases: list[Events], model: YAILSClassifier) -> Rates:
    """The same work in one process, from the same files."""

    def learn(events: Events) -> None:
        for _, rows in pq.read_table(events.folder).to_pandas().groupby("key"):
            YAILSClassifier().predict_then_learn_many(rows[FEATURES], rows["label"])

    def predict() -> None:
        for _ in range(SCORE_REPEATS):
            model.predict_many(pq.read_table(cases[0].folder).select(FEATURES))

    rates = {f"Batch, {events}": rate(events.n_events, partial(learn, events)) for events in cases}
    return rates | {"`score`": rate(SCORE_REPEATS * cases[0].n_events, predict)}


def spark_rates(spark: SparkSession, cases: list[Events], model: YAILSClassifier) -> Rates:
    rates = {}
    for events in cases:
        for mode, df in (("Batch", events.batch(spark)), ("Stream", events.stream(spark))):
            answered = predict_then_learn(df, **ROLES)
            rates[f"{mode}, {events}"] = rate(events.n_events, partial(drain, answered))
    scored = score(cases[0].batch(spark, SCORE_REPEATS), model)
    return rates | {"`score`": rate(SCORE_REPEATS * cases[0].n_events, partial(drain, scored))}


def drain(df: DataFrame) -> None:
    """Compute every row, and keep none."""
    if not df.isStreaming:
        df.write.format("noop").mode("overwrite").save()
        return
    with tempfile.TemporaryDirectory() as checkpoint:
        sink = df.writeStream.format("noop").option("checkpointLocation", checkpoint)
        sink.trigger(availableNow=True).start().awaitTermination()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spark", description=__doc__)
    parser.add_argument("--executors", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--scale", type=float, default=1.0, help="of the numbers of events")
    args = parser.parse_args()

    compile_kernels()
    model = YAILSClassifier()
    model.learn_many(*synthetic.stream(10_000, seed=1).frame())
    with tempfile.TemporaryDirectory() as folder:
        cases = [
            Events.write(folder, keys, int(n * args.scale)) for keys, n in EVENTS_BY_KEYS.items()
        ]
        warm_up = Events.write(folder, n_keys=20, n_events=40)  # Starts the Python workers.
        columns = {"Library alone": library_rates(cases, model)}
        for executors in args.executors:
            with local_spark(executors, partitions=4) as spark:
                drain(predict_then_learn(warm_up.stream(spark), **ROLES))
                columns[f"Executors: {executors}"] = spark_rates(spark, cases, model)

    *_, last = columns.values()
    rows = [
        [name, *(f"{rates[name]:,.0f}" if name in rates else "" for rates in columns.values())]
        for name in last
    ]
    print_table("Events/s on Spark, with 10 numeric features", ["", *columns], rows)


if __name__ == "__main__":
    main()
