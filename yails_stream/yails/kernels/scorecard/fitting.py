"""Fit a scorecard's points by Newton steps, one rule at a time.

Each example's odds of each class are kept, with their total, so that a step costs only the examples
that its rule matches.
"""

from __future__ import annotations

import math

from yails_stream.compiled.bits import Bits, list_members
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels.records import Doubles, Fit, Ints

LONGEST_STEP, STRONG = 2.0, 1.5  # in points
BROAD = 0.2  # of the examples. A rule that matches more moves its class's base as it steps.


@kernel
def _add(fit: Fit, examples: Ints, label: int, points: float) -> None:
    growth, odds, totals = math.exp(points), fit.odds[label], fit.totals
    for example in examples:
        old = odds[example]
        odds[example] = old * growth
        totals[example] = max(totals[example] - old, 1e-15 * old) + old * growth


@kernel
def _derivatives(fit: Fit, examples: Ints, label: int) -> tuple[float, float]:
    slope = curvature = 0.0
    for example in examples:
        chance, weight = fit.odds[label, example] / fit.totals[example], fit.weights[example]
        slope += weight * ((fit.labels[example] == label) - chance)
        curvature += weight * chance * (1 - chance)
    return slope, curvature


@small_kernel
def _list(fit: Fit, examples: Bits) -> int:
    return list_members(examples, fit.listed)


@small_kernel
def _bounded(step: float) -> float:
    return min(max(step, -LONGEST_STEP), LONGEST_STEP)


@kernel
def step_base(fit: Fit, label: int) -> None:
    slope, curvature = _derivatives(fit, fit.examples, label)
    _move_base(fit, label, _bounded(slope / (curvature + 0.1)))


@small_kernel
def _move_base(fit: Fit, label: int, change: float) -> None:
    _add(fit, fit.examples, label, change)
    fit.base[label] += change


@kernel
def step_rule(fit: Fit, slot: int, with_base: bool) -> None:
    """Points never fall below 0, so that each rule speaks for its own class."""
    label, listed = fit.card.rules.label[slot], fit.listed[: _list(fit, fit.covered[slot])]
    slope, curvature = _derivatives(fit, listed, label)
    base_step = share = 0.0
    if with_base or len(listed) > BROAD * len(fit.rows):
        all_slope, all_curvature = _derivatives(fit, fit.examples, label)
        base_step, share = all_slope / (all_curvature + 0.1), curvature / (all_curvature + 0.1)
        slope, curvature = slope - all_slope * share, curvature * (1 - share)
    points = fit.points[slot]
    change = _bounded((slope - fit.ridge * min(points, STRONG)) / (curvature + fit.ridge + 0.5))
    change = max(change, fit.least_points[slot] - points)
    _add(fit, listed, label, change)
    fit.points[slot] += change
    if share:
        _move_base(fit, label, _bounded(base_step - change * share))


@kernel
def step_all(fit: Fit) -> None:
    for slot in range(len(fit.points)):
        if fit.is_counted[slot]:
            step_rule(fit, slot, False)


@kernel
def set_rule(fit: Fit, slot: int, points: float) -> None:
    if points != fit.points[slot]:
        listed = fit.listed[: _list(fit, fit.covered[slot])]
        _add(fit, listed, fit.card.rules.label[slot], points - fit.points[slot])
        fit.points[slot] = points


@kernel
def set_all(fit: Fit, points: Doubles, base: Doubles) -> None:
    for slot in range(len(points)):
        set_rule(fit, slot, points[slot])
    for label in range(len(base)):
        if base[label] != fit.base[label]:
            _move_base(fit, label, base[label] - fit.base[label])


@small_kernel
def _penalty(fit: Fit, points: float) -> float:
    """It is a straight line for a strong rule, or two halves would cost less than the whole."""
    own = min(points, STRONG)
    return fit.ridge * own * (points - own / 2)


@kernel
def loss(fit: Fit) -> float:
    """Return the log-loss in nats, with the penalty that keeps points small."""
    total = 0.0
    for example in range(len(fit.rows)):
        odds_against = fit.totals[example] / fit.odds[fit.labels[example], example]
        total += fit.weights[example] * math.log(odds_against)
    for points in fit.points:
        total += _penalty(fit, points)
    return total


@kernel
def worth(fit: Fit, slot: int) -> float:
    """Return about how many nats would be lost without a rule, once the base had made up for it."""
    label, points = fit.card.rules.label[slot], fit.points[slot]
    lost = slope = shift = 0.0
    shrinking = math.exp(-points)
    for example in fit.listed[: _list(fit, fit.covered[slot])]:
        chance, weight = fit.odds[label, example] / fit.totals[example], fit.weights[example]
        left = max(1 - chance, 0.0) + chance * shrinking
        lost += weight * (points * (fit.labels[example] == label) + math.log(left))
        without = chance * shrinking / left
        slope += weight * (chance - without)
        shift += weight * (without * (1 - without) - chance * (1 - chance))
    curvature = _derivatives(fit, fit.examples, label)[1] + shift
    regained = min(slope * slope / (2 * curvature + 1), 0.9 * lost)
    return lost - regained - _penalty(fit, points)
