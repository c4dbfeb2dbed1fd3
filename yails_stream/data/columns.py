"""Read one column of NumPy, pandas, polars, pyarrow or Python values, as `plain` reads each."""

from __future__ import annotations

# pyarrow imports this at its first use, which fails once the main script has ended.
import concurrent.futures.thread  # noqa: F401
import re
import sys
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.data import cells
from yails_stream.data.decimals import shortest_decimals
from yails_stream.data.times import Duration, Moment, numpy_seconds
from yails_stream.data.values import (
    DURATION,
    MOMENT,
    NUMBER,
    Category,
    Value,
    as_category,
    check_date,
    is_no_seconds,
    is_number,
    plain,
    unit_of,
)
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.errors import InputError

Indices = NDArray[np.intp]
Read = Callable[[Any, object], Value]

_TYPE_OF_UNIT = {NUMBER: float, MOMENT: Moment, DURATION: Duration}
_NONE = type(None)
_ONLY_IN_POLARS = ("Object", "Int128", "UInt128")
_ARROW_TIMESTAMP = re.compile(
    r"^[1-9]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(?P<zone>Z|[+-]\d\d:\d\d)?)?$"
)


@dataclass(frozen=True)
class Numbers:
    """A column of numbers, or of dates or times in seconds, with `cells.UNKNOWN` for unknown."""

    numbers: cells.Cells
    unit: str = NUMBER

    def value(self, row: int) -> Value:
        number = _TYPE_OF_UNIT[self.unit](self.numbers[row])
        return number if number == number else None

    def take(self, rows: Indices) -> Numbers:
        return replace(self, numbers=self.numbers[rows])

    def holds_number(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.numbers)

    def check_dates(self, name: Any) -> None:
        if self.unit == NUMBER:
            for row in np.flatnonzero(is_no_seconds(self.numbers))[:1].tolist():
                in_row(row, check_date, name, self.value(row))

    def encode(
        self, vocabulary: Vocabulary, column: int, rows: slice, remember: bool
    ) -> cells.Cells:
        return self.numbers[rows]


@dataclass(frozen=True)
class Coded:
    """Any other column: plain values in order of first appearance, and each row's index there.

    `order` is None unless the column's type makes its feature nominal. It is empty for a
    categorical of numeric codes, and lists the categories of an ordered one, lowest first.
    """

    values: list[Value]
    indices: Indices
    order: tuple[Category, ...] | None = None

    @cached_property
    def units(self) -> list[str | None]:
        """`unit_of` each value."""
        return list(map(unit_of, self.values))

    def value(self, row: int) -> Value:
        return self.values[int(self.indices[row])]

    def take(self, rows: Indices) -> Coded:
        used, indices = _by_arrival(self.indices[rows])
        return Coded([self.values[index] for index in used.tolist()], indices, self.order)

    def holds_number(self) -> NDArray[np.bool_]:
        """Tell which rows hold a number, a date or a time."""
        return np.fromiter(map(bool, self.units), bool, len(self.units))[self.indices]

    def check_dates(self, name: Any) -> None:
        for index, unit in enumerate(self.units):
            try:
                if unit != MOMENT:
                    check_date(name, self.values[index])
            except InputError as error:
                raise InputError(name, error.problem, self.first_row(index)) from None

    def first_row(self, index: int) -> int:
        return int(np.argmax(self.indices == index))

    def encode(
        self, vocabulary: Vocabulary, column: int, rows: slice, remember: bool
    ) -> cells.Cells:
        indices = self.indices[rows]
        if len(self.values) > len(indices):  # ids: the cost follows these rows, not the column
            used, indices = np.unique(indices, return_inverse=True)
            places = np.arange(len(used))
        else:
            used = places = np.flatnonzero(np.bincount(indices))
        encoded = np.empty(indices.max(initial=0) + 1)
        encoded[places] = [
            vocabulary.cell(column, self.values[index], remember=remember)
            for index in used.tolist()
        ]
        return encoded[indices]


Column = Numbers | Coded


