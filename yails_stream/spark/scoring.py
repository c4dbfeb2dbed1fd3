"""One model answers every row, and learns nothing."""

import warnings
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type

from yails_stream import RuleSet, YAILSClassifier
from yails_stream.spark import columns
from yails_stream.spark.columns import PREDICTION, Names


def score(
    df: DataFrame, model: YAILSClassifier | RuleSet, *, features: Names | None = None
) -> DataFrame:
    """The rows of a batch or streaming DataFrame, each with the model's `prediction`.

    The model is sent as it is now. `features` defaults to the columns that it has learned from,
    or that a `RuleSet` tests; every other column is only passed on.
    """
    used = columns.checked_features(df, _known(df, model) if features is None else features)
    kind = columns.class_type(model.classes)
    schema, arrow_kind = columns.with_prediction(df, kind), to_arrow_type(kind)
    names, saved = df.columns, df.sparkSession.sparkContext.broadcast(_packed(model))

    def score_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        copy = _unpacked(saved.value)
        for batch in batches:
            rows = pa.table(batch.rename_columns(names))
            answers = copy.predict_many(columns.select(rows, used)).cast(arrow_kind)
            yield from rows.append_column(PREDICTION, answers).to_batches()

    return columns.by_position(df).mapInArrow(score_partition, schema)


def _packed(model: YAILSClassifier | RuleSet) -> bytes | str:
    if isinstance(model, RuleSet):
        return model.to_json()
    # If queries promoted rules, a row's answer would depend on the rest of its partition.
    return model.clone({"promote_on": "label"}, include_attributes=True).to_bytes()


def _unpacked(saved: bytes | str) -> YAILSClassifier | RuleSet:
    return RuleSet.from_json(saved) if isinstance(saved, str) else YAILSClassifier.from_bytes(saved)


def _known(df: DataFrame, model: YAILSClassifier | RuleSet) -> list[str]:
    if isinstance(model, RuleSet):
        learned = list({each.feature: 0 for rule in model.rules for each in rule.conditions})
    else:
        learned = [feature.name for feature in model.features]
    given = columns.feature_types(df)
    if not learned:  # It gives every row the same answer, whichever column it is shown.
        return [name for name in given if isinstance(given[name][1], columns.VALUE_TYPES)][:1]
    known = [name for name in given if name in learned]
    if not known:
        raise ValueError(f"the DataFrame has none of the model's features, such as {learned[:5]}")
    if absent := [name for name in learned if name not in known]:
        message = f"no column for the model's features {absent[:5]}: conditions on them will fail"
        warnings.warn(message, stacklevel=3)
    return known
