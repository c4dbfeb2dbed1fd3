"""Read the columns of a backfill, and add the derived ones in the caller's kind of frame."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from yails_stream.data.columns import Coded, is_from
from yails_stream.data.frames import Frame, Table
from yails_stream.data.nested import fields
from yails_stream.data.values import Value, flatten
from yails_stream.errors import InputError
from yails_stream.profiles.kernels import Floats


def read_each(table: Table, name: str, read: Callable[[Value], Any]) -> list[Any]:
    """Read a nominal column, each distinct value once."""
    column = table.columns.get(name)
    if not isinstance(column, Coded):
        raise InputError(name, "is not a column of the frame")
    distinct = []
    for index, value in enumerate(column.values):
        try:
            distinct.append(read(value))
        except InputError as error:
            raise InputError(name, error.problem, column.first_row(index)) from None
    return [distinct[index] for index in column.indices.tolist()]


def warn_if_unsorted(name: str, times: Sequence[float]) -> None:
    """Rows count in their order, so a frame in another order than time's is surely a mistake."""
    known = np.array([time for time in times if time == time])
    places = np.argsort(known, kind="stable")
    is_far = np.abs(places - np.arange(len(known))) > 10 + len(known) // 10
    if is_far.sum() > len(known) // 4:
        message = f"the rows are far from the order of {name!r}; sort the frame by it first"
        warnings.warn(message, stacklevel=3)


def flattened(frame: Frame) -> Frame:
    """Put a column for each value of a nested column in its place, as `flatten` names them."""
    read = {name: fields(name, frame[name]) for name in _names(frame)}
    nested = {name: own for name, own in read.items() if isinstance(own, dict)}
    flat = {
        name: values if isinstance(values, list) else values.to_pylist()
        for name, values in flatten(nested).items()
    }
    return _joined(frame, flat, list(nested)) if nested else frame


def with_columns(frame: Frame, names: Sequence[str], features: Floats, dropped: list[str]) -> Frame:
    if is_from("pandas", frame, "DataFrame"):  # as one block, which needs no copy
        derived = sys.modules["pandas"].DataFrame(features, frame.index, names, copy=False)
        return _joined(frame, derived, dropped)
    return _joined(frame, dict(zip(names, features.T, strict=True)), dropped)


def _joined(frame: Frame, columns: Any, dropped: list[str]) -> Frame:
    """Add some columns, in which NaN is null, and drop others."""
    if is_from("pandas", frame, "DataFrame"):
        pandas = sys.modules["pandas"]
        added = pandas.DataFrame(columns, frame.index)
        return pandas.concat([frame.drop(columns=dropped), added], axis=1)
    if is_from("polars", frame, "DataFrame"):
        added = sys.modules["polars"].DataFrame(columns, nan_to_null=True)
        return frame.hstack(added).drop(dropped)
    if is_from("pyarrow", frame, "Table", "RecordBatch"):
        pyarrow = sys.modules["pyarrow"]
        for name, values in columns.items():
            frame = frame.append_column(name, pyarrow.array(values, from_pandas=True))
        return frame.drop_columns(dropped)
    return {name: frame[name] for name in _names(frame) if name not in dropped} | columns


def _names(frame: Frame) -> list[Any]:
    if is_from("pyarrow", frame, "Table", "RecordBatch"):
        return list(frame.column_names)
    if isinstance(frame, np.ndarray):
        return list(frame.dtype.names or ())
    return list(frame if isinstance(frame, Mapping) else frame.columns)
