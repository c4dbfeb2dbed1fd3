"""Spark gives what the library gives alone, and so does a rule set's SQL there.

One file, so that one session serves every test. Its tasks run in the driver's Java process, unless
SPARK_TEST_EXECUTORS asks for executors of their own.
"""

import datetime
import decimal
import os
import random
import shutil
from collections import defaultdict

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyspark.errors import StreamingQueryException
from pyspark.sql import functions as sf

from benchmarks.cluster import local_spark
from tests.rules import databases, test_sql
from tests.rules.examples import telling, text_scorecard
from tests.support import QUICK_JAVA, require
from yails_stream import Interval, YAILSClassifier, compile_kernels
from yails_stream.spark import parcels, predict_then_learn, read_models, score, train

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

ROLES = {"key": "shop", "order_by": "time", "label": "class"}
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
def spark():
    require(shutil.which("java"), "Java")
    compile_kernels()  # Once here, not in every worker.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAVA_TOOL_OPTIONS", QUICK_JAVA)
        with local_spark(int(os.environ.get("SPARK_TEST_EXECUTORS", 0)), partitions=2) as session:
            # A key's rows arrive in pieces, and from several partitions.
            session.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", 100)
            session.conf.set("spark.sql.files.minPartitionNum", 2)
            session.conf.set("spark.sql.adaptive.enabled", False)
            yield session


@pytest.fixture(scope="module")
def df(spark, folder):
    return spark.read.parquet(f"{folder}/events")


def run_query(df, folder, fail_in=None):
    """Learn each file of `folder`/events as one micro-batch."""

    def write(rows, number):
        pq.write_table(rows.toArrow(), folder / f"answers/{number}.parquet")
        if number == fail_in:  # The new models are written, and the batch is not yet committed.
            raise RuntimeError("at the worst moment")

    (folder / "answers").mkdir(exist_ok=True)
    events = df.sparkSession.readStream.schema(df.schema).option("maxFilesPerTrigger", 1)
    answered = predict_then_learn(events.parquet(f"{folder}/events"), **ROLES)
    query = answered.writeStream.foreachBatch(write)
    query = query.option("checkpointLocation", f"{folder}/checkpoint")
    query.trigger(availableNow=True).start().awaitTermination()


def in_time_order(rows):
    return sorted(rows, key=lambda row: row["time"])


def collected(df):
    return in_time_order(df.toArrow().to_pylist())


def as_dict(models):
    assert models.columns == ["shop", "model"]
    return {shop: bytes(model) for shop, model in models.collect()}


def test_a_batch_equals_the_library(df, answered):
    assert collected(predict_then_learn(df, **ROLES)) == answered
    right = [row["prediction"] == row["class"] for row in answered if row["class"]]
    assert sum(right) / len(right) > 0.7


def test_the_papers_learner_equals_the_library(df, events):
    predictions, _ = by_library(events, YAILSClassifier.paper())
    found = collected(predict_then_learn(df, **ROLES, model=YAILSClassifier.paper()))
    assert {row["time"]: row["prediction"] for row in found} == predictions


def test_a_stream_that_fails_and_starts_again_equals_the_library(df, folder, answered, models):
    with pytest.raises(StreamingQueryException, match="at the worst moment"):
        run_query(df, folder, fail_in=1)
    assert (folder / "checkpoint/state/0/0/2.delta").exists()
    assert not (folder / "checkpoint/commits/1").exists()

    run_query(df, folder)
    assert in_time_order(pq.read_table(folder / "answers").to_pylist()) == answered
    assert as_dict(read_models(df.sparkSession, folder / "checkpoint")) == models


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
    for model in YAILSClassifier(), YAILSClassifier().freeze():
        assert {row["prediction"] for row in collected(score(df, model))} == {None}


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


class TestSQL:
    """The tests that every engine passes, and those of Spark's own types."""

    @pytest.fixture(scope="class")
    @staticmethod
    def database(spark):
        return databases.Spark(spark.newSession())

    test_conditions = staticmethod(test_sql.test_each_condition_on_each_type_of_column)
    test_dates = staticmethod(test_sql.check_other_spellings_of_a_date)
    test_bounds = staticmethod(test_sql.test_a_value_on_a_bound_falls_on_the_right_side)
    test_awkward_text = staticmethod(test_sql.test_awkward_text_and_names)
    test_words = staticmethod(test_sql.test_words)
    test_many_letters = staticmethod(test_sql.test_more_letters_to_fold_than_calls_can_be_nested)
    test_missing_column = staticmethod(test_sql.test_a_missing_column_is_an_error)
    test_ties = staticmethod(test_sql.test_a_scorecard_with_an_expert_and_exact_ties)
    test_large_scores = staticmethod(test_sql.test_large_scores_do_not_overflow)
    test_where = staticmethod(test_sql.test_the_expression_fits_in_other_statements)

    def test_many_words(self, database):
        card, rows = text_scorecard(n_rules=1000, n_rows=20)
        database.load(rows)
        assert database.run(card.to_sql("spark")) == list(map(card.predict_one, rows))

    def test_own_types(self, database):
        rows = [{"a": "x", "b": "2"}, {"a": "X", "b": "2"}, {"a": "X", "b": "1"}]
        database.load(rows, {"a": "STRING COLLATE UTF8_LCASE", "b": "INTERVAL DAY"})
        assert database.run(telling("a = x", "b > 86400").to_sql("spark")) == [0, 1, -1]

    def test_what_would_be_misread_is_refused(self, database):
        database.load([{"a": "1-2"}], {"a": "INTERVAL YEAR TO MONTH"})
        with pytest.raises(Exception, match="cast the column a to INTERVAL DAY TO SECOND"):
            database.run(telling("a > 1").to_sql("spark"))
        with pytest.raises(ValueError, match="for a setting"):
            telling([Interval("${a}", 1.0)]).to_sql("spark")
