"""Tensors of the Open Inference Protocol, as JSON or in its binary extension."""

import base64
import math
import struct
from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NotRequired

import numpy as np
from pydantic import Field
from pydantic_core import from_json
from typing_extensions import TypedDict

from yails_service.errors import InvalidError
from yails_service.schemas.values import Text
from yails_stream.data.decimals import shortest_decimals

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip

_LENGTH = struct.Struct("<I")  # comes before each element of a binary BYTES tensor
# MLServer's clients say how each element is encoded. These leave it as it is.
_PLAIN_CONTENT = ("np", "pd", "str", "datetime")
_DECODERS: dict[str, Callable[[Any], Any]] = {
    "pd_json": from_json,
    "base64": lambda text: base64.b64decode(text, validate=True).decode(),
}


class TensorParameters(TypedDict, total=False):
    binary_data_size: Annotated[int, Field(ge=0)]
    content_type: Text | None


class TensorMetadata(TypedDict):
    name: Text
    datatype: Datatype
    shape: Annotated[list[int], Field(max_length=8)]


class Tensor(TensorMetadata):
    data: NotRequired[list[Any]]
    parameters: NotRequired[TensorParameters | None]


def read_columns(tensors: list[Tensor], binary: bytes) -> dict[str, list[Any]]:
    """Each tensor is one feature, with a value for every row."""
    columns: dict[str, list[Any]] = {}
    start = 0
    for tensor in tensors:
        name, shape = tensor["name"], tensor["shape"]
        size = (tensor.get("parameters") or {}).get("binary_data_size")
        if size is None:
            values = list(_flatten(tensor.get("data", [])))
        else:
            values = _unpack(tensor, binary[start : start + size])
            start += size
        if name in columns:
            raise _fault(tensor, "is given twice")
        if any(length != 1 for length in shape[1:]):
            raise _fault(tensor, "must have shape [rows] or [rows, 1]: send one input per feature")
        if len(values) != math.prod(shape):
            raise _fault(tensor, f"has {len(values)} values, which does not fit its shape")
        if len(values) != len(next(iter(columns.values()), values)):
            raise _fault(tensor, "has another number of rows than the first input")
        columns[name] = _decoded(tensor, values)
    return columns


def pack(datatype: Datatype, values: list[Any]) -> bytes:
    if datatype == "BYTES":
        return b"".join(_LENGTH.pack(len(text)) + text for text in map(str.encode, values))
    return np.array(values, _dtype(datatype)).tobytes()


def _decoded(tensor: Tensor, values: list[Any]) -> list[Any]:
    """Return the values that the sender had before they became a tensor."""
    content = (tensor.get("parameters") or {}).get("content_type")
    if content in _DECODERS:
        try:
            return [None if value is None else _DECODERS[content](value) for value in values]
        except (ValueError, TypeError):
            raise _fault(tensor, f"has an element that is not {content} text") from None
    if content is not None and content not in _PLAIN_CONTENT:
        known = ", ".join([*_PLAIN_CONTENT, *_DECODERS])
        raise _fault(tensor, f"has the content type {content!r}; expected one of {known}")
    if tensor["datatype"] == "BOOL":
        return [bool(value) if value in (0, 1) else value for value in values]
    if tensor["datatype"] in ("FP16", "FP32"):
        return _narrow_floats(values, _dtype(tensor["datatype"]))
    return values


def _narrow_floats(values: list[Any], dtype: np.dtype[Any]) -> list[Any]:
    """Clients widen a float32 0.3 to 0.30000001192092896. Any other number stays as written."""
    wide = np.array([value if type(value) is float else math.nan for value in values])
    with np.errstate(over="ignore"):
        narrow = wide.astype(dtype)
    decoded = zip(
        values, (narrow == wide).tolist(), shortest_decimals(narrow).tolist(), strict=True
    )
    return [decimal if was_widened else value for value, was_widened, decimal in decoded]


def _unpack(tensor: Tensor, raw: bytes) -> list[Any]:
    try:
        if tensor["datatype"] == "BYTES":
            return list(_texts(raw))
        values: list[Any] = np.frombuffer(raw, _dtype(tensor["datatype"])).tolist()
    except (ValueError, struct.error):
        raise _fault(tensor, f"is not binary {tensor['datatype']} data") from None
    return values


def _texts(raw: bytes) -> Iterator[str]:
    end = 0
    while end < len(raw):
        start = end + _LENGTH.size
        end = start + _LENGTH.unpack_from(raw, end)[0]
        if end > len(raw):
            raise ValueError("cut short")
        yield raw[start:end].decode()


def _dtype(datatype: Datatype) -> np.dtype[Any]:
    return np.dtype(datatype.lower().replace("fp", "float")).newbyteorder("<")


def _flatten(data: list[Any]) -> Iterator[Any]:
    for item in data:
        if isinstance(item, list):
            yield from _flatten(item)
        else:
            yield item


def _fault(tensor: Tensor, fault: str) -> InvalidError:
    return InvalidError(f"input {tensor['name']!r} {fault}", field=tensor["name"])
