"""The parameters of a YAILS model, and their limits."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, ParamSpec

from yails_stream.arguments import check_choice, check_fraction, check_names, check_whole
from yails_stream.data.values import Label, check_label

# The order of each choice is its number in the kernels.
CHOICES = {
    "redundancy": ("dynamic", "static", "full"),
    "promote_on": ("predict", "label"),
}
FRACTIONS = ("min_utility", "min_reliability")
RANGES = {
    "window": (1, 65536),
    "max_rules": (1, 16384),
    "max_conditions": (1, 8),
    "seed": (-(2**63), 2**63 - 1),
}

NAME_LISTS = ("nominal_attributes", "text_attributes")
NAMES = frozenset({*CHOICES, *FRACTIONS, *RANGES, *NAME_LISTS, "costs"})
# The others shape what has been learned, or the memory that holds it.
MUTABLE = frozenset({"costs", "redundancy", "promote_on", *FRACTIONS})

# Both learners were once one class. Its parameters included these, with these values for each.
PAPER_ONLY = {
    "combination": "vote",
    "quality": "m-estimate",
    "search": "sampled",
    "match_threshold": 0.5,
    "unknown_threshold": 0.5,
}
IMPLIED_BY_PAPER = {"search": "full", "min_reliability": 0}

Arguments = ParamSpec("Arguments")


def is_paper(params: Mapping[str, Any]) -> bool:
    return params.get("combination") == "best"


def without_implied(params: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the parameters that a learner no longer has, where they ask for what it does."""
    implied: dict[str, Any] = dict(IMPLIED_BY_PAPER if is_paper(params) else PAPER_ONLY)
    if params.get("combination") == "vote":  # such a model took thresholds, and may have set them
        implied |= {name: params.get(name) for name in ("match_threshold", "unknown_threshold")}
    return {name: each for name, each in params.items() if (name, each) not in implied.items()}


def refuse_the_papers(names: Iterable[str]) -> None:
    if found := [name for name in names if name in PAPER_ONLY]:
        raise ValueError(
            f"{', '.join(found)}: the default learner has no such parameter; "
            "use YAILSClassifier.paper() for the paper's algorithm"
        )


def refusing_the_papers(construct: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Explain the paper's parameters, with no `**kwargs` in the signature that River reads."""

    @functools.wraps(construct)
    def refusing(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        refuse_the_papers(kwargs)
        construct(*args, **kwargs)

    return refusing


def checked(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return the parameters as plain values, or raise an error that names the bad one."""
    plain = {name: _check(name, value) for name, value in params.items()}
    both = set(plain["nominal_attributes"] or ()) & set(plain["text_attributes"] or ())
    if both:
        raise ValueError(f"{both.pop()!r} is in both nominal_attributes and text_attributes")
    return plain


def changed(
    params: Mapping[str, Any],
    changes: Mapping[str, Any],
    check: Callable[[Mapping[str, Any]], dict[str, Any]],
    mutable: Collection[str],
) -> dict[str, Any]:
    """Return the parameters of a live model after some changes, or raise a `ValueError`."""
    if unknown := sorted(changes.keys() - params.keys()):
        refuse_the_papers(() if is_paper(params) else unknown)
        raise ValueError(f"{', '.join(unknown)}: no such parameter")
    new = check({**params, **changes})
    fixed = [name for name in changes if name not in mutable and new[name] != params[name]]
    if fixed:
        raise ValueError(
            f"{', '.join(fixed)} cannot change in a live model, only in a clone or a new one; "
            f"{', '.join(sorted(mutable))} can"
        )
    return new


def _check(name: str, value: Any) -> Any:
    if name in CHOICES:
        return check_choice(name, value, CHOICES[name])
    if name in FRACTIONS:
        return check_fraction(name, value)
    if name in NAME_LISTS:
        return check_names(name, value)
    if value is None and name in ("costs", "seed"):
        return None
    return _check_costs(value) if name == "costs" else check_whole(name, value, *RANGES[name])


def _check_costs(costs: Any) -> dict[Label, float]:
    if not isinstance(costs, Mapping):
        raise TypeError(f"costs must be a dict from a label to its cost, not {costs!r}")
    for label, cost in costs.items():
        is_number = isinstance(cost, numbers.Real) and not isinstance(cost, bool)
        if not is_number or not 0 < float(cost) < math.inf:
            raise ValueError(f"costs must be numbers above 0, not {cost!r} for {label!r}")
    return {check_label(label): float(cost) for label, cost in costs.items()}


def class_costs(costs: Mapping[Label, float] | None, classes: Sequence[Label]) -> list[float]:
    """The keys of JSON and of a command line are text, so "1" and "true" name 1 and True too."""
    given = costs or {}
    by_text = {label.lower(): cost for label, cost in given.items() if isinstance(label, str)}
    return [
        given.get(label, 1.0 if isinstance(label, str) else by_text.get(str(label).lower(), 1.0))
        for label in classes
    ]


def to_json(params: Mapping[str, Any]) -> dict[str, Any]:
    costs = params["costs"]
    return {**params, "costs": None if costs is None else list(costs.items())}


def from_json(saved: Mapping[str, Any]) -> dict[str, Any]:
    costs = saved["costs"]
    return {**saved, "costs": None if costs is None else dict(costs)}
