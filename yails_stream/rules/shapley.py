"""Share a rule's points among its conditions, as Shapley values."""

from __future__ import annotations

from typing import Any

from numba.extending import register_jitable

# Gauss and Legendre's rule on [0, 1], which is exact for the 8 conditions that a rule may have
_NODES = (0.06943184420297371, 0.33000947820757187, 0.6699905217924281, 0.9305681557970262)
_WEIGHTS = (0.17392742256872692, 0.32607257743127305, 0.32607257743127305, 0.17392742256872692)


@register_jitable(_nrt=False)  # type: ignore[untyped-decorator]
def share_out(met: Any, usual: Any, n_conditions: int, parts: Any) -> float:
    """Write each condition's part in a rule of one point, and return the base's part.

    `met` is 1 or 0 for each condition, and `usual` the share of examples that meet it. They are
    taken to be independent. The parts and the base add up to 1 if the rule matches, and else to 0.

    >>> parts = [0.0, 0.0]
    >>> share_out([1, 1], [0.5, 0.1], 2, parts), [round(part, 9) for part in parts]
    (0.05, [0.275, 0.675])
    """
    base = 1.0
    for index in range(n_conditions):
        base, parts[index] = base * usual[index], 0.0
    for turn in range(4):
        node, product = _NODES[turn], _WEIGHTS[turn]
        for index in range(n_conditions):
            product *= usual[index] + node * (met[index] - usual[index])
        for index in range(n_conditions if product else 0):
            surprise = met[index] - usual[index]
            parts[index] += product * surprise / (usual[index] + node * surprise)
    return base
