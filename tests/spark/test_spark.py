"""Spark with two executor processes gives what the library gives alone.

One file, so that one cluster serves every test.
"""

import datetime
import decimal
import os
import random
import shutil
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.sql import functions as sf

from benchmarks.cluster import local_spark
from tests.service.live import Server
from tests.spark import query
from tests.spark.query import ROLES
from tests.support import QUICK_JAVA, require
from yails_stream import YAILSClassifier, compile_kernels
from yails_stream.spark import parcels, predict_then_learn, read_models, score, train

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

FEATURES = ["price", "sky.cover", "card"]
BIG = 2**60  # Such integers do not survive a trip through floats.


def make_event(rng, time):
    shop = rng.choice(["north", "south", "east", "west", "it's", None])
    x = {
        "price": rng.random(),
        "sky.cover": rng.choice(["sun", "rain", "fog"]),
        "card": BIG + rng.randrange(3),
    }
    label = BIG + ((x["price"] > 0.5) == (shop == "north")) + (x["sky.cover"] == "fog")
    known = {name: v if rng.random() < 0.9 else None for name, v in (x | {"class": label}).items()}
    return {"shop": shop, "time": time, **known}


@pytest.fixture(scope="module")
def events():
    rng = random.Random(0)
    return [make_event(rng, time) for time in range(1_800)]


def by_library(events, start=None):
    """Each event's prediction by its time, and each shop's model, from the one-row methods."""
    first = (start or YAILSClassifier()).to_bytes()
    models, predictions = defaultdict(lambda: YAILSClassifier.from_bytes(first)), {}
    for event in events:
        model, x = models[event["shop"]], {name: event[name] for name in FEATURES}
        predictions[event["time"]] = model.predict_one(x)
        if event["class"] is not None:
            model.learn_one(x, event["class"])
    return predictions, models


@pytest.fixture(scope="module")
def answered(events):
    predictions, _ = by_library(events)
    return [event | {"prediction": predictions[event["time"]]} for event in events]


@pytest.fixture(scope="module")
def models(events):
    return {shop: model.to_bytes() for shop, model in by_library(events)[1].items()}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, events):
    """Three files that follow one another in time, each shuffled."""
    folder = tmp_path_factory.mktemp("spark")
    (folder / "events").mkdir()
    for number in range(3):
        part = random.Random(number).sample(events[600 * number : 600 * (number + 1)], 600)
        path = folder / f"events/{number}.parquet"
        pq.write_table(pa.Table.from_pylist(part), path)
        os.utime(path, (number + 1, number + 1))  # Spark takes the oldest file first.
    return folder


@pytest.fixture(scope="module")
def java():
    require(shutil.which("java"), "Java")
    compile_kernels()  # Once here, not in every worker.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", QUICK_JAVA)
        yield


@pytest.fixture(scope="module")
def spark(java):
    with local_spark(executors=2, partitions=2) as session:
        # Small Arrow batches, so that a key's rows arrive in pieces; and both executors at work.
        session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 100)
        session.conf.set("spark.sql.adaptive.enabled", False)
        yield session


@pytest.fixture(scope="module")
def df(spark, folder):
    return spark.read.parquet(f"{folder}/events")


@pytest.fixture(scope="module")
def unbroken(spark, folder):
    query.run(spark, folder, "unbroken")
    return folder / "unbroken"


def in_time_order(rows):
    return sorted(rows, key=lambda row: row["time"])


def collected(df):
    return in_time_order(df.toArrow().to_pylist())


def written(run):
    return in_time_order(pq.read_table(run / "answers", partitioning=None).to_pylist())


def as_dict(models):
    assert models.columns == ["shop", "model"]
    return {shop: bytes(model) for shop, model in models.collect()}


def test_a_batch_on_two_executors_equals_the_library(spark, df, answered):
    assert collected(predict_then_learn(df, **ROLES)) == answered
    assert len(spark.sparkContext.statusTracker().getExecutorInfos()) == 3  # With the driver.
    right = [row["prediction"] == row["class"] for row in answered if row["class"]]
    assert sum(right) / len(right) > 0.7


def test_the_papers_learner_equals_the_library(df, events):
    predictions, _ = by_library(events, YAILSClassifier.paper())
    found = collected(predict_then_learn(df, **ROLES, model=YAILSClassifier.paper()))
    assert {row["time"]: row["prediction"] for row in found} == predictions


