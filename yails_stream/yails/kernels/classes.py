"""How often each class comes, which classes are rare, and how much of each is kept and replayed.

The labels of a rare class often come together, as chargebacks do. So all that its score rests on
is a long count or a draw from the memory, and none of it follows the latest labels.
"""

from __future__ import annotations

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.compiled.lanes import load, store
from yails_stream.yails.kernels.chance import random_fraction
from yails_stream.yails.kernels.memory import row_of_class
from yails_stream.yails.kernels.records import Floats, State
from yails_stream.yails.kernels.softmax import log, n_blocks

NEWCOMER = 20  # examples that a class is credited with, so that none is rare for having just come
MAX_BOOST = 20.0  # of the rare classes' share in replay
KEPT_PER_RARE, MAX_THINNING = 4.0, 64.0
MAX_DRAWS = 8
MAX_WEIGHT, MAX_TRAINING_WEIGHT = 1000.0, 20.0  # beside the mean
# A file of rare labels is a stretch in which they come so many times as often as usual, or are this
# share of all. A drought begins once so many are overdue.
BURST_RATE, BURST_SHARE, OVERDUE = 10.0, 2 / 3, 5.0


@small_kernel
def is_rare(state: State, label: int) -> bool:
    return not state.classes.is_common[label]


@small_kernel
def trains_on_arrival(state: State, label: int) -> bool:
    return state.classes.n_common > 1 and not is_rare(state, label)


@kernel
def count(state: State, label: int, weight: float, is_kept: bool) -> None:
    """Counts fade as the memory turns over, so the two tell of the same stretch of the stream."""
    classes, kept = state.classes, 1 - is_kept / max(state.memory.row_limit, 1024)
    for other in range(state.n_classes):
        classes.counts[other] *= kept
        classes.weights[other] *= kept
    classes.counts[label] += 1
    classes.weights[label] += weight


@small_kernel
def bounded_weight(state: State, weight: float) -> float:
    """One huge weight must not make all that follow it count for nothing."""
    mean = state.classes.mean_weight
    return min(weight, MAX_WEIGHT * mean) if mean else weight


@small_kernel
def arrival_weight(state: State, weight: float) -> float:
    return min(weight / state.classes.mean_weight, MAX_TRAINING_WEIGHT)


@small_kernel
def replay_weight(state: State, row: int) -> float:
    """The prior holds each class's weight, so replay weighs an example beside its own class."""
    return _weight_beside(state, state.memory.labels[row], state.memory.weights[row])


@small_kernel
def _weight_beside(state: State, label: int, weight: float) -> float:
    classes = state.classes
    mean = max(classes.weights[label] / max(classes.counts[label], 1e-300), 1e-300)
    return min(weight / mean, MAX_TRAINING_WEIGHT)


@kernel
def thinning(state: State, label: int) -> float:
    """Return how many examples of a class come for each one that is kept."""
    classes = state.classes
    if classes.n_common > 1 or is_rare(state, label):
        return 1.0
    beyond_rare = (1 - classes.rare_share) / (KEPT_PER_RARE * classes.rare_share + 1e-9)
    return max(1.0, min(beyond_rare, 4 * state.n_learned / state.memory.row_limit, MAX_THINNING))


@kernel
def refresh(state: State) -> None:
    classes, tuning = state.classes, state.tuning
    total = weight = squares = 1e-300
    for label in range(state.n_classes):
        total += classes.counts[label]
        weight += classes.weights[label]
        squares += classes.counts[label] ** 2
    usual, largest, rare_count = squares / total, 0.0, 0.0  # the count of the usual example's class
    classes.n_common, classes.mean_weight = 0, weight / total if total > 1e-200 else 0.0
    for label in range(state.n_classes):
        own = classes.counts[label]
        is_common = own > 0 and own + NEWCOMER >= tuning.rare_share * usual
        classes.is_class[label], classes.is_common[label] = 1, is_common
        classes.n_common += is_common
        classes.shares[label], largest = own / total, max(largest, own)
        rare_count += 0.0 if is_common else own
    classes.rare_share = rare_count / total

    boost = max(1.0, min(tuning.rare_mix / (classes.rare_share + 1e-9), MAX_BOOST))
    # A value's counts start from half an example of the classes that are not the largest.
    smoothing = classes.smoothing = tuning.count_smoothing / max(1 - largest / total, 1e-4)
    pseudo_count = tuning.rate_horizon / 5 + classes.file_size**2
    replayed = 0.0
    for label in range(state.n_classes):
        share = classes.shares[label]
        own = (
            share * (boost if is_rare(state, label) else 1.0) * (state.memory.class_size[label] > 0)
        )
        replayed += own
        classes.replay_shares[label], classes.replay_prior[label] = replayed, own
        classes.prior[label] = classes.weights[label] / weight
        classes.count_scales[label] = 1 / (smoothing * max(share, 1e-6))
        ratio = (classes.observed[label] + pseudo_count) / (classes.expected[label] + pseudo_count)
        classes.correction[label] = ratio if is_rare(state, label) else 1.0
    for block in range(n_blocks(state)):
        is_class = load(classes.is_class, block)
        store(classes.prior, block, log(load(classes.prior, block)) * is_class)
        store(classes.replay_prior, block, log(load(classes.replay_prior, block)) * is_class)
        store(classes.correction, block, log(load(classes.correction, block)) * is_class)


@kernel
def follow_rates(state: State, chances: Floats, label: int, weight: float) -> None:
    """Compare how often each rare class has come lately with the `chances` that it was given.

    The correction that follows from this is held back by the size of the files in which rare
    labels come: by that many, they may be early or late.
    """
    classes, horizon = state.classes, state.tuning.rate_horizon
    share = classes.rare_share
    if is_rare(state, label):
        classes.burst, classes.drought = classes.burst + 1, 0.0
    else:
        classes.drought += share
    classes.burst = max(classes.burst - min(BURST_RATE * share, BURST_SHARE), 0.0)
    horizon += 10 * classes.file_size
    classes.file_size = max(
        classes.file_size * (1 - share / horizon),
        classes.burst - OVERDUE,
        classes.drought - OVERDUE,
    )
    for other in range(state.n_classes):
        if is_rare(state, other):
            kept = 1 - classes.shares[other] / horizon
            own = _weight_beside(state, other, weight)
            classes.observed[other] = classes.observed[other] * kept + own * (other == label)
            classes.expected[other] = classes.expected[other] * kept + own * chances[other]


@kernel
def draw_example(state: State) -> int:
    """Draw a class by its long-run share, and then one of its rows."""
    classes, memory = state.classes, state.memory
    drawn = random_fraction(state) * classes.replay_shares[state.n_classes - 1]
    label, size = 0, state.n_classes
    while size > 1:
        half = size >> 1
        label += half * (classes.replay_shares[label + half - 1] <= drawn)
        size -= half
    for _ in range(MAX_DRAWS):  # one that was likelier to be kept is that much less likely here
        age = random_fraction(state)
        if classes.n_common < 2 and random_fraction(state) < state.tuning.rare_recency:
            age = age * age * age
        row = row_of_class(memory, label, int(age * memory.class_size[label]))
        if memory.oversampling[row] == 1 or random_fraction(state) * memory.oversampling[row] < 1:
            break
    return row
