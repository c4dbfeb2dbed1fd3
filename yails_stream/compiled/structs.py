"""How kernels see Python's arrays.

Passing numba a dozen arrays costs more than a whole prediction, and so does counting references to
them. So a `Struct` lists its numbers and its arrays' addresses in one table, a kernel takes that
table's address, and `state.labels` in a kernel reads the table. Python owns all the memory;
kernels allocate none.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, ClassVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)
from numpy.typing import NDArray

from yails_stream.compiled.compiling import fingerprint

_CACHE_LINE = 64
# A type's name is in the key of numba's cache.
_FINGERPRINT = fingerprint(Path(__file__).parents[1] / "yails/kernels")


class Field:
    """One number in a `Struct`, or one array whose dimensions are named sizes."""

    def __init__(self, dtype: type, dimensions: tuple[str, ...], saved: bool) -> None:
        self.dtype = np.dtype(dtype)
        self.dimensions = dimensions
        self.saved = saved
        self.code = self.dtype.kind
        self.slot = 0
        element = numba.from_dtype(self.dtype)
        self.numba_type = types.Array(element, len(dimensions), "C") if dimensions else element

    def __get__(self, struct: Struct, owner: type) -> Any:
        return struct.numbers[self.code][self.slot]  # an array, in the instance, shadows this


class Number(Field):
    def __set__(self, struct: Struct, value: Any) -> None:
        struct.numbers[self.code][self.slot] = value


def number(dtype: type = np.int64, *, saved: bool = False) -> Any:
    return Number(dtype, (), saved)


def array(dtype: type, *dimensions: str, saved: bool = False) -> Any:
    return Field(dtype, dimensions, saved)


class StructType(types.Type):  # type: ignore[misc]
    pass


_FIELDS: dict[str, dict[str, Field]] = {}


class Struct:
    """Numbers and zeroed arrays that Python and kernels both reach by attribute."""

    fields: ClassVar[dict[str, Field]]
    numba_type: ClassVar[StructType]
    n_slots: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls.fields = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        cls.n_slots = 0
        for field in cls.fields.values():
            field.slot = cls.n_slots
            cls.n_slots += 1 + len(field.dimensions)
        cls.numba_type = StructType(f"{cls.__name__}_{_FINGERPRINT}")
        _FIELDS[cls.numba_type.name] = cls.fields

    def __init__(self, sizes: dict[str, int]) -> None:
        self.table = np.zeros(self.n_slots, np.int64)
        self.numbers = {"i": self.table.data, "f": self.table.view(np.float64).data}
        self.address: int = self.table.ctypes.data
        self.resize(sizes)

    @classmethod
    def shapes(cls, sizes: dict[str, int]) -> dict[str, tuple[int, ...]]:
        return {
            name: tuple(sizes[dimension] for dimension in field.dimensions)
            for name, field in cls.fields.items()
            if field.dimensions
        }

    @classmethod
    def bytes_needed(cls, sizes: dict[str, int]) -> int:
        shapes = cls.shapes(sizes).items()
        return sum(math.prod(shape) * cls.fields[name].dtype.itemsize for name, shape in shapes)

    def along(self, dimension: str) -> list[NDArray[Any]]:
        """Return a view of each array that has this dimension, with that dimension first."""
        return [
            np.moveaxis(vars(self)[name], field.dimensions.index(dimension), 0)
            for name, field in self.fields.items()
            if dimension in field.dimensions
        ]

    def resize(self, sizes: dict[str, int]) -> None:
        """Allocate the arrays, or grow them and keep their content."""
        for name, shape in self.shapes(sizes).items():
            field, old = self.fields[name], vars(self).get(name)
            if old is not None and old.shape == shape:
                continue
            new = _aligned_zeros(shape, field.dtype)
            if old is not None:
                new[tuple(map(slice, old.shape))] = old
            self.table[field.slot : field.slot + 1 + len(shape)] = (new.ctypes.data, *shape)
            vars(self)[name] = new


def _aligned_zeros(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


register_model(StructType)(models.OpaqueModel)


@infer_getattr
class _StructAttributes(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: StructType, name: str) -> Any:
        return _FIELDS[struct.name][name].numba_type


@unbox(StructType)  # type: ignore[untyped-decorator]
def _unbox_address(struct: StructType, address: Any, boxer: Any) -> Any:
    return NativeValue(boxer.pyapi.long_as_voidptr(address))


def _slot_pointer(builder: Any, table: Any, slot: int, element: Any) -> Any:
    pointer = builder.gep(
        builder.bitcast(table, cgutils.intp_t.as_pointer()), [cgutils.intp_t(slot)]
    )
    return builder.bitcast(pointer, element.as_pointer())


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, struct: StructType, table: Any, name: str) -> Any:
    field = _FIELDS[struct.name][name]
    element = context.get_data_type(numba.from_dtype(field.dtype))
    if not field.dimensions:
        return builder.load(_slot_pointer(builder, table, field.slot, element))

    def load(offset: int, kind: ir.Type) -> Any:
        value = builder.load(_slot_pointer(builder, table, field.slot + offset, kind))
        # Arrays move only between calls, so these loads may be lifted out of loops.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    shape = [load(1 + axis, cgutils.intp_t) for axis in range(len(field.dimensions))]
    strides = [cgutils.intp_t(field.dtype.itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    view = context.make_array(field.numba_type)(context, builder)
    data = load(0, element.as_pointer())
    context.populate_array(
        view, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return view._getvalue()


@lower_setattr_generic(StructType)  # type: ignore[untyped-decorator]
def _write_field(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    field = _FIELDS[signature.args[0].name][name]
    value = context.cast(builder, arguments[1], signature.args[1], field.numba_type)
    builder.store(value, _slot_pointer(builder, arguments[0], field.slot, value.type))