def test_a_stream_equals_the_library(spark, unbroken, answered, models):
    assert written(unbroken) == answered
    assert as_dict(read_models(spark, unbroken / "checkpoint")) == models


def test_a_killed_query_ends_as_one_that_never_stopped(spark, folder, unbroken):
    command = [sys.executable, "-m", query.__name__, str(folder)]
    root = Path(__file__).parents[2]
    victim = subprocess.run(command, cwd=root, start_new_session=True, timeout=300)
    checkpoint = folder / "killed/checkpoint"
    assert victim.returncode == -signal.SIGKILL
    assert (checkpoint / "state/0/0/2.delta").exists()
    assert not (checkpoint / "commits/1").exists()

    query.run(spark, folder, "killed")
    expected = as_dict(read_models(spark, unbroken / "checkpoint"))
    assert as_dict(read_models(spark, checkpoint)) == expected
    assert written(folder / "killed") == written(unbroken)


def test_the_service_imports_a_model_from_the_checkpoint(spark, unbroken, events, tmp_path):
    file = as_dict(read_models(spark, unbroken / "checkpoint"))["north"]
    with Server(f"sqlite:///{tmp_path}/yails.db") as server:
        headers = {"Content-Type": "application/octet-stream"}
        reply = server.http.put("/models/north/snapshot", content=file, headers=headers)
    assert reply.status_code == 201
    learned = [event for event in events if event["shop"] == "north" and event["class"]]
    assert reply.json()["n_learned"] == len(learned)


def test_every_key_starts_from_a_copy_of_the_given_model(df, events):
    start = by_library(events)[1]["north"]
    before = start.to_bytes()
    expected = {shop: model.to_bytes() for shop, model in by_library(events, start)[1].items()}
    assert as_dict(train(df, **ROLES, model=start)) == expected
    assert start.to_bytes() == before


def test_score_equals_the_library_on_batches_and_streams(spark, df, folder, events, models):
    model = YAILSClassifier.from_bytes(models["south"])
    expected = [e | {"prediction": model.predict_one({f: e[f] for f in FEATURES})} for e in events]
    assert collected(score(df, model)) == expected

    scored = score(spark.readStream.schema(df.schema).parquet(f"{folder}/events"), model)
    sink = scored.writeStream.format("memory").queryName("scored").trigger(availableNow=True)
    sink.start().awaitTermination()
    assert collected(spark.table("scored")) == expected


def test_an_untrained_model_scores_null(df):
    assert score(df, YAILSClassifier()).select("prediction").distinct().collect() == [(None,)]


def test_other_columns_come_back_unchanged_and_ties_keep_the_source_order(spark):
    noon = datetime.datetime(2024, 11, 3, 12, tzinfo=datetime.UTC)
    rows = [
        {
            "time": time,
            "row": 1,
            "rows": None,
            "tie": 0,
            "amount": decimal.Decimal(time) / 4,
            "at": noon + datetime.timedelta(microseconds=time),
            "day": noon.date(),
            "nested": [BIG + time, None],
            "class": time % 3 == 0,
        }
        for time in range(300)
    ]
    schema = (
        "time long, row int, rows string, tie int, amount decimal(9, 2), at timestamp, day date, "
        "nested array<long>, class boolean"
    )
    features = ["amount", "at", "day"]
    model = YAILSClassifier()
    answers = [
        model.predict_then_learn_one({name: row[name] for name in features}, row["class"]).label
        for row in rows
    ]
    df = spark.createDataFrame(rows, schema)
    roles = {"key": ["row", "rows"], "order_by": "tie", "label": "class", "features": features}
    expected = [row | {"prediction": answer} for row, answer in zip(rows, answers, strict=True)]
    assert collected(predict_then_learn(df, **roles)) == expected


def test_ties_follow_the_files_paths_whatever_their_sizes(spark, events, tmp_path):
    for name, part in {"a": events[:100], "b": events[100:900], "c": events[900:1200]}.items():
        pq.write_table(pa.Table.from_pylist(part), tmp_path / f"{name}.parquet")
    tied = spark.read.parquet(str(tmp_path)).withColumn("tie", sf.lit(0))
    roles = ROLES | {"order_by": "tie", "features": FEATURES}
    expected = {shop: model.to_bytes() for shop, model in by_library(events[:1200])[1].items()}
    assert as_dict(train(tied, **roles)) == expected
    joined = tied.join(spark.read.parquet(str(tmp_path)).select("time"), "time").orderBy("time")
    assert as_dict(train(joined, **roles)) == expected


