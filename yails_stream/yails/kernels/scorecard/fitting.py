"""Fit a scorecard's points by Newton steps, one rule at a time.

Each example's odds of each class are kept, with their total, so that a step costs only the blocks
of eight examples in which its rule matches one.
"""

from __future__ import annotations

import math

import numpy as np

from yails_stream.compiled import bits
from yails_stream.compiled.bits import Bits
from yails_stream.compiled.compiling import kernel, small_kernel, view_kernel
from yails_stream.compiled.lanes import (
    WIDTH,
    Lanes,
    as_float,
    flags,
    float_total,
    load,
    maximum,
    store,
)
from yails_stream.yails.kernels.records import Doubles, Fit, Ints
from yails_stream.yails.kernels.softmax import log, zeros

LONGEST_STEP, STRONG = 2.0, 1.5  # in points
BROAD = 0.2  # of the examples. A rule that matches more moves its class's base as it steps.


@view_kernel
def _blocks(fit: Fit, examples: Bits) -> Ints:
    return fit.blocks[: bits.list_blocks(examples, fit.blocks)]


@small_kernel
def n_blocks(fit: Fit) -> int:
    return (len(fit.labels) + WIDTH - 1) // WIDTH


@small_kernel
def among(examples: Bits, block: int) -> Lanes:
    return flags(bits.byte(examples, block))


@small_kernel
def chances(fit: Fit, label: int, block: int) -> Lanes:
    return as_float(load(fit.odds[label], block), np.float32) / as_float(
        load(fit.totals, block), np.float32
    )


@kernel
def _add(fit: Fit, examples: Bits, label: int, points: float) -> None:
    growth, odds, totals = math.exp(points) - 1, fit.odds[label], fit.totals
    for block in _blocks(fit, examples):
        old = load(odds, block)
        new = old * (as_float(among(examples, block), np.float64) * growth + 1)
        store(odds, block, new)
        store(totals, block, maximum(load(totals, block) - old, old * 1e-15) + new)


@kernel
def _derivatives(fit: Fit, examples: Bits, label: int) -> tuple[float, float]:
    slopes = curvatures = zeros()
    for block in _blocks(fit, examples):
        chance, weight = (
            chances(fit, label, block),
            load(fit.weights, block) * among(examples, block),
        )
        slopes += weight * (among(fit.members[label], block) - chance)
        curvatures += weight * (chance - chance * chance)
    return float(float_total(slopes)), float(float_total(curvatures))


@small_kernel
def _bounded(step: float) -> float:
    return min(max(step, -LONGEST_STEP), LONGEST_STEP)


@kernel
def step_base(fit: Fit, label: int) -> None:
    slope, curvature = _derivatives(fit, fit.everyone, label)
    _move_base(fit, label, _bounded(slope / (curvature + 0.1)))


@small_kernel
def _move_base(fit: Fit, label: int, change: float) -> None:
    _add(fit, fit.everyone, label, change)
    fit.base[label] += change


@kernel
def step_rule(fit: Fit, slot: int, with_base: bool) -> None:
    """Points never fall below 0, so that each rule speaks for its own class."""
    label, covered = fit.card.rules.label[slot], fit.covered[slot]
    slope, curvature = _derivatives(fit, covered, label)
    base_step = share = 0.0
    if with_base or bits.count(covered) > BROAD * len(fit.labels):
        all_slope, all_curvature = _derivatives(fit, fit.everyone, label)
        base_step, share = all_slope / (all_curvature + 0.1), curvature / (all_curvature + 0.1)
        slope, curvature = slope - all_slope * share, curvature * (1 - share)
    points = fit.points[slot]
    change = _bounded((slope - fit.ridge * min(points, STRONG)) / (curvature + fit.ridge + 0.5))
    change = max(change, fit.least_points[slot] - points)
    _add(fit, covered, label, change)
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
        _add(fit, fit.covered[slot], fit.card.rules.label[slot], points - fit.points[slot])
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
    for example in range(len(fit.labels)):
        fit.own_odds[example] = fit.odds[np.uint32(fit.labels[example]), example]
    totals = as_float(zeros(), np.float64)
    for block in range(n_blocks(fit)):
        odds_against = as_float(load(fit.totals, block) / load(fit.own_odds, block), np.float32)
        totals += as_float(log(odds_against) * load(fit.weights, block), np.float64)
    total = float(float_total(totals))
    for points in fit.points:
        total += _penalty(fit, points)
    return total


@kernel
def worth(fit: Fit, slot: int) -> float:
    """Return about how many nats would be lost without a rule, once the base had made up for it."""
    label, points, covered = fit.card.rules.label[slot], fit.points[slot], fit.covered[slot]
    losses = slopes = shifts = zeros()
    shrinking = math.exp(-points)
    for block in _blocks(fit, covered):
        totals, odds = load(fit.totals, block), load(fit.odds[label], block)
        chance, weight = (
            chances(fit, label, block),
            load(fit.weights, block) * among(covered, block),
        )
        left = as_float(maximum(totals - odds, 0.0) / totals, np.float32) + chance * shrinking
        losses += weight * (among(fit.members[label], block) * points + log(left))
        without = chance * shrinking / maximum(left, 1e-30)
        slopes += weight * (chance - without)
        shifts += weight * (without - without * without - chance + chance * chance)
    lost, slope = float(float_total(losses)), float(float_total(slopes))
    curvature = _derivatives(fit, fit.everyone, label)[1] + float(float_total(shifts))
    regained = min(slope * slope / (2 * curvature + 1), 0.9 * lost)
    return lost - regained - _penalty(fit, points)
