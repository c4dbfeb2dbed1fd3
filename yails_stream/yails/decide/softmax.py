"""Votes that are added up, class by class, and learned by AdaGrad on the log-loss.

Lasting rules and value rules vote in this way. A block of lanes holds eight classes.
"""

from __future__ import annotations

import numpy as np

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import (
    WIDTH,
    Lanes,
    float_total,
    largest,
    load,
    maximum,
    spread,
    store,
)
from yails_stream.yails.state.model import State
from yails_stream.yails.state.types import Floats, Ints

LOWEST_EXPONENT = -20.0
NEGLIGIBLE = 0.01  # an error that is not worth a step


@small_kernel
def n_blocks(state: State) -> int:
    return (state.n_classes + WIDTH - 1) // WIDTH


@small_kernel
def exp(exponent: Lanes) -> Lanes:
    """(1 + x/256)^256. The C library's exp may round differently from machine to machine."""
    result = maximum(exponent, LOWEST_EXPONENT) * (1 / 256) + 1
    for _ in range(8):
        result = result * result
    return result


@kernel
def add_up(
    state: State, votes: Floats, bias: Floats, voters: Ints, scale: float, scores: Floats
) -> None:
    for block in range(n_blocks(state)):
        sums = more = spread(np.float32(0))
        for pair in range(len(voters) >> 1):  # two sums, so that neither waits for the other
            sums += load(votes[voters[2 * pair]], block)
            more += load(votes[voters[2 * pair + 1]], block)
        if len(voters) & 1:
            sums += load(votes[voters[len(voters) - 1]], block)
        store(scores, block, (sums + more) * scale + load(bias, block))


@small_kernel
def top_score(state: State, scores: Floats) -> float:
    top = spread(np.float32(-np.inf))
    for block in range(n_blocks(state)):
        top = maximum(top, load(scores, block) + (load(state.is_class, block) - 1) * 1e30)
    return largest(top)


@kernel
def to_chances(state: State, scores: Floats) -> None:
    top, totals = top_score(state, scores), spread(np.float32(0))
    for block in range(n_blocks(state)):
        is_class = load(state.is_class, block)
        odds = exp((load(scores, block) - top) * is_class) * is_class
        store(scores, block, odds)
        totals += odds
    share = 1 / float_total(totals)
    for block in range(n_blocks(state)):
        store(scores, block, load(scores, block) * share)


@kernel
def to_errors(state: State, scores: Floats, label: int) -> float:
    """Turn scores into the truth minus the chances. Return the true class's error."""
    to_chances(state, scores)
    for block in range(n_blocks(state)):
        store(scores, block, load(scores, block) * -1)
    scores[label] += 1
    return float(scores[label])


@small_kernel
def rate(step: float, squares: float, damping: float) -> float:
    return np.float32(step) / np.sqrt(np.float32(squares + damping))


@small_kernel
def nudge(state: State, votes: Floats, errors: Floats, rate: float) -> None:
    for block in range(n_blocks(state)):
        store(votes, block, load(votes, block) + load(errors, block) * rate)