def test_a_struct_stands_for_its_fields(spark, events):
    flat = spark.createDataFrame(pa.Table.from_pylist(events[:600]))
    nested = flat.withColumn("sky", sf.struct(sf.col("`sky.cover`").alias("cover"))).drop(
        "sky.cover"
    )
    models = by_library(events[:600])[1]
    expected = {shop: model.to_bytes() for shop, model in models.items()}
    assert as_dict(train(nested, **ROLES | {"features": None})) == expected
    answers = score(nested, models["north"]).orderBy("time").toArrow()["prediction"]
    assert answers == models["north"].predict_many(
        pa.Table.from_pylist(events[:600]).select(FEATURES)
    )


def test_text_costs_and_weights_reach_the_models(spark):
    rng = random.Random(0)
    texts = [" ".join(rng.sample(["my", "refund", "card", "is", "late"], 2)) for _ in range(400)]
    rows = [
        ("a", t, text, [None, 0.0, 5.0][t % 3], int("refund" in text))
        for t, text in enumerate(texts)
    ]
    df = spark.createDataFrame(rows, "shop string, time long, subject string, w double, class long")
    start = YAILSClassifier(text_attributes=["subject"], costs={1: 3})
    model = start.clone()
    for _, _, text, w, label in rows:
        model.learn_one({"subject": text}, label, w=1 if w is None else w)
    assert as_dict(train(df, **ROLES, model=start, weight="w")) == {"a": model.to_bytes()}
    assert [row["prediction"] for row in collected(score(df, model))] == [row[-1] for row in rows]


def test_no_rows_give_no_rows(df):
    assert predict_then_learn(df.where("time < 0"), **ROLES).collect() == []


def test_large_loads_are_cut_up_without_loss(monkeypatch):
    monkeypatch.setattr(parcels, "LOAD_BYTES", 800)
    table = pa.table({"n": range(1_050)})
    loads = list(parcels._loads(table.to_batches(50)))
    sealed = parcels.seal_all(table)
    assert len(loads) == len(sealed) == 11
    assert pa.Table.from_batches(loads) == table
    assert parcels.open_in_order(pa.table({"position": range(11), "rows": sealed})[::-1]) == table


def knowing(*labels):
    model = YAILSClassifier()
    for label in labels:
        model.learn_one({"price": 1.0, "tax": 1.0}, label)
    return model


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"key": "store"}, ValueError, "key column 'store' is not one of"),
        ({"order_by": []}, ValueError, "no order_by column"),
        ({"label": "basket"}, TypeError, "label column 'basket' cannot be of type array"),
        ({"features": None}, TypeError, "feature column 'basket' cannot be of type array"),
        ({"features": ["price", "class"]}, ValueError, "cannot be a feature too"),
        ({"model": ["yes"]}, TypeError, "do not fit the label column 'class'"),
        ({"model": [1.5]}, TypeError, "do not fit the label column 'class'"),
    ],
)
def test_a_mistake_is_named_before_any_job_runs(df, change, error, message):
    arguments = ROLES | {"features": FEATURES} | change
    arguments["model"] = knowing(*change.get("model", []))
    with pytest.raises(error, match=message):
        predict_then_learn(df.withColumn("basket", sf.array("price")), **arguments)


def test_score_names_its_mistakes(df):
    with pytest.raises(ValueError, match="none of the model's features"):
        score(df.drop("price"), knowing("a"))
    with pytest.warns(UserWarning, match="tax"):
        score(df, knowing("a"))
    with pytest.raises(TypeError, match="do not fit in one column"):
        score(df, knowing("a", 1), features="price")
    with pytest.raises(ValueError, match="'prediction' column already"):
        score(df.withColumn("Prediction", sf.lit(1)), knowing("a"), features="price")


def test_score_takes_a_scorecard(df, events, models):
    rules = YAILSClassifier.from_bytes(models["south"]).freeze()
    expected = [e | {"prediction": rules.predict_one(e)} for e in events]
    assert len({e["prediction"] for e in expected}) > 1
    assert collected(score(df, rules)) == expected
    assert collected(df.withColumn("prediction", sf.expr(rules.to_sql("spark")))) == expected
    empty = YAILSClassifier().freeze()
    assert score(df, empty).select("prediction").distinct().collect() == [(None,)]
