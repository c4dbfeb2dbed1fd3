"""Read pandas, polars and pyarrow frames column by column, and answer in the caller's own kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from yails_stream.data import cells
from yails_stream.data.values import (
    MAX_WEIGHT,
    Label,
    Value,
    check_label,
    check_name,
    check_weight,
    check_width,
    plain,
)
from yails_stream.data.vocabulary import Vocabulary, is_number
from yails_stream.errors import InputError

Frame = Any
Series = Any
Indices = NDArray[np.intp]
NO_LABEL = -1
_CHUNK_CELLS = 1 << 17


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, with NaN for unknown."""

    numbers: cells.Cells

    def value(self, row: int) -> Value:
        number = float(self.numbers[row])
        return number if number == number else None

    def holds_number(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.numbers)

    def encode(
        self, vocabulary: Vocabulary, column: int, rows: slice, remember: bool
    ) -> cells.Cells:
        return self.numbers[rows]


@dataclass(frozen=True)
class Coded:
    """Any other column, as plain values and each row's index among them."""

    values: list[Value]
    indices: Indices

    def value(self, row: int) -> Value:
        return self.values[int(self.indices[row])]

    def holds_number(self) -> NDArray[np.bool_]:
        return np.array([is_number(value) for value in self.values], bool)[self.indices]

    def encode(
        self, vocabulary: Vocabulary, column: int, rows: slice, remember: bool
    ) -> cells.Cells:
        indices = self.indices[rows]
        encoded = np.empty(len(self.values))
        for index in np.flatnonzero(np.bincount(indices)).tolist():
            encoded[index] = vocabulary.cell(column, self.values[index], remember=remember)
        return encoded[indices]


