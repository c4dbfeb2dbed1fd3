"""A scoreboard's arrays as JSON: each is `{"dtype", "shape", "base64"}`, under its field's name."""

from base64 import b64decode, b64encode
from typing import Any, TypeVar

import numpy as np

Record = TypeVar("Record")


def pack(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        content = b64encode(value.tobytes()).decode()
        return {"dtype": value.dtype.str, "shape": value.shape, "base64": content}
    if isinstance(value, tuple):
        return {name: pack(field) for name, field in _fields(value).items()}
    return value


def unpack(like: Record, saved: Any) -> Record:
    """`like` is a record of the kind that was packed."""
    value = saved
    if isinstance(like, np.ndarray):
        value = np.frombuffer(b64decode(saved["base64"]), saved["dtype"]).reshape(saved["shape"])
    elif isinstance(like, tuple):
        value = type(like)(*(unpack(field, saved[name]) for name, field in _fields(like).items()))
    record: Record = value
    return record


def n_bytes(value: object) -> int:
    if isinstance(value, tuple | list):
        return sum(map(n_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


def _fields(record: Any) -> dict[str, Any]:
    return dict(record._asdict())
