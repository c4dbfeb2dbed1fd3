"""Names and categories as the bytes that kernels hash and keep, and back."""

from __future__ import annotations

import json
from typing import Any

from yails_stream.data.values import Category
from yails_stream.storage.model_file import with_tuples
from yails_stream.yails.kernels import scalars
from yails_stream.yails.kernels.scalars import Spelled
from yails_stream.yails.kernels.values import SPELLING_HEAD

_STRING, _JSON, _SPLIT_TEXT = (
    bytes([kind]) for kind in (scalars.STRING, scalars.JSON, scalars.SPLIT_TEXT)
)


def spell(value: Category) -> Any:
    """Return a category as an object that a kernel reads as just that category."""
    if isinstance(value, str):
        return Spelled(_STRING + _utf8(value))
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return value
    return spell_as_json(value)


def spell_as_json(value: Any) -> Spelled:
    return Spelled(_JSON + json.dumps(value).encode())


def spell_name(name: Any) -> Any:
    """Names that are one key of a dict, such as 1 and 1.0, get one spelling."""
    if isinstance(name, bool) or (isinstance(name, float) and name.is_integer()):
        name = int(name)
    return spell_as_json(name) if isinstance(name, tuple) else spell(name)


def spell_text(text: str, words: list[str]) -> Spelled:
    distinct = " ".join(dict.fromkeys(words))
    return Spelled(_SPLIT_TEXT + _utf8(text) + bytes([scalars.WORD_MARK]) + _utf8(distinct))


def _utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def write_entry(name: Any, value: Any) -> bytes:
    """Spell a name and a value that are settled, as `kernels.values.add` does."""
    (name_kind, name_bytes), (value_kind, value_bytes) = _parts(name), _parts(value)
    head = bytes([name_kind, *len(name_bytes).to_bytes(2, "little"), value_kind])
    return head + name_bytes + value_bytes


def _parts(settled: Any) -> tuple[int, bytes]:
    if isinstance(settled, Spelled):
        return settled[0], settled[1:]
    kind = scalars.BOOLEAN if isinstance(settled, bool) else scalars.INTEGER
    return kind, int(settled).to_bytes(8, "little", signed=True)


def read_entry(spelling: bytes) -> tuple[Any, Any]:
    """Return the name and the value that an entry spells."""
    end_of_name = SPELLING_HEAD + int.from_bytes(spelling[1:3], "little")
    name = _read(spelling[0], spelling[SPELLING_HEAD:end_of_name])
    return name, _read(spelling[3], spelling[end_of_name:])


def _read(kind: int, data: bytes) -> Any:
    if kind == scalars.STRING:
        return data.decode(errors="surrogatepass")
    if kind == scalars.JSON:
        return with_tuples(json.loads(data))
    whole = int.from_bytes(data, "little", signed=True)
    return bool(whole) if kind == scalars.BOOLEAN else whole
