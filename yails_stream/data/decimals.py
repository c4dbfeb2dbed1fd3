"""A float32 or a float16 means the decimal that it prints as: 30.2, not 30.200000762939453."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK = 1 << 14  # so that the passes over a block stay in the processor's cache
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
    if flat.dtype == np.float32:
        decimals = np.empty(len(flat))
        for start in range(0, len(flat), _BLOCK):
            decimals[start : start + _BLOCK] = _by_rounding(flat[start : start + _BLOCK])
    else:
        decimals = np.full(len(flat), np.nan)
    rest = np.flatnonzero(np.isnan(decimals) & ~np.isnan(flat))
    decimals[rest] = _by_printing(flat[rest])
    return decimals.reshape(numbers.shape, order=order)


def _by_rounding(numbers: NDArray[np.float32]) -> NDArray[np.float64]:
    """Round to the coarse step if that gives the float back, or else to one more place."""
    bits = numbers.view(np.int32)
    scales = _SCALES.take(bits >> 23 & 255)
    with np.errstate(invalid="ignore"):  # signalling NaNs
        coarse = np.rint(numbers * scales) / scales
        scales *= 10
        fine = np.rint(numbers * scales) / scales
    # The gap below a power of two is half as wide, so there the nearest decimal may not do.
    fine[bits & _FRACTION_BITS == 0] = np.nan
    np.copyto(coarse, numbers, where=numbers == 0)
    return np.where(coarse.astype(np.float32) == numbers, coarse, fine)


def _by_printing(numbers: NDArray[Any]) -> NDArray[np.float64]:
    distinct, positions = np.unique(numbers.view(f"u{numbers.itemsize}"), return_inverse=True)
    return distinct.view(numbers.dtype).astype("S").astype(np.float64)[positions]
