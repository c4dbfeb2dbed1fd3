"""Checks of a DataFrame's columns, made on the driver so that a mistake starts no job."""

from collections import Counter
from collections.abc import Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, types
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from yails_stream.data.nested import flat_columns
from yails_stream.data.values import flatten

PREDICTION = "prediction"

Names = str | Sequence[str]
Features = dict[str, str]  # each one's name, and the column that holds it

LABEL_TYPES = (
    types.StringType,
    types.BooleanType,
    types.IntegralType,
    types.FloatType,
    types.DoubleType,
)
VALUE_TYPES = (
    *LABEL_TYPES,
    types.DecimalType,
    types.DateType,
    types.TimestampType,
    types.TimestampNTZType,
)


def checked(
    df: DataFrame, role: str, names: Names, allowed: tuple[type, ...] = VALUE_TYPES
) -> list[str]:
    """The names as a list, if each is one column of a type that can play this role."""
    listed = [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if not listed:
        raise ValueError(f"there is no {role} column")
    counts = Counter(df.columns)
    for name in listed:
        if not counts[name]:
            raise ValueError(f"the {role} column {name!r} is not one of {df.columns}")
        if counts[name] > 1:
            raise ValueError(f"the {role} column {name!r} is in the DataFrame more than once")
        kind = df.schema[name].dataType
        if not isinstance(kind, allowed):
            raise TypeError(f"the {role} column {name!r} cannot be of type {kind.simpleString()}")
    return listed


def feature_types(df: DataFrame) -> dict[str, tuple[str, types.DataType]]:
    """The column and the type of each value, under the name that a model knows it by."""

    def fields(column: str, kind: types.DataType) -> object:
        if isinstance(kind, types.StructType):
            return {field.name: fields(column, field.dataType) for field in kind}
        return column, kind

    return dict(flatten({field.name: fields(field.name, field.dataType) for field in df.schema}))


def checked_features(df: DataFrame, names: Names) -> Features:
    """A name is that of a column, or the path of a struct's field. A struct stands for them all."""
    known, found = feature_types(df), Features()
    for name in [names] if isinstance(names, str) else names:
        own = [
            path
            for path, (column, _) in known.items()
            if name in (path, column)
            or (path.startswith(f"{name}.") and name.startswith(f"{column}."))
        ]
        if not own:
            raise ValueError(f"the feature column {name!r} is not one of {list(known)}")
        for path in own:
            found[path], kind = known[path]
            if not isinstance(kind, VALUE_TYPES):
                raise TypeError(
                    f"the feature column {path!r} cannot be of type {kind.simpleString()}"
                )
    checked(df, "feature", list(found.values()), (types.DataType,))
    return found


def select(rows: pa.Table, features: Features) -> pa.Table:
    flat = flat_columns((column, rows[column]) for column in features.values())
    return pa.table({name: flat[name] for name in features})


def by_position(df: DataFrame) -> DataFrame:
    """Spark parses the names of the columns that it hands to Python, and trips on a dot."""
    return df.toDF(*(f"_{position}" for position in range(len(df.columns))))


def with_prediction(df: DataFrame, kind: types.DataType) -> types.StructType:
    """The schema of the result."""
    if PREDICTION in (name.lower() for name in df.columns):
        raise ValueError(f"the DataFrame has a {PREDICTION!r} column already; rename or drop it")
    return types.StructType([*df.schema, types.StructField(PREDICTION, kind)])


def class_type(classes: Sequence[object]) -> types.DataType:
    """The type of a column that can hold these classes."""
    try:
        return from_arrow_type(pa.array(classes or [""]).type)
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(f"the model's classes do not fit in one column: {error}") from error


def check_classes_fit(classes: Sequence[object], label: types.StructField) -> None:
    """A trained model answers with its own classes, in a column of the label's type."""
    try:
        fit = pa.array(classes, to_arrow_type(label.dataType)).to_pylist() == list(classes)
    except (pa.ArrowException, OverflowError):
        fit = False
    if not fit:
        raise TypeError(
            f"the model's classes, such as {classes[:5]}, do not fit the label column "
            f"{label.name!r} of type {label.dataType.simpleString()}"
        )
