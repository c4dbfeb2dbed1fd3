"""Bitsets: arrays of 64-bit words, eight to a block, with a bit per remembered example or rule."""

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numpy.typing import NDArray

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import WIDTH, load, popcounts, primitive, spread, store, total

Bits = NDArray[np.int64]


def n_words(n_bits: int) -> int:
    return -(-n_bits // (64 * WIDTH)) * WIDTH


@primitive(lambda word: types.int64(types.int64))
def popcount(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.ctpop(word)


@primitive(lambda word: types.int64(types.int64))
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


@primitive(lambda number: types.int64(types.float64))
def float_bits(context: Any, builder: Any, signature: Any, number: Any) -> Any:
    return builder.bitcast(number, ir.IntType(64))


@primitive(lambda packed, index: types.float64(packed, types.int64))
def packed_float(context: Any, builder: Any, signature: Any, packed: Any, index: Any) -> Any:
    """Read one of the float64s that `struct.pack` wrote."""
    data = context.make_helper(builder, signature.args[0], packed).data
    return builder.load(builder.gep(builder.bitcast(data, ir.DoubleType().as_pointer()), [index]))


@small_kernel
def has(bits: Bits, index: int) -> bool:
    return bits[index >> 6] >> (index & 63) & 1 == 1


@small_kernel
def put(bits: Bits, index: int, value: bool) -> None:
    bits[index >> 6] = bits[index >> 6] & ~(1 << (index & 63)) | value << (index & 63)


@kernel
def count_both(bits: Bits, others: Bits) -> int:
    counts = spread(0)
    for block in range(len(bits) // WIDTH):
        counts += popcounts(load(bits, block) & load(others, block))
    return int(total(counts))


@kernel
def count(bits: Bits) -> int:
    return count_both(bits, bits)


@kernel
def clear(bits: Bits) -> None:
    for block in range(len(bits) // WIDTH):
        store(bits, block, spread(0))


@kernel
def copy(bits: Bits, others: Bits) -> None:
    for block in range(len(bits) // WIDTH):
        store(bits, block, load(others, block))


@kernel
def unite(bits: Bits, others: Bits) -> None:
    for block in range(len(bits) // WIDTH):
        store(bits, block, load(bits, block) | load(others, block))


@kernel
def both(result: Bits, bits: Bits, others: Bits) -> None:
    for block in range(len(bits) // WIDTH):
        store(result, block, load(bits, block) & load(others, block))


@kernel
def subtract(bits: Bits, others: Bits) -> None:
    for block in range(len(bits) // WIDTH):
        store(bits, block, load(bits, block) & (load(others, block) ^ -1))


@kernel
def list_members(bits: Bits, members: NDArray[np.int32]) -> int:
    """Write the set bits' indices into `members`, and return how many there are."""
    n_members = 0
    for word in range(len(bits)):
        remaining = bits[word]
        while remaining:
            members[n_members] = word * 64 + lowest_bit(remaining)
            n_members += 1
            remaining &= remaining - 1
    return n_members
