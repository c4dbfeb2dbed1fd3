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


def to_flags(bits: Bits) -> NDArray[np.bool_]:
    """Unpack the last axis, for Python."""
    return np.unpackbits(bits.view(np.uint8), axis=-1, bitorder="little").view(np.bool_)


def from_flags(flags: NDArray[np.bool_], n_words: int) -> Bits:
    packed = np.zeros((*flags.shape[:-1], 8 * n_words), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view(np.int64)


@primitive(lambda word: types.int64(types.int64))
def popcount(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.ctpop(word)


@primitive(lambda word: types.int64(types.int64))
def lowest_bit(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.cttz(word, ir.IntType(1)(0))


@primitive(lambda word: types.int64(types.int64))
def leading_zeros(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.ctlz(word, ir.IntType(1)(0))


@primitive(lambda number: types.int64(types.float64))
def float_bits(context: Any, builder: Any, signature: Any, number: Any) -> Any:
    return builder.bitcast(number, ir.IntType(64))


@primitive(lambda word: types.float64(types.int64))
def bits_float(context: Any, builder: Any, signature: Any, word: Any) -> Any:
    return builder.bitcast(word, ir.DoubleType())


@primitive(lambda word, count: types.int64(types.int64, types.int64))
def shift_down(context: Any, builder: Any, signature: Any, word: Any, count: Any) -> Any:
    """Shift right, filling with zeros whatever the sign."""
    return builder.lshr(word, count)


@small_kernel
def next_up(number: float) -> float:
    return bits_float(float_bits(number + 0.0) + (1 if number >= 0 else -1))


@small_kernel
def put(bits: Bits, index: int, value: bool) -> None:
    bits[index >> 6] = bits[index >> 6] & ~(1 << (index & 63)) | value << (index & 63)


@small_kernel
def byte(bits: Bits, block: int) -> int:
    """Return the eight bits from `block * 8` on."""
    return int(bits[np.uint32(block) >> 3] >> 8 * (block & 7) & 255)


@kernel
def list_blocks(bits: Bits, blocks: NDArray[np.int32]) -> int:
    """Write the indices of the bytes that have a set bit, with a place to spare. Count them."""
    n_blocks = 0
    for word in range(len(bits)):
        for offset in range(8 if bits[word] else 0):
            blocks[np.uint32(n_blocks)] = 8 * word + offset
            n_blocks += bits[word] >> 8 * offset & 255 != 0
    return n_blocks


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
    """Write the set bits' indices into `members`, which has `WIDTH` places to spare. Count them."""
    n_members = 0
    for word in range(len(bits)):
        remaining = bits[word]
        stop = n_members + popcount(remaining)
        while n_members < stop:  # in strides, since the end of a loop is hard to predict
            for index in range(WIDTH):
                members[n_members + index] = word * 64 + lowest_bit(remaining)
                remaining &= remaining - 1
            n_members += WIDTH
        n_members = stop
    return n_members