class Table:
    """A frame whose every value has been checked."""

    def __init__(self, X: Frame, nominal: frozenset[Any]) -> None:
        self._frame = nw.from_native(X, eager_only=True)
        self.n_rows = len(self._frame)
        check_width(len(self._frame.columns))
        self.columns = _read_features(self._frame, nominal)

    def row(self, row: int) -> dict[Any, Value]:
        return {name: column.value(row) for name, column in self.columns.items()}

    def encode(self, vocabulary: Vocabulary, rows: slice, *, remember: bool = False) -> cells.Cells:
        """Return cells by feature and row, in the vocabulary's column order."""
        encoded = np.empty((len(vocabulary.names), len(range(self.n_rows)[rows])))
        for column, name in enumerate(vocabulary.names):
            found = self.columns.get(name)
            encoded[column] = (
                found.encode(vocabulary, column, rows, remember) if found else cells.ABSENT
            )
        return encoded

    def read_labels(self, y: Series, *, optional: bool = False) -> tuple[list[Label], Indices]:
        """Return the classes in order of arrival, and each row's index there or NO_LABEL."""
        coded = _read_coded("label", self._as_series("label", y), _read_label)
        known: dict[Label, int] = {}
        indices = np.full(len(coded.values), NO_LABEL)
        for index, value in enumerate(coded.values):
            if value is None and optional:
                continue
            try:
                indices[index] = known.setdefault(check_label(value), len(known))
            except InputError as error:
                row = int(np.argmax(coded.indices == index))
                raise InputError("label", error.problem, row) from None
        return list(known), indices[coded.indices]

    def read_weights(self, w: Series | float | None) -> cells.Cells:
        if w is None or np.isscalar(w):
            return np.full(self.n_rows, check_weight(1.0 if w is None else w))
        column = _read_feature(self._as_series("weight", w), nominal=False)
        if isinstance(column, Numbers) and np.all(
            (column.numbers >= 0) & (column.numbers <= MAX_WEIGHT)
        ):
            return np.array(column.numbers)
        rows = range(self.n_rows)
        return np.array([_in_row(row, check_weight, column.value(row)) for row in rows], float)

    def label_series(self, classes: Sequence[Label], indices: Indices) -> Series:
        """Return one label per row, null for NO_LABEL, with the frame's index."""
        from river.utils import dataframe

        labels = [*classes, None] if not classes or NO_LABEL in indices else list(classes)
        if self._frame.implementation.is_pandas_like():
            pandas = nw.get_native_namespace(self._frame)
            # Left to itself, pandas would turn 1 into 1.0 beside a null or a float.
            mixed = len({type(label) for label in labels}) > 1
            distinct = pandas.Series(labels, dtype=object if mixed else None).array
            index = nw.maybe_get_index(self._frame)
            return pandas.Series(distinct.take(indices), index, distinct.dtype, copy=False)
        distinct = dataframe.to_native_series(labels, name="prediction", like=self._frame)
        return dataframe.into_series(distinct)[indices % len(labels)].to_native()

    def probability_frame(self, classes: Sequence[Label], probabilities: cells.Cells) -> Frame:
        """Return one column per class, with the frame's index."""
        from river.utils import dataframe

        return dataframe.to_native_frame(probabilities, like=self._frame, columns=classes)

    def _as_series(self, field: str, values: Series) -> Any:
        if len(values) != self.n_rows:
            raise InputError(field, f"has {len(values)} values for {self.n_rows} rows")
        series = nw.from_native(values, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            return series
        import pandas as pd

        dtype = None if isinstance(values, np.ndarray) else object  # keep 1 beside 1.5 an int
        return nw.from_native(pd.Series(values, dtype=dtype), series_only=True)


def chunks(start: int, stop: int, n_features: int) -> list[slice]:
    """Cut a range of rows into pieces whose cells stay in the processor's cache."""
    step = max(1, _CHUNK_CELLS // max(1, n_features))
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def _read_features(frame: nw.DataFrame[Any], nominal: frozenset[Any]) -> dict[Any, Numbers | Coded]:
    schema = frame.schema
    if not all(_is_numeric(dtype) and name not in nominal for name, dtype in schema.items()):
        return {
            check_name(name): _read_feature(frame.get_column(name), name in nominal)
            for name in schema
        }
    from river.utils import dataframe

    # Taking a pandas frame apart costs more than answering a hundred of its rows.
    numbers = dataframe.to_numpy(frame) if schema else np.empty((0, 0))
    return {check_name(name): Numbers(numbers[:, column]) for column, name in enumerate(schema)}


def _is_numeric(dtype: nw.dtypes.DType) -> bool:
    return dtype.is_float() or dtype.is_integer()


def _read_feature(series: nw.Series[Any], nominal: bool) -> Numbers | Coded:
    if nominal or not _is_numeric(series.dtype):
        return _read_coded(series.name, series)
    return Numbers(np.asarray(series.to_numpy(), np.float64))


def _read_label(field: str, value: object) -> Any:
    return check_label(value) if isinstance(value, tuple) else plain(field, value)


def _read_coded(
    field: Any, series: nw.Series[Any], read: Callable[[Any, object], Value] = plain
) -> Coded:
    """Values come in order of first appearance."""
    if (
        series.dtype in (nw.Object, nw.Unknown, nw.Decimal)
        or series.dtype.is_nested()
        or _holds_objects(series)
    ):
        values = [_in_row(row, read, field, value) for row, value in enumerate(series.to_list())]
        distinct: dict[tuple[type, Value], int] = {}
        indices = [distinct.setdefault((type(value), value), len(distinct)) for value in values]
        return Coded([value for _, value in distinct], np.array(indices, np.intp))
    import pyarrow as pa

    array = series.to_arrow()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()  # its own order is not that of first appearance
    array = array.dictionary_encode(null_encoding="encode")
    values = [plain(field, value) for value in array.dictionary.to_pylist()]
    return Coded(values, array.indices.to_numpy().astype(np.intp))


def _holds_objects(series: nw.Series[Any]) -> bool:
    """Narwhals calls a pandas object column text after a look at its first rows only."""
    return series.implementation.is_pandas_like() and bool(series.to_native().dtype == object)


def _in_row(row: int, check: Any, *arguments: Any) -> Any:
    try:
        return check(*arguments)
    except InputError as error:
        raise InputError(error.field, error.problem, row) from None
