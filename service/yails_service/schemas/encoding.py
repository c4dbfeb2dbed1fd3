"""A reply as JSON."""

import orjson
from pydantic_core import to_json


def to_bytes(reply: object) -> bytes:
    try:
        return orjson.dumps(reply)
    except orjson.JSONEncodeError:
        # This is slower, but can write a category that is an integer beyond 64 bits.
        return to_json(reply, inf_nan_mode="null")
