"""The two forms of a rule: on bins, to be searched for and matched in bulk; and on exact values."""

from __future__ import annotations

import numpy as np

from yails_stream.compiled.bits import Bits
from yails_stream.compiled.lanes import WIDTH
from yails_stream.compiled.structs import Struct, array, number, part
from yails_stream.yails.state.memory import Window
from yails_stream.yails.state.types import Doubles, Floats, Ints, Longs, Records

# A column has 64 bins, so that a condition is one word: the mask of the bins that it allows.
# Numeric bins count up from 0, and categories down from the bin of all other categories.
N_BINS = 64
OTHER_BIN, UNKNOWN_BIN, ABSENT_BIN = 61, 62, 63

N_VOTES = WIDTH // 2  # that a recent rule casts for each class
FAST, STEADY, SLOW, SHARE = range(N_VOTES)


class Search(Struct):
    """One search: the draft that it improves, the terms that it works under, and its best move."""

    label: int = number()
    length: int = number()
    tested: Ints = array(np.int32, "conditions")
    allowed: Longs = array(np.int64, "conditions")
    must_cover: int = number()

    searched_rows: Bits = array(np.int64, "row words")
    word_weights: Longs = array(np.int64, "row words")
    usable: Ints = array(np.int32, "columns")
    n_usable: int = number()
    n_drawn: int = number()
    length_limit: int = number()
    smoothing: float = number(0.0)
    is_sampled: int = number()
    by_paper_quality: int = number()
    counts_only_above: int = number()  # no `<=` on a count

    class_total: float = number(0.0)
    base_rate: float = number(0.0)
    effort: int = number()
    move_column: int = number()
    move_allowed: int = number()
    move_quality: float = number(0.0)
    condition_rows: Bits = array(np.int64, "conditions", "row words")
    covered_rows: Bits = array(np.int64, "row words")
    correct_rows: Bits = array(np.int64, "row words")
    runs: Longs = array(np.int64, "bins")
    histogram: Longs = array(np.int64, "bins")


class Scratch(Struct):
    """Room that a kernel uses within one call, or hands to another as an argument."""

    rows: Bits = array(np.int64, "row words")
    more_rows: Bits = array(np.int64, "row words")
    condition_rows: Bits = array(np.int64, "conditions", "row words")
    subset_rows: Bits = array(np.int64, "subsets", "row words")
    rules: Bits = array(np.int64, "rule words")
    members: Ints = array(np.int32, "rows or rules")
    bins: Ints = array(np.int32, "columns")
    sample: Doubles = array(np.float64, "bins")
    rule_rows: Bits = array(np.int64, "split rules", "row words")
    alone: Ints = array(np.int32, "split rules")


class Theory(Struct):
    """A set of rules on bins, with the window that they are searched on.

    A model has two: the recent, which follows drift, and the lasting. A slot with no conditions is
    free.
    """

    is_lasting: int = number()
    keeps_counts: int = number()  # `covered` and `correct` follow every example
    n_made: int = number()
    rule_limit: int = number()
    window: Window = part(Window)
    search: Search = part(Search)
    scratch: Scratch = part(Scratch)

    # Numeric bin b holds cuts[b - 1] < value <= cuts[b]; unused cuts are infinite.
    n_cuts: Ints = array(np.int32, "columns")
    cuts: Doubles = array(np.float64, "columns", "bins")
    n_categories: Ints = array(np.int32, "columns")
    categories: Longs = array(np.int64, "columns", "bins")

    rule_id: Longs = array(np.int64, "rules")
    version: Ints = array(np.int32, "rules")
    label: Ints = array(np.int32, "rules")
    born: Longs = array(np.int64, "rules")
    n_conditions: Ints = array(np.int32, "rules")
    tested: Ints = array(np.int32, "rules", "conditions")
    allowed: Longs = array(np.int64, "rules", "conditions")
    n_matched: Longs = array(np.int64, "rules")
    n_right: Longs = array(np.int64, "rules")

    alive: Bits = array(np.int64, "rule words")
    # No condition allows the unknown bin, so those refusing it are the rules that test a column.
    rules_refusing: Bits = array(np.int64, "indexed columns", "bins", "rule words")

    # Of recent rules only
    foreground: Bits = array(np.int64, "rule words")  # the paper's, where the split makes it
    covered: Ints = array(np.int32, "recent rules")
    correct: Ints = array(np.int32, "recent rules")
    hits: Floats = array(np.float32, "recent rules")
    tries: Floats = array(np.float32, "recent rules")
    condition_weights: Floats = array(np.float32, "recent rules", "conditions")
    subset_counts: Floats = array(np.float32, "recent rules", "subsets")
    recent_votes: Floats = array(np.float32, "class pairs", "recent rule votes")
    recent_bias: Floats = array(np.float32, "class votes")

    # Of lasting rules only
    votes: Floats = array(np.float32, "lasting rules", "class lanes")
    squares: Floats = array(np.float32, "lasting rules")
    bias: Floats = array(np.float32, "class lanes")
    bias_squares: float = number(0.0)
    search_credit: float = number(0.0)


