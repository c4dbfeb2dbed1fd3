"""The model file: a versioned, checksummed JSON header and plain arrays. Nothing is unpickled.

    magic (8 bytes) | format version (u32) | header length (u32) | header | arrays | SHA-256

The header names the model's kind and lists each array's name, dtype and shape. All is
little-endian, and the checksum covers everything before it.
"""

from __future__ import annotations

import abc
import functools
import hashlib
import io
import json
import math
import os
import struct
import sys
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from yails_stream.errors import ModelFileError

FORMAT_VERSION = 3

Arrays = Mapping[str, NDArray[Any]]

# A migration takes the content of one format, and returns that of the next.
Migration = Callable[[dict[str, Any], Arrays], tuple[dict[str, Any], Arrays]]

_MAGIC = b"\x89YAILS\r\n"
_PREFIX = struct.Struct("<8sII")
_CHECKSUM_SIZE = 32
_DTYPES = ("|u1", "|b1", "<i2", "<u2", "<i4", "<i8", "<u8", "<f4", "<f8")


class Storable(abc.ABC):
    """Gives a model `save`, `load`, their in-memory forms, and pickling through the same bytes."""

    _file_kind: str
    _migrations: ClassVar[Mapping[int, Migration]] = {}  # by the format that each starts from

    @abc.abstractmethod
    def _dump(self) -> tuple[dict[str, Any], Arrays]:
        """Return what to store: JSON values, and arrays that nothing else will change."""

    @classmethod
    @abc.abstractmethod
    def _restore(cls, saved: dict[str, Any], arrays: Arrays) -> Self:
        """Check and rebuild what `_dump` returned. JSON lists arrive as tuples."""

    def to_bytes(self) -> bytes:
        """Return the model file's content. Equal models give equal bytes."""
        return pack(self._file_kind, *self._dump())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Rebuild a model from `to_bytes`, or raise a `ModelFileError`."""
        try:
            kind, saved, arrays = unpack(data)
            if kind != cls._file_kind:
                raise ModelFileError(f"the file holds a {kind} model, not a {cls._file_kind} one")
            for version in range(_PREFIX.unpack_from(data)[1], FORMAT_VERSION):
                if version in cls._migrations:
                    saved, arrays = cls._migrations[version](saved, arrays)
            return cls._restore(saved, arrays)
        except ModelFileError:
            raise
        except (
            ValueError,
            TypeError,
            LookupError,
            AttributeError,
            ArithmeticError,
            RecursionError,
        ) as error:
            raise ModelFileError(f"the model file's content is not valid: {error!r}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. Neither a crash nor a model that would not load replaces a good file."""
        data = self.to_bytes()
        if not sys.is_finalizing():  # loading needs imports, which have then stopped
            _library_class(type(self)).from_bytes(data)
        target = Path(path).resolve()
        partial = target.with_name(f"{target.name}.{uuid.uuid4().hex[:8]}.partial")
        try:
            # A model holds users' data, so a new file is for its owner only.
            with io.open(  # noqa: UP020 (a `__del__` may run after the built-in `open` has gone)
                partial, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)
            ) as file:
                if target.exists():
                    partial.chmod(target.stat().st_mode)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote, or raise a `ModelFileError`."""
        return cls.from_bytes(Path(path).read_bytes())

    def __getstate__(self) -> dict[str, Any]:
        """The model as its file, and beside it the attributes that a subclass or a user added."""
        kind = _library_class(type(self))
        plain, added = object.__new__(kind), dict(vars(self))
        vars(plain).update({name: added.pop(name) for name in _attribute_names(kind)})
        return {**added, "_model_file": plain.to_bytes()}

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        added = dict(state)
        plain = _library_class(type(self)).from_bytes(added.pop("_model_file"))
        if type(self) is _library_class(type(self)):  # the file may name a class below it
            self.__class__ = type(plain)
        vars(self).update(vars(plain), **added)


def _library_class(cls: type[Storable]) -> type[Storable]:
    """Return the class whose constructor takes the stored parameters, as a subclass's may not."""
    return next(base for base in cls.__mro__ if "_file_kind" in vars(base))


@functools.cache
def _attribute_names(cls: type[Storable]) -> list[str]:
    return list(vars(cls()))


def pack(kind: str, saved: Mapping[str, Any], arrays: Arrays) -> bytes:
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    header = json.dumps({"kind": kind, "model": saved, "arrays": layout}).encode()
    prefix = _PREFIX.pack(_MAGIC, FORMAT_VERSION, len(header))
    content = b"".join([prefix, header, *(array.tobytes() for array in arrays.values())])
    return content + hashlib.sha256(content).digest()


def is_of_kind(data: bytes, kind: str) -> bool:
    """Tell from how a header starts which class is to read the file, and to check it."""
    return data.startswith(json.dumps({"kind": kind})[:-1].encode(), _PREFIX.size)


def unpack(data: bytes) -> tuple[str, dict[str, Any], Arrays]:
    content = _verified(memoryview(data))
    offset = _PREFIX.size + _PREFIX.unpack_from(content)[2]
    header = with_tuples(json.loads(bytes(content[_PREFIX.size : offset])))
    arrays = {}
    for name, dtype, shape in header["arrays"]:
        if dtype not in _DTYPES or min(shape, default=0) < 0:
            raise ModelFileError(f"the model file's array {name!r} has no valid type or shape")
        arrays[name] = np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return header["kind"], header["model"], arrays


def _verified(data: memoryview) -> memoryview:
    if not _MAGIC.startswith(data[: len(_MAGIC)]):
        raise ModelFileError("this is not a yails-stream model file")
    if len(data) < _PREFIX.size + _CHECKSUM_SIZE:
        raise ModelFileError("the model file is cut short")
    version = _PREFIX.unpack_from(data)[1]
    if not 1 <= version <= FORMAT_VERSION:
        raise ModelFileError(
            f"the model file has format {version} and this release reads up to {FORMAT_VERSION}; "
            "upgrade yails-stream"
        )
    content = data[:-_CHECKSUM_SIZE]
    if hashlib.sha256(content).digest() != data[-_CHECKSUM_SIZE:]:
        raise ModelFileError("the model file is cut short or altered: its checksum does not match")
    return content


def with_tuples(value: Any) -> Any:
    """A label or a feature name may be a tuple, which JSON writes as a list."""
    if isinstance(value, list):
        return tuple(map(with_tuples, value))
    if isinstance(value, dict):
        return {key: with_tuples(item) for key, item in value.items()}
    return value
