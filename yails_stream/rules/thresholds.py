"""Choose thresholds that are short to print and still exact."""

from __future__ import annotations

import math

import numpy as np
from numba.extending import register_jitable

# Each is exact in a float64, so scaling a whole number by one rounds as parsing its digits would.
_POWERS_OF_TEN = np.array([float(10**exponent) for exponent in range(23)])


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def short_threshold(below: float, above: float) -> float:
    """Return a number with few digits such that `below <= number < above`.

    >>> short_threshold(0.0431, 0.0562), short_threshold(22.0, 23.0), short_threshold(-3.0, 8.0)
    (0.05, 22.0, 0.0)
    """
    if below <= 0.0 < above:
        return 0.0
    middle = below / 2 + above / 2
    if not math.isfinite(middle):
        return below
    for exponent in range(-22, 23):
        power = _POWERS_OF_TEN[abs(exponent)]
        steps = np.floor(middle * power if exponent > 0 else middle / power)
        for digits in (steps, steps + 1.0):
            number = digits / power if exponent > 0 else digits * power
            if below <= number < above:
                return float(number)
    return below
