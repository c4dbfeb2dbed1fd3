"""How kernels see Python's arrays.

Passing numba a dozen arrays costs more than a whole prediction, and so does counting references to
them. So a `Struct` lists its numbers and its arrays' addresses in one table, a kernel takes that
table's address, and `state.labels` in a kernel reads the table. Python owns all the memory;
kernels allocate none.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator, Mapping
from struct import Struct as Layout
from typing import Any, ClassVar, Self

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

_CACHE_LINE = 64


class Field:
    """One place in a `Struct`'s table."""

    numba_type: Any
    slot = 0
    n_slots = 1


class Number(Field):
    def __init__(self, default: float) -> None:
        self.default = default
        self.code = "f" if isinstance(default, float) else "i"
        self.numba_type = types.float64 if self.code == "f" else types.int64

    def __get__(self, struct: Struct, owner: type) -> Any:
        return struct.numbers[self.code][self.slot]

    def __set__(self, struct: Struct, value: Any) -> None:
        struct.numbers[self.code][self.slot] = value


class Array(Field):
    def __init__(self, dtype: Any, dimensions: tuple[str, ...]) -> None:
        self.dtype = np.dtype(dtype)
        self.dimensions = dimensions
        self.n_slots = 1 + len(dimensions)
        self.layout = Layout(f"{self.n_slots}q")  # its address and its shape
        self.numba_type = types.Array(numba.from_dtype(self.dtype), len(dimensions), "C")

    def shape(self, sizes: Mapping[str, int]) -> tuple[int, ...]:
        return tuple(map(sizes.__getitem__, self.dimensions))


class Part(Field):
    def __init__(self, kind: type[Struct]) -> None:
        self.kind = kind
        self.numba_type = kind.numba_type


def number(default: float = 0) -> Any:
    """Declare an int64 or, if the default is a float, a float64."""
    return Number(default)


def array(dtype: Any, *dimensions: str) -> Any:
    """Declare a zeroed array whose dimensions are named sizes."""
    return Array(dtype, dimensions)


def part(kind: type[Struct]) -> Any:
    """Declare a struct within this one."""
    return Part(kind)


class StructType(types.Type):  # type: ignore[misc]
    pass


_FIELDS: dict[str, dict[str, Field]] = {}


class Struct:
    """Numbers, arrays and other structs that Python and kernels both reach by attribute.

    A part that is not given is made with the same sizes.
    """

    fields: ClassVar[dict[str, Field]]
    arrays: ClassVar[dict[str, Array]]
    numba_type: ClassVar[StructType]
    n_slots: ClassVar[int]

    def __init_subclass__(cls) -> None:
        cls.fields = {name: field for name, field in vars(cls).items() if isinstance(field, Field)}
        cls.arrays = {name: field for name, field in cls.fields.items() if isinstance(field, Array)}
        cls.n_slots = 0
        for field in cls.fields.values():
            field.slot = cls.n_slots
            cls.n_slots += field.n_slots
        cls.numba_type = StructType(cls.__name__)
        _FIELDS[cls.numba_type.name] = cls.fields

    def __init__(self, sizes: Mapping[str, int], **parts: Struct) -> None:
        self.table = np.zeros(self.n_slots, np.int64)
        self.numbers = {"i": self.table.data, "f": self.table.view(np.float64).data}
        self.address: int = _address(self.table)
        self.sizes = dict(sizes)
        self._made: list[Struct] = []
        for name, field in self.fields.items():
            if isinstance(field, Number):
                setattr(self, name, field.default)
            elif isinstance(field, Array):
                self._allocate(name, field)
            elif isinstance(field, Part):
                if name not in parts:
                    parts[name] = field.kind(sizes)
                    self._made.append(parts[name])
                vars(self)[name] = parts[name]
                self.table[field.slot] = parts[name].address

    @classmethod
    def of(cls, **arrays: NDArray[Any]) -> Self:
        """Return a struct of only arrays, which it takes as they are."""
        struct = cls.__new__(cls)
        struct.table = np.zeros(cls.n_slots, np.int64)
        struct.numbers = {"i": struct.table.data}
        struct.address, struct._made = _address(struct.table), []
        for name, field in cls.arrays.items():
            held = np.ascontiguousarray(arrays[name], field.dtype)
            struct._hold(name, field, held, _address(held))
        return struct

    @classmethod
    def bytes_needed(cls, sizes: Mapping[str, int]) -> int:
        """Return the size of the struct's own arrays."""
        fields = cls.arrays.values()
        return sum(math.prod(field.shape(sizes)) * field.dtype.itemsize for field in fields)

    def family(self) -> Iterator[Struct]:
        """Yield this struct and the parts that it made, and theirs."""
        yield self
        for made in self._made:
            yield from made.family()

    @property
    def nbytes(self) -> int:
        return sum(vars(each)[name].nbytes for each in self.family() for name in each.arrays)

    def resize(self, sizes: Mapping[str, int]) -> None:
        """Change the sizes throughout the family. Each array keeps what still fits."""
        changed = {name for name, size in sizes.items() if self.sizes.get(name) != size}
        for struct in self.family() if changed else ():
            struct.sizes.update(sizes)
            for name, field in struct.arrays.items():
                if not changed.isdisjoint(field.dimensions):
                    old, new = vars(struct)[name], struct._allocate(name, field)
                    common = tuple(map(slice, map(min, old.shape, new.shape)))
                    new[common] = old[common]

    def along(self, dimension: str) -> list[NDArray[Any]]:
        """Return a view of each array that has this dimension, with that dimension first."""
        return [
            np.moveaxis(vars(self)[name], field.dimensions.index(dimension), 0)
            for name, field in self.arrays.items()
            if dimension in field.dimensions
        ]

    def _allocate(self, name: str, field: Array) -> NDArray[Any]:
        """Return zeros that start on a cache line."""
        shape = field.shape(self.sizes)
        memory = np.zeros(math.prod(shape) * field.dtype.itemsize + _CACHE_LINE, np.uint8)
        address = _address(memory)
        start = -address % _CACHE_LINE
        return self._hold(
            name, field, np.ndarray(shape, field.dtype, memory, start), address + start
        )

    def _hold(self, name: str, field: Array, held: NDArray[Any], address: int) -> NDArray[Any]:
        vars(self)[name] = held
        field.layout.pack_into(self.numbers["i"], 8 * field.slot, address, *held.shape)
        return held


def _address(array: NDArray[Any]) -> int:
    if array.size and array.flags.writeable:  # several times quicker than asking NumPy
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))
    return int(array.ctypes.data)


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
    return builder.bitcast(builder.gep(table, [cgutils.intp_t(8 * slot)]), element.as_pointer())


@lower_getattr_generic(StructType)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: Any, struct: StructType, table: Any, name: str) -> Any:
    field = _FIELDS[struct.name][name]

    def load(offset: int, kind: ir.Type) -> Any:
        value = builder.load(_slot_pointer(builder, table, field.slot + offset, kind))
        if not isinstance(field, Number):
            # Arrays and parts move only between calls, so these loads may be lifted out of loops.
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if not isinstance(field, Array):
        return load(0, context.get_value_type(field.numba_type))
    element = context.get_data_type(field.numba_type.dtype)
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