def read_column(name: Any, values: Any, *, nominal: bool = False, read: Read = plain) -> Column:
    """Check and read a column. A `nominal` one is always `Coded`, so whole numbers stay exact."""
    shape: Sequence[int] = getattr(values, "shape", ())
    if len(shape) == 2 and shape[1] == 1:  # labels often come as a frame of one column
        values = np.asarray(values)[:, 0]
    elif len(shape) > 1 or isinstance(values, Mapping | Set):
        raise InputError(name, f"is a {type(values).__name__}; expected one value for each row")
    if isinstance(values, np.ndarray):
        return _from_numpy(name, values, nominal, read)
    if is_from("pandas", values, "Series", "Index", "Categorical"):
        return _from_pandas(name, values, nominal, read)
    if is_from("pyarrow", values, "Array", "ChunkedArray"):
        return _from_arrow(name, values, nominal, read)
    if is_from("polars", values, "Series") and str(values.dtype) not in _ONLY_IN_POLARS:
        if values.dtype.is_float() or (values.dtype.is_integer() and not nominal):
            return _from_numpy(name, values.to_numpy(), nominal, read)
        return _from_arrow(name, values.to_arrow(), nominal, read)
    return _from_objects(name, list(values), nominal, read)


def is_from(package: str, value: object, *classes: str) -> bool:
    """Test a value's class without importing its package, which is slow to do for nothing."""
    module = sys.modules.get(package)
    return module is not None and isinstance(value, tuple([getattr(module, c) for c in classes]))


def to_cells(numbers: NDArray[Any]) -> cells.Cells:
    """Return an array of any shape and numeric type as float64, with one spelling of NaN."""
    if numbers.dtype.kind != "f":
        return numbers.astype(np.float64)
    wide = shortest_decimals(numbers) if numbers.itemsize < 8 else np.asarray(numbers, np.float64)
    unknown = np.isnan(wide)
    return np.where(unknown, cells.UNKNOWN, wide) if unknown.any() else wide


def in_row(row: int, check: Any, *arguments: Any) -> Any:
    """Make a call, and name the row in its `InputError`."""
    try:
        return check(*arguments)
    except InputError as error:
        raise InputError(error.field, error.problem, row) from None


def _from_numpy(name: Any, array: NDArray[Any], nominal: bool, read: Read) -> Column:
    kind = array.dtype.kind
    if isinstance(array, np.ma.MaskedArray):
        hidden = np.ma.getmaskarray(array).tolist()
        items = [None if hide else item for item, hide in zip(array.data, hidden, strict=True)]
        return _from_objects(name, items, nominal, read)
    if kind == "b" or (kind in "iu" and nominal):
        distinct, indices = _by_arrival(array)
        return Coded(distinct.tolist(), indices)
    if kind in "iuf":
        column = Numbers(to_cells(array))
    elif kind in "Mm":
        column = Numbers(to_cells(numpy_seconds(array)), MOMENT if kind == "M" else DURATION)
    else:
        return _from_objects(name, array.tolist(), nominal, read)
    if not nominal:
        return column
    distinct, indices = _by_arrival(column.numbers.view(np.int64))
    seen = Numbers(distinct.view(np.float64), column.unit)
    return Coded([seen.value(index) for index in range(len(distinct))], indices)


def _from_pandas(name: Any, series: Any, nominal: bool, read: Read) -> Column:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        codes = getattr(series, "array", series).codes
        categories = _from_pandas(name, dtype.categories, True, read)
        return _from_categorical(categories, codes, bool(dtype.ordered), nominal)
    if isinstance(dtype, np.dtype | pandas.SparseDtype):
        return _from_numpy(name, series.to_numpy(), nominal, read)
    in_python = isinstance(dtype, pandas.StringDtype) and dtype.storage == "python"
    if in_python or isinstance(dtype, pandas.IntervalDtype | pandas.PeriodDtype):
        return _from_objects(name, series.tolist(), nominal, read)
    import pyarrow as pa

    return _from_arrow(name, pa.array(series.array), nominal, read)


