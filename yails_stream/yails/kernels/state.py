"""All that a model knows (`State`), and the scratch memory of one thread (`Work`)."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from yails_stream.compiled.bits import Bits, n_words
from yails_stream.compiled.compiling import small_kernel
from yails_stream.compiled.lanes import WIDTH
from yails_stream.compiled.structs import Struct, array, number

Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

NONE = -1  # no rule, no label

DYNAMIC, STATIC, FULL = range(3)  # redundancy
ON_PREDICT, ON_LABEL = range(2)  # promote_on
BEST, VOTE = range(2)  # combination
M_ESTIMATE, PAPER = range(2)  # quality
SAMPLED, EXHAUSTIVE = range(2)  # search

PRIOR, FOREGROUND, BACKGROUND = range(3)  # the source of an answer
LABEL, PROBABILITIES, LEADER = range(3)  # how much of an answer is wanted; each adds to the last

N_VOTES = WIDTH // 2

# A feature has 64 bins, so that a condition is one word: the mask of the bins that it allows.
# Numeric bins count up from 0, and categories down from the bin of all other categories.
N_BINS = 64
OTHER_BIN, UNKNOWN_BIN, ABSENT_BIN = 61, 62, 63


def sizes(window: int, rules: int, conditions: int, features: int, classes: int) -> dict[str, int]:
    """Give the length of every dimension below."""
    class_pairs = (classes + 1) // 2
    return {
        "rows": window,
        "row words": n_words(window),
        "rules": rules,
        "rule words": n_words(rules),
        "conditions": conditions,
        "subsets": 2**conditions,
        "features": features,
        "bins": N_BINS,
        "classes": classes,
        "class pairs": class_pairs,
        "votes": N_VOTES,
        "class votes": class_pairs * WIDTH,
        "rule votes": rules * WIDTH,
        "rows or rules": max(window, rules),
    }


class State(Struct):
    """What is `saved` is the model file's format. The rest are settings, or `stream.reindex`'s."""

    redundancy: int = number()
    promote_on: int = number()
    combination: int = number()
    quality: int = number()
    search: int = number()
    min_utility: float = number(np.float64)
    min_reliability: float = number(np.float64)
    match_threshold: float = number(np.float64)
    unknown_threshold: float = number(np.float64)

    n_features: int = number(saved=True)
    n_classes: int = number(saved=True)
    n_learned: int = number(saved=True)
    n_promotions: int = number(saved=True)
    n_demotions: int = number(saved=True)
    last_id: int = number(saved=True)
    last_review: int = number(saved=True)
    random_state: int = number(saved=True)
    mean_weight: float = number(np.float64, saved=True)
    recent_accuracy: float = number(np.float64, saved=True)
    leeway: float = number(np.float64, saved=True)
    revision: int = number()  # moves on when a change of bins rewords some rule

    # Bins. Numeric bin b holds cuts[b - 1] < value <= cuts[b]; unused cuts are infinite.
    n_cuts: Ints = array(np.int32, "features", saved=True)
    cuts: Doubles = array(np.float64, "features", "bins", saved=True)
    n_categories: Ints = array(np.int32, "features", saved=True)
    categories: Longs = array(np.int64, "features", "bins", saved=True)

    # The window: a ring of the latest examples
    values: Doubles = array(np.float64, "rows", "features", saved=True)
    labels: Ints = array(np.int32, "rows", saved=True)
    mistakes: Bits = array(np.int64, "row words", saved=True)
    class_weights: Doubles = array(np.float64, "classes", saved=True)
    filled_rows: Bits = array(np.int64, "row words")
    rows_in_bin: Bits = array(np.int64, "features", "bins", "row words")
    rows_of_class: Bits = array(np.int64, "classes", "row words")
    class_counts: Ints = array(np.int32, "classes")

    # The theory. A slot with no conditions is free.
    rule_id: Longs = array(np.int64, "rules", saved=True)
    rule_label: Ints = array(np.int32, "rules", saved=True)
    born: Longs = array(np.int64, "rules", saved=True)
    n_conditions: Ints = array(np.int32, "rules", saved=True)
    tested: Ints = array(np.int32, "rules", "conditions", saved=True)
    allowed: Longs = array(np.int64, "rules", "conditions", saved=True)
    condition_weights: Floats = array(np.float32, "rules", "conditions", saved=True)
    subset_counts: Floats = array(np.float32, "rules", "subsets", saved=True)
    hits: Floats = array(np.float32, "rules", saved=True)
    tries: Floats = array(np.float32, "rules", saved=True)
    regret: Floats = array(np.float32, "rules", saved=True)
    foreground: Bits = array(np.int64, "rule words", saved=True)
    foreground_rows: Bits = array(np.int64, "row words", saved=True)
    alive: Bits = array(np.int64, "rule words")
    # No condition allows the unknown bin, so those refusing it are the rules that test a feature.
    rules_refusing: Bits = array(np.int64, "features", "bins", "rule words")
    covered: Ints = array(np.int32, "rules")
    correct: Ints = array(np.int32, "rules")
    rule_rows: Bits = array(np.int64, "rules", "row words")  # scratch, too large for each thread

    # The vote
    votes: Floats = array(np.float32, "class pairs", "rule votes", saved=True)
    bias: Floats = array(np.float32, "class votes", saved=True)
    trust: Doubles = array(np.float64, "votes", saved=True)
    gradient_size: Doubles = array(np.float64, "votes", saved=True)


class Work(Struct):
    # The example or query at hand
    row: Doubles = array(np.float64, "features")
    bins: Ints = array(np.int32, "features")
    any_unknown: int = number()
    matched: Bits = array(np.int64, "rule words")
    undecided: Bits = array(np.int64, "rule words")

    # Its vote. The first `n_certain` voters match; the rest are undecided.
    n_voters: int = number()
    n_certain: int = number()
    turnout: float = number(np.float64)
    voters: Ints = array(np.int32, "rules")
    chances_of_match: Floats = array(np.float32, "rules")
    chances: Floats = array(np.float32, "class votes")
    evidence: Floats = array(np.float32, "class votes")

    # Its answer
    voted: int = number()
    source: int = number()
    decider: int = number()
    probabilities: Doubles = array(np.float64, "classes")
    true_probability: float = number(np.float64)

    # The rule being searched for
    draft_label: int = number()
    draft_length: int = number()
    draft_tested: Ints = array(np.int32, "conditions")
    draft_allowed: Longs = array(np.int64, "conditions")
    must_cover: int = number()
    move_feature: int = number()
    move_allowed: int = number()
    move_quality: float = number(np.float64)

    # The terms of that search
    searched_rows: Bits = array(np.int64, "row words")
    word_weights: Longs = array(np.int64, "row words")
    usable: Ints = array(np.int32, "features")
    n_usable: int = number()
    n_drawn: int = number()
    length_limit: int = number()
    smoothing: float = number(np.float64)
    class_total: float = number(np.float64)
    base_rate: float = number(np.float64)
    effort: int = number()

    # Free for any kernel that calls no other user of the same array
    condition_rows: Bits = array(np.int64, "conditions", "row words")
    subset_rows: Bits = array(np.int64, "subsets", "row words")
    rows: Bits = array(np.int64, "row words")
    more_rows: Bits = array(np.int64, "row words")
    rules: Bits = array(np.int64, "rule words")
    members: Ints = array(np.int32, "rows or rules")
    alone: Ints = array(np.int32, "rules")
    histogram: Longs = array(np.int64, "bins")
    sample: Doubles = array(np.float64, "bins")


@small_kernel
def random_word(state: State) -> int:
    """Return 32 random bits: the high half of Knuth's MMIX generator."""
    state.random_state = state.random_state * 6364136223846793005 + 1442695040888963407
    return state.random_state >> 32 & 0xFFFFFFFF


@small_kernel
def random_below(state: State, limit: int) -> int:
    return random_word(state) * limit >> 32


@small_kernel
def random_fraction(state: State) -> float:
    return random_word(state) / (1 << 32)


@small_kernel
def youth(state: State) -> float:
    """Fall from 1 to 0 over the first hundreds of examples, each of which merits extra work."""
    age = state.n_learned / 300
    return 1 / (1 + age * age)
