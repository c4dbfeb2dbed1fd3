"""All that a model knows."""

from __future__ import annotations

import numpy as np

from yails_stream.compiled.compiling import small_kernel
from yails_stream.compiled.structs import Struct, array, number, part
from yails_stream.yails.state.memory import COLUMN, Reservoir, Values
from yails_stream.yails.state.rules import ExactRules, Foreground, Theory
from yails_stream.yails.state.types import Doubles, Floats, Records
from yails_stream.yails.tuning import Tuning

DYNAMIC, STATIC, FULL = range(3)  # redundancy
ON_PREDICT, ON_LABEL = range(2)  # promote_on
BEST, VOTE = range(2)  # combination
M_ESTIMATE, PAPER = range(2)  # quality
SAMPLED, EXHAUSTIVE = range(2)  # search

# Chores: rare work that needs memory, which a kernel leaves to Python
GROW, PRUNE, ADMIT, SWEEP, KEEP_CONCEPT, RECALL_CONCEPT = (1 << bit for bit in range(6))

N_LOSSES = 256


class State(Struct):
    tuning: Tuning = part(Tuning)
    recent: Theory = part(Theory)
    lasting: Theory = part(Theory)
    reservoir: Reservoir = part(Reservoir)
    values: Values = part(Values)
    foreground: Foreground = part(Foreground)
    experts: ExactRules = part(ExactRules)
    bans: ExactRules = part(ExactRules)

    # Parameters
    redundancy: int = number()
    promote_on: int = number()
    combination: int = number()
    quality: int = number()
    search: int = number()
    is_selective: int = number()  # the foreground is a short list, and not the paper's split
    min_utility: float = number(0.0)
    min_reliability: float = number(0.0)
    match_threshold: float = number(0.0)
    unknown_threshold: float = number(0.0)
    costs: Doubles = array(np.float64, "classes")

    roles: int = number()  # the address of a dict from a feature's name to its column
    n_columns: int = number()
    n_searchable: int = number()
    is_wide: int = number()  # some features have no column
    columns: Records = array(COLUMN, "columns")

    n_classes: int = number()
    class_weights: Doubles = array(np.float64, "classes")
    log_prior: Floats = array(np.float32, "class lanes")
    bias: Floats = array(np.float32, "class lanes")
    handicap: Floats = array(np.float32, "class lanes")
    is_class: Floats = array(np.float32, "class lanes")  # 0 in the lanes left over
    majority: int = number()
    minority_share: float = number(0.0)
    mean_weight: float = number(0.0)

    trust: Doubles = array(np.float64, "counts")
    doubt: Doubles = array(np.float64, "counts", "counts")  # the covariance of the trusts
    gradient: Doubles = array(np.float64, "counts")
    step: Doubles = array(np.float64, "counts")

    # The watch for a change of concept
    error_rate: float = number(0.0)
    alarm: float = number(0.0)
    calm_at: int = number()  # when the alarm last stood at 0
    is_concept_kept: int = number()  # the latest dormant rules are those of the present concept
    concept_start: int = number()
    next_keeping: int = number()
    next_trial: int = number()
    losses: Floats = array(np.float32, "losses")

    n_learned: int = number()
    n_promotions: int = number()
    n_demotions: int = number()
    n_recalls: int = number()
    foreground_version: int = number()
    bins_version: int = number()  # moves on when rare categories lose their bins
    last_id: int = number()
    last_split: int = number()
    last_stray: int = number()  # when a feature with no column last came
    next_sweep: int = number()
    random_state: int = number()
    chores: int = number()
    revision: int = number()  # moves on with every change, so that a vote is known to be stale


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
def random_round(state: State, amount: float) -> int:
    """Round up or down at random, so that the mean is the amount."""
    return int(amount + random_fraction(state))


@small_kernel
def youth(state: State) -> float:
    """Fall from 1 to 0 over the first hundreds of examples, each of which merits extra work."""
    age = state.n_learned / state.tuning.youth_span
    return 1 / (1 + age * age)


@small_kernel
def new_id(state: State) -> int:
    state.last_id += 1
    return state.last_id
