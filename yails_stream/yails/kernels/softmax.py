"""Scores and probabilities, eight classes to a block of lanes.

The exponential and the logarithm are our own, as the C library's round differently from machine
to machine. Both are right to four digits or more.
"""

from __future__ import annotations

import math

import numpy as np

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import (
    WIDTH,
    Lanes,
    as_float,
    float_total,
    largest,
    load,
    maximum,
    spread,
    store,
    view,
)
from yails_stream.yails.kernels.records import Floats, State

LOWEST_EXPONENT = -30.0
LOG_2 = math.log(2)
ROOT_OF_HALF = int(np.float32(0.5**0.5).view(np.int32))  # as its bits
MAX_SQUARES = 1e4  # so that AdaGrad's steps never stop


@small_kernel
def n_blocks(state: State) -> int:
    return (state.n_classes + WIDTH - 1) // WIDTH


@small_kernel
def zeros() -> Lanes:
    return spread(np.float32(0))


@small_kernel
def size_up_to_1(numbers: Lanes) -> Lanes:
    return zeros() - maximum(zeros() - maximum(numbers, zeros() - numbers), -1.0)


@small_kernel
def exp(exponent: Lanes) -> Lanes:
    part = maximum(exponent, LOWEST_EXPONENT) * (1 / 256)
    result = part * part * 0.5 + part + 1
    for _ in range(8):
        result = result * result
    return result


@small_kernel
def log(number: Lanes) -> Lanes:
    """Take out a power of two, which leaves a number near 1, where a short series is enough."""
    spelled = view(maximum(number, 1e-12), np.int32)
    exponent = (spelled - ROOT_OF_HALF) >> 23
    near_1 = view(spelled - (exponent << 23), np.float32)
    part = (near_1 - 1) / (near_1 + 1)
    square = part * part
    series = ((square * (2 / 7) + 2 / 5) * square + 2 / 3) * square + 2
    return as_float(exponent, np.float32) * LOG_2 + part * series


@kernel
def softmax(state: State, scores: Floats, among: Floats, chances: Floats) -> tuple[float, float]:
    """Share 1 among the classes that a mask keeps. Return the top score, and the odds beside it."""
    tops, totals = spread(np.float32(-np.inf)), zeros()
    for block in range(n_blocks(state)):
        tops = maximum(tops, load(scores, block) + (load(among, block) - 1) * 1e30)
    top = largest(tops)
    for block in range(n_blocks(state)):
        odds = exp((load(scores, block) - top) * load(among, block)) * load(among, block)
        store(chances, block, odds)
        totals += odds
    total = float_total(totals)
    for block in range(n_blocks(state)):
        store(chances, block, load(chances, block) / total)
    return top, total


@small_kernel
def dot(state: State, numbers: Floats, others: Floats) -> float:
    totals = zeros()
    for block in range(n_blocks(state)):
        totals += load(numbers, block) * load(others, block)
    return float_total(totals)


@small_kernel
def add_scaled(state: State, numbers: Floats, others: Floats, scale: float) -> None:
    for block in range(n_blocks(state)):
        store(numbers, block, load(numbers, block) + load(others, block) * scale)


@small_kernel
def argmax(state: State, scores: Floats, left_out: int) -> int:
    best, highest = left_out, -np.inf
    for label in range(state.n_classes):
        if scores[label] > highest and label != left_out:
            best, highest = label, scores[label]
    return best


@small_kernel
def adagrad(squares: Floats, place: int, square: float) -> float:
    """Add to a sum of squared gradients, and return the share of a step that follows from it."""
    total = squares[place] = min(squares[place] + np.float32(square), np.float32(MAX_SQUARES))
    return np.float32(1) / np.sqrt(total + np.float32(1))
