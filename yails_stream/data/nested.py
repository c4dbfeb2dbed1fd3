"""Columns of structs or dicts, as the flat columns that `values.flatten` names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from yails_stream.data.columns import in_row, is_from
from yails_stream.data.values import flatten, plain
from yails_stream.errors import InputError


def flat_columns(columns: Iterable[tuple[Any, Any]]) -> Mapping[Any, Any]:
    """Give each nested value a column. Where a row lacks one, it is unknown."""
    return flatten({name: fields(name, values) for name, values in columns})


def fields(name: Any, values: Any) -> Any:
    """Return a nested column as a dict of columns, and any other as it is."""
    dtype = getattr(values, "dtype", None)
    if getattr(dtype, "kind", "O") in "biufmM":  # NumPy's and pandas's numbers and times
        return values
    if is_from("polars", dtype, "Struct"):
        return fields(name, values.to_arrow())
    if is_from("pyarrow", getattr(dtype, "pyarrow_dtype", None), "StructType"):
        return fields(name, values.array.__arrow_array__())
    is_arrow = is_from("pyarrow", values, "Array", "ChunkedArray")
    if is_arrow and is_from("pyarrow", values.type, "StructType"):
        own = zip(values.type.names, values.flatten(), strict=True)
        return {key: fields(f"{name}.{key}", field) for key, field in own}
    holds_objects = isinstance(values, list | tuple) or str(dtype).lower() == "object"
    if not (holds_objects and any(issubclass(kind, Mapping) for kind in set(map(type, values)))):
        return values
    rows = [in_row(row, _flat_row, name, value) for row, value in enumerate(values)]
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: [row.get(key) for row in rows] for key in keys}


def _flat_row(name: Any, value: object) -> Mapping[str, Any]:
    if isinstance(value, Mapping):
        return {
            path.removeprefix(f"{name}."): each for path, each in flatten({name: value}).items()
        }
    if plain(name, value) is not None:
        raise InputError(name, "holds dicts in other rows, so it needs a dict or a null here")
    return {}
