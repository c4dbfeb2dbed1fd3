"""The parameters of a YAILS model, and their limits."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from yails_stream.arguments import check_choice, check_fraction, check_names, check_whole

# The order of each choice is its number in the kernels.
CHOICES = {
    "redundancy": ("dynamic", "static", "full"),
    "promote_on": ("predict", "label"),
    "combination": ("best", "vote"),
    "quality": ("m-estimate", "paper"),
    "search": ("sampled", "full"),
}
FRACTIONS = ("min_utility", "min_reliability", "match_threshold", "unknown_threshold")
RANGES = {
    "window": (1, 65536),
    "max_rules": (1, 8192),
    "max_conditions": (1, 8),
    "seed": (-(2**63), 2**63 - 1),
}

PAPER = {
    "promote_on": "predict",
    "combination": "best",
    "quality": "paper",
    "search": "full",
    "min_utility": 0.05,
    "min_reliability": 0.0,
    "match_threshold": 0.5,
    "max_rules": 256,
    "max_conditions": 6,
}


def checked(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters as plain values, or raise an error that names the bad one."""
    return {name: _check(name, value) for name, value in params.items()}


def _check(name: str, value: Any) -> Any:
    if name in CHOICES:
        return check_choice(name, value, CHOICES[name])
    if name in FRACTIONS:
        return check_fraction(name, value)
    if name in RANGES:
        return check_whole(name, value, *RANGES[name])
    return check_names(name, value)
