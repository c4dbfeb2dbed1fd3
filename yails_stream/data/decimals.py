"""A float32 or a float16 means the decimal that it prints as: 30.2, not 30.200000762939453."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.compiled.compiling import cached_jit

_FRACTION_BITS = (1 << 23) - 1

# By a float32's exponent bits: the finest decimal places whose step is still wider than the gap
# between neighbouring floats, so that at most one such decimal stands for each.
_PLACES = np.ceil(-np.log10(2.0 ** (np.arange(256) - 150))) - 1
# Within these, a float32 times a power of ten is exact in a float64. NaN marks the rest.
_SCALES = np.where((_PLACES >= 0) & (_PLACES <= 11), 10.0 ** _PLACES.clip(0, 11), np.nan)


def shortest_decimal(number: np.floating[Any]) -> float:
    """
    >>> shortest_decimal(np.float32(30.2))
    30.2
    """
    return float(np.format_float_scientific(number, unique=True))


def shortest_decimals(numbers: NDArray[Any]) -> NDArray[np.float64]:
    """Return `shortest_decimal` of each, without printing any but the very large or small."""
    order: Any = "F" if numbers.flags.f_contiguous else "C"
    flat = numbers.ravel(order)
    decimals = np.empty(len(flat))
    if flat.dtype != np.float32:
        decimals = _by_printing(flat)
    elif _by_rounding(np.require(flat, requirements=["C", "A", "W"]), decimals):
        rest = np.flatnonzero(np.isnan(decimals) & ~np.isnan(flat))
        decimals[rest] = _by_printing(flat[rest])
    return decimals.reshape(numbers.shape, order=order)


def compile_kernel() -> None:
    shortest_decimals(np.zeros(1, np.float32))


@partial(cached_jit, nopython=True, nogil=True, error_model="numpy")
def _by_rounding(numbers: NDArray[np.float32], decimals: NDArray[np.float64]) -> bool:
    """Round to the coarse step if that gives the float back, or else to one more place.

    Leave NaN where neither is sure, and return whether there is any.
    """
    bits, has_nan = numbers.view(np.int32), False
    for index in range(len(numbers)):
        number, scale = numbers[index], _SCALES[bits[index] >> 23 & 255]
        coarse = np.rint(number * scale) / scale
        fine = np.rint(number * scale * 10) / (scale * 10)
        if not bits[index] & _FRACTION_BITS:
            fine = np.nan  # the gap below a power of two is narrower, so the nearest may not do
        decimal = coarse if np.float32(coarse) == number else fine
        decimals[index] = decimal if number else number
        has_nan |= decimals[index] != decimals[index]
    return has_nan


def _by_printing(numbers: NDArray[Any]) -> NDArray[np.float64]:
    distinct, positions = np.unique(numbers.view(f"u{numbers.itemsize}"), return_inverse=True)
    return distinct.view(numbers.dtype).astype("S").astype(np.float64)[positions]
