"""Eight numbers that kernels add, multiply or mask at once.

The hot loops run over one or two machine vectors, where a loop that LLVM vectorises by itself
spends longer on its checks than on its work. LLVM splits these vectors to suit any processor, and
the results are the same on all.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
Lanes = Any  # for annotations


class LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def primitive(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Define an operation by its result type, and by the instructions that compute it."""

    def define(generate: Callable[..., Any]) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return generate(context, builder, signature, *arguments)

        type_callable(generate)(lambda context: result)
        lower_builtin(generate, types.VarArg(types.Any))(lower)
        return generate

    return define


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), WIDTH)(order))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: LanesType) -> Any:
    if isinstance(kind, LanesType):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    number = context.cast(builder, value, kind, lanes.element)
    return _shuffle(builder, builder.insert_element(empty, number, cgutils.int32_t(0)), [0] * WIDTH)


def _call(builder: Any, name: str, result: ir.Type, vector: Any) -> Any:
    full_name = f"llvm.{name}.v{WIDTH}{vector.type.element.intrinsic_name}"
    signature = ir.FunctionType(result, [vector.type])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, full_name), [vector]
    )


def _address(context: Any, builder: Any, kind: types.Array, array: Any, block: Any) -> Any:
    view = context.make_array(kind)(context, builder, array)
    start = builder.mul(block, block.type(WIDTH))
    if context.enable_boundscheck:
        for index in (start, builder.add(start, block.type(WIDTH - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    vector = context.get_value_type(LanesType(kind.dtype))
    return builder.bitcast(builder.gep(view.data, [start]), vector.as_pointer())


@primitive(lambda array, block: LanesType(array.dtype)(array, types.int64))
def load(context: Any, builder: Any, signature: Any, array: Any, block: Any) -> Any:
    """load(array, block): the eight numbers from `block * 8` on."""
    return builder.load(_address(context, builder, signature.args[0], array, block), align=4)


@primitive(lambda array, block, lanes: types.none(array, types.int64, LanesType(array.dtype)))
def store(context: Any, builder: Any, signature: Any, array: Any, block: Any, lanes: Any) -> Any:
    """store(array, block, lanes)"""
    builder.store(lanes, _address(context, builder, signature.args[0], array, block), align=4)
    return context.get_dummy_value()


@primitive(lambda number: LanesType(number))
def spread(context: Any, builder: Any, signature: Any, number: Any) -> Any:
    """spread(number): eight copies."""
    return _spread(context, builder, number, signature.args[0], signature.return_type)


@primitive(lambda lane: LanesType(types.float32)(types.int64))
def in_lane(context: Any, builder: Any, signature: Any, lane: Any) -> Any:
    """in_lane(lane): 1 in that lane, if there is one, and 0 in the others."""
    numbers = ir.VectorType(ir.IntType(64), WIDTH)(list(range(WIDTH)))
    wanted = _spread(context, builder, lane, types.int64, LanesType(types.int64))
    is_wanted = builder.icmp_signed("==", numbers, wanted)
    return builder.uitofp(is_wanted, context.get_value_type(signature.return_type))


@primitive(lambda word: LanesType(types.float32)(types.int64))
def flags(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    """flags(word): 1 or 0 in each lane, as the word's eight lowest bits are."""
    masks = ir.VectorType(ir.IntType(32), WIDTH)([1 << lane for lane in range(WIDTH)])
    copies = _spread(context, builder, word, types.int64, LanesType(types.int32))
    is_set = builder.icmp_signed("==", builder.and_(copies, masks), masks)
    return builder.uitofp(is_set, context.get_value_type(signature.return_type))


@primitive(lambda lanes, kind: LanesType(kind.dtype))
def as_float(context: Any, builder: Any, signature: Any, lanes: Any, kind: Any) -> Any:
    """as_float(lanes, np.float32): the same numbers, as floats of that width."""
    source, target = signature.args[0].element, signature.return_type
    resize = builder.fpext if target.element.bitwidth > source.bitwidth else builder.fptrunc
    convert = builder.sitofp if isinstance(source, types.Integer) else resize
    return convert(lanes, context.get_value_type(target))


@primitive(lambda lanes, kind: LanesType(kind.dtype))
def view(context: Any, builder: Any, signature: Any, lanes: Any, kind: Any) -> Any:
    """view(lanes, np.int32): the same bits, read as another type."""
    return builder.bitcast(lanes, context.get_value_type(signature.return_type))


@primitive(lambda array, index: types.none(array, types.int64))
def prefetch(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    """prefetch(array, index): start to bring an item or a row into the cache. Any index is safe."""
    held = context.make_array(signature.args[0])(context, builder, array)
    offset = builder.mul(index, builder.extract_value(held.strides, 0))
    address = cgutils.pointer_add(builder, held.data, offset, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data
    return context.get_dummy_value()


@primitive(lambda array, index, pair: types.none(array, types.int64, types.complex64))
def add_pair(context: Any, builder: Any, signature: Any, array: Any, index: Any, pair: Any) -> Any:
    """add_pair(array, index, pair): `array[index] += pair`, with both halves in one instruction."""
    held = context.make_array(signature.args[0])(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, index, held.nitems)
    vector = ir.VectorType(ir.FloatType(), 2)(ir.Undefined)
    for half in range(2):
        number = builder.extract_value(pair, half)
        vector = builder.insert_element(vector, number, cgutils.int32_t(half))
    address = builder.bitcast(builder.gep(held.data, [index]), vector.type.as_pointer())
    builder.store(builder.fadd(builder.load(address, align=4), vector), address, align=4)
    return context.get_dummy_value()


@primitive(lambda lanes: lanes)
def sqrt(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    return _call(builder, "sqrt", lanes.type, lanes)


@primitive(lambda lanes: lanes)
def popcounts(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    return _call(builder, "ctpop", lanes.type, lanes)


@primitive(lambda lanes: types.int64)
def total(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    """Add up whole numbers."""
    return _call(builder, "vector.reduce.add", lanes.type.element, lanes)


def _fold(builder: Any, lanes: Any, combine: Callable[[Any, Any], Any]) -> Any:
    """Combine the lanes in one fixed order, so that floats round alike on every processor."""
    for distance in (4, 2, 1):
        lanes = combine(lanes, _shuffle(builder, lanes, [i ^ distance for i in range(WIDTH)]))
    return builder.extract_element(lanes, cgutils.int32_t(0))


def _larger(builder: Any, lanes: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", lanes, other), lanes, other)


@primitive(lambda lanes: lanes.element)
def float_total(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, builder.fadd)


@primitive(lambda lanes: lanes.element)
def largest(context: Any, builder: Any, signature: Any, lanes: Any) -> Any:
    return _fold(builder, lanes, functools.partial(_larger, builder))


@primitive(lambda lanes, lower, upper: types.int64)
def between(context: Any, builder: Any, signature: Any, lanes: Any, *bounds: Any) -> Any:
    """between(lanes, lower, upper): a bit for each lane, set if it is within both bounds."""
    kind = signature.args[0]
    lower, upper = (_spread(context, builder, bound, kind.element, kind) for bound in bounds)
    compare = builder.fcmp_ordered if isinstance(kind.element, types.Float) else builder.icmp_signed
    is_inside = builder.and_(compare("<=", lower, lanes), compare("<=", lanes, upper))
    return builder.zext(builder.bitcast(is_inside, ir.IntType(WIDTH)), ir.IntType(64))


@primitive(lambda lanes, other: lanes)
def maximum(context: Any, builder: Any, signature: Any, lanes: Any, other: Any) -> Any:
    other = _spread(context, builder, other, signature.args[1], signature.args[0])
    return _larger(builder, lanes, other)


def _define_operator(name: str, on_integers: str, on_floats: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return left if isinstance(left, LanesType) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, other = signature.args
        instruction = getattr(
            builder, on_floats if isinstance(lanes.element, types.Float) else on_integers
        )
        return instruction(arguments[0], _spread(context, builder, arguments[1], other, lanes))

    for function in (getattr(operator, name), getattr(operator, "i" + name.rstrip("_"))):
        type_callable(function)(lambda context: typer)
        lower_builtin(function, LanesType, types.Any)(lower)


_define_operator("add", "add", "fadd")
_define_operator("sub", "sub", "fsub")
_define_operator("mul", "mul", "fmul")
_define_operator("truediv", "sdiv", "fdiv")
_define_operator("and_", "and_", "")
_define_operator("or_", "or_", "")
_define_operator("xor", "xor", "")
_define_operator("lshift", "shl", "")
_define_operator("rshift", "ashr", "")