BETWEEN, AMONG, NOT_AMONG, HAS_TOKEN, LACKS_TOKEN = range(5)

CONDITION = np.dtype(
    [
        ("lower", np.float64),  # BETWEEN: lower <= cell <= upper
        ("upper", np.float64),
        ("column", np.int32),
        ("test", np.int32),
        ("first", np.int32),  # the others: their sorted codes, counted from the rule's first
        ("stop", np.int32),
        ("or_absent", np.bool_),
    ],
    align=True,
)


class ExactRules(Struct):
    """Rules on exact values, whose wording no change of bins can touch."""

    n_conditions: Ints = array(np.int32, "slots")
    conditions: Records = array(CONDITION, "slots", "conditions")
    spare: Records = array(CONDITION, "one")
    first_code: Longs = array(np.int64, "slots")
    codes: Longs = array(np.int64, "codes")
    label: Ints = array(np.int32, "slots")
    n_matched: Longs = array(np.int64, "slots")
    n_right: Longs = array(np.int64, "slots")


class Tallies(Struct):
    """A review's counts. Examples are listed by age, and rules by their position in the list."""

    n_rows: int = number()
    labels: Ints = array(np.int32, "rows")
    weights: Floats = array(np.float32, "rows")
    first_match: Ints = array(np.int32, "rows")
    second_match: Ints = array(np.int32, "rows")
    ages: Ints = array(np.int32, "rows")
    prior: Doubles = array(np.float64, "classes")
    cells: Doubles = array(np.float64, "positions", "classes")
    moved: Doubles = array(np.float64, "positions", "classes")
    merged: Doubles = array(np.float64, "classes")
    fresh: Doubles = array(np.float64, "positions", "classes")
    changed: Doubles = array(np.float64, "classes")
    likelihoods: Doubles = array(np.float64, "positions")
    rows_of_counts: Ints = array(np.int32, "positions")
    n_fresh: Longs = array(np.int64, "positions")
    entry_bar: float = number(0.0)


class Foreground(Struct):
    """An ordered list of short rules, and the candidates that wait in the background to join it."""

    rules: ExactRules = part(ExactRules)
    tallies: Tallies = part(Tallies)

    n_members: int = number()
    order: Ints = array(np.int32, "slots")
    is_member: Ints = array(np.int32, "slots")
    matched_last: Ints = array(np.int32, "slots")
    rule_id: Longs = array(np.int64, "slots")
    version: Ints = array(np.int32, "slots")
    born: Longs = array(np.int64, "slots")  # by the reservoir's count of rows
    safe_until: Longs = array(np.int64, "slots")
    gain: Doubles = array(np.float64, "slots")  # nats that it saved at the last review
    hits: Floats = array(np.float32, "slots")  # on the examples that it decided
    tries: Floats = array(np.float32, "slots")
    n_decided: Longs = array(np.int64, "slots")  # these three as of the last review
    utility: Doubles = array(np.float64, "slots")
    lift: Doubles = array(np.float64, "slots")
    rows: Bits = array(np.int64, "slots", "row words")  # of the reservoir
    first_known: Longs = array(np.int64, "slots")  # the row from which those are filled in
    # The weight of each class among the examples that the default, and then each slot, decides
    counts: Doubles = array(np.float64, "positions", "classes")

    horizon: int = number()  # how many of the reservoir's latest rows still describe the stream
    shorter_gain: float = number(0.0)
    longer_gain: float = number(0.0)
    since: int = number()  # no row before this one describes the present concept
    n_idle: int = number()  # reviews since the last that changed the list
    last_review: int = number()
    next_review: int = number()