def _from_arrow(name: Any, array: Any, nominal: bool, read: Read) -> Column:
    import pyarrow as pa

    kind, types = array.type, pa.types
    if isinstance(array, pa.ChunkedArray):
        if types.is_string(kind) and array.num_chunks > 1:  # joined, they may pass 2 GB
            array = array.cast(pa.large_string())
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if getattr(kind, "extension_name", "").startswith("pandas."):  # intervals and periods
        return _from_pandas(name, array.to_pandas(), nominal, read)
    if types.is_dictionary(kind):
        categories = _from_arrow(name, array.dictionary, True, read)
        codes = array.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return _from_categorical(categories, codes, kind.ordered, nominal)
    if types.is_time(kind):
        ticks = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        array, kind = ticks.cast(pa.int64()).view(pa.duration(kind.unit)), pa.duration(kind.unit)
    is_time = types.is_timestamp(kind) or types.is_date(kind) or types.is_duration(kind)
    if is_time or types.is_floating(kind) or (types.is_integer(kind) and not nominal):
        return _from_numpy(name, array.to_numpy(zero_copy_only=False), nominal, read)
    is_text = types.is_string(kind) or types.is_large_string(kind)
    if is_text and not nominal and (moments := _as_timestamps(array)) is not None:
        return _from_arrow(name, moments, nominal, read)
    if is_text or types.is_integer(kind) or types.is_boolean(kind):  # plain as they are
        coded = array.dictionary_encode(null_encoding="encode")
        return Coded(coded.dictionary.to_pylist(), coded.indices.to_numpy().astype(np.intp))
    return _from_objects(name, array.to_pylist(), nominal, read)


def _as_timestamps(texts: Any) -> Any:
    """Read a log's endless timestamps at once, if all are in the form that Arrow reads as we do."""
    import pyarrow as pa
    import pyarrow.compute as pc

    first = next((text.as_py() for text in texts[:8] if text.is_valid), "")
    found = _ARROW_TIMESTAMP.fullmatch(first)
    if not found or pc.match_substring_regex(texts, _ARROW_TIMESTAMP.pattern).false_count:
        return None
    try:
        return texts.cast(pa.timestamp("us", "UTC" if found["zone"] else None))
    except pa.ArrowInvalid:
        return None


def _from_objects(name: Any, items: Sequence[Any], nominal: bool, read: Read) -> Column:
    types = set(map(type, items)) - {_NONE}
    if types == {float} and not nominal:
        return Numbers(to_cells(np.array(items, np.float64)))
    if types in ({str}, {bool}):
        positions = {item: index for index, item in enumerate(dict.fromkeys(items))}
        indices = np.fromiter(map(positions.__getitem__, items), np.intp, len(items))
        return Coded(list(positions), indices)
    values = [in_row(row, read, name, item) for row, item in enumerate(items)]
    if not nominal and set(map(type, values)) <= {int, float, _NONE}:
        return Numbers(to_cells(np.array(values, np.float64)))
    distinct: dict[tuple[type, Value], int] = {}  # by type, as True == 1
    found = [distinct.setdefault((type(value), value), len(distinct)) for value in values]
    return Coded([value for _, value in distinct], np.array(found, np.intp))


def _from_categorical(
    categories: Column, codes: NDArray[Any], ordered: bool, nominal: bool
) -> Coded:
    """`codes` are rows of `categories`, or -1 for unknown."""
    assert isinstance(categories, Coded)
    used, indices = _by_arrival(np.append(categories.indices, -1)[codes])
    values = [None if index < 0 else categories.values[index] for index in used.tolist()]
    column = Coded(values, indices)
    if nominal:
        return column
    if not ordered:
        has_codes = any(type(value) in (int, float) for value in categories.values)
        return replace(column, order=()) if has_codes else column
    known: list[Any] = [value for value in categories.values if value is not None]
    if all(map(is_number, known)) and known == sorted(known):  # they keep their own order
        return column
    return replace(column, order=tuple(map(as_category, known)))


def _by_arrival(keys: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the distinct whole numbers in order of first appearance, and each row's index."""
    import pyarrow as pa

    coded = pa.array(keys.astype(keys.dtype.newbyteorder("="), copy=False)).dictionary_encode()
    return coded.dictionary.to_numpy(zero_copy_only=False), coded.indices.to_numpy().astype(np.intp)
