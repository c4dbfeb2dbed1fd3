"""One model per key: each row is predicted, and then learned if it has a label."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, SparkSession, types
from pyspark.sql.streaming.state import GroupState, GroupStateTimeout

from yails_stream import YAILSClassifier
from yails_stream.spark import columns, parcels
from yails_stream.spark.columns import PREDICTION, Names


def predict_then_learn(
    df: DataFrame,
    *,
    key: Names,
    order_by: Names,
    label: str,
    model: YAILSClassifier | None = None,
    features: Names | None = None,
    weight: str | None = None,
) -> DataFrame:
    """The rows, each with the `prediction` that its key's model made before learning it.

    On a streaming DataFrame the models live in the query's checkpointed state, and the query's
    output mode must be "append". `read_models` takes them out.

    Parameters
    ----------
    key
        The column or columns that say whose model a row belongs to.
    order_by
        The column or columns that order a key's rows within a micro-batch. Nulls come last. Ties
        keep the source's order: files by their paths, and each file's rows as they stand.
    label
        The column to learn. A row where it is null is only predicted.
    model
        Each new key starts with a copy of it, trained or not. It is not changed.
    features
        By default, every column that has none of the other roles.
    weight
        A numeric column that holds each row's weight. Null is 1.
    """
    learner = _Learner.checked(df, key, order_by, label, model, features, weight)
    schema = columns.with_prediction(df, df.schema[label].dataType)
    by_key = parcels.pack(df, learner.key).groupBy("key")

    def learn_batch(received: pa.Table) -> pa.Table:
        rows, _ = learner.run(learner.first_model, received)
        return pa.table({"rows": parcels.seal_all(rows)})

    def learn_micro_batch(
        _key: object, received: Iterable[pd.DataFrame], state: GroupState
    ) -> Iterator[pd.DataFrame]:
        (saved,) = state.getOption or (learner.first_model,)
        # Spark may cut one key's input into several frames.
        whole = pd.concat(received)
        rows, learned = learner.run(saved, pa.table({c: whole[c] for c in ("position", "rows")}))
        state.update((learned.to_bytes(),))
        yield pd.DataFrame({"rows": parcels.seal_all(rows)})

    if df.isStreaming:
        answered = by_key.applyInPandasWithState(
            learn_micro_batch,
            outputStructType="rows binary",
            stateStructType="model binary",
            outputMode="append",
            timeoutConf=GroupStateTimeout.NoTimeout,
        )
    else:
        answered = by_key.applyInArrow(learn_batch, "rows binary")
    return parcels.unpack(answered, schema)


def train(
    df: DataFrame,
    *,
    key: Names,
    order_by: Names,
    label: str,
    model: YAILSClassifier | None = None,
    features: Names | None = None,
    weight: str | None = None,
) -> DataFrame:
    """The models that `predict_then_learn` ends with on a batch DataFrame, as in `read_models`."""
    if df.isStreaming:
        raise ValueError("train takes a batch DataFrame; use predict_then_learn and read_models")
    learner = _Learner.checked(df, key, order_by, label, model, features, weight)
    packed = parcels.pack(df, learner.key)

    def train_one(received: pa.Table) -> pa.Table:
        _, learned = learner.run(learner.first_model, received)
        return pa.table({"key": received["key"][:1], "model": [learned.to_bytes()]})

    schema = types.StructType([packed.schema["key"]]).add("model", "binary")
    return packed.groupBy("key").applyInArrow(train_one, schema).select("key.*", "model")


def read_models(spark: SparkSession, checkpoint: str | os.PathLike[str]) -> DataFrame:
    """The models of a streaming query as of its last finished micro-batch.

    One row per key: the key's columns, then `model`, the bytes of the file that `save` writes.
    """
    state = spark.read.format("statestore").load(os.fspath(checkpoint))
    return state.select("key.key.*", "value.groupState.model")


@dataclass(frozen=True)
class _Learner:
    """All that a task needs to know."""

    key: list[str]
    order_by: list[str]
    label: str
    features: columns.Features
    weight: str | None
    first_model: bytes

    @staticmethod
    def checked(
        df: DataFrame,
        key: Names,
        order_by: Names,
        label: str,
        model: YAILSClassifier | None,
        features: Names | None,
        weight: str | None,
    ) -> "_Learner":
        key, order_by = columns.checked(df, "key", key), columns.checked(df, "order_by", order_by)
        columns.checked(df, "label", label, columns.LABEL_TYPES)
        if weight is not None:
            columns.checked(df, "weight", weight, (types.NumericType,))
        if features is None:
            features = [name for name in df.columns if name not in {*key, *order_by, label, weight}]
        used = columns.checked_features(df, features)
        if label in used:
            raise ValueError(f"the label {label!r} cannot be a feature too")
        model = YAILSClassifier() if model is None else model
        columns.check_classes_fit(model.classes, df.schema[label])
        return _Learner(key, order_by, label, used, weight, model.to_bytes())

    def run(self, saved: bytes, received: pa.Table) -> tuple[pa.Table, YAILSClassifier]:
        """Take a saved model through one key's parcels, in one compiled call."""
        rows = parcels.open_in_order(received)
        rows = rows.sort_by([(pc.field(name), "ascending") for name in self.order_by])
        model, labels = YAILSClassifier.from_bytes(saved), rows[self.label]
        weights = None if self.weight is None else rows[self.weight].fill_null(1)
        X = columns.select(rows, self.features)
        answers = model.predict_then_learn_many(X, labels, w=weights)
        return rows.append_column(PREDICTION, answers.cast(labels.type)), model
