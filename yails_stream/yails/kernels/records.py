"""The records that kernels work on. They hold no logic, and are not the model file's format."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.compiled.bits import Bits
from yails_stream.compiled.structs import Struct, array, number, part
from yails_stream.yails.kernels.tuning import Tuning

Bytes = NDArray[np.uint8]
Shorts = NDArray[np.uint16]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Complexes = NDArray[np.complex64]
Records = NDArray[Any]

NONE = -1  # no rule, no label, no column

# How a column reads its values. An open one has met no number yet, and a ranked one's categories
# have an order.
OPEN, NUMERIC, DATED, RANKED, NOMINAL, TEXT = range(6)
# In place of a column: never to get one; to get one when it next comes; the same unless it is 0
BANNED, DECLARED, INVITED = -2, -3, -4
# A column has a factor for each of these, for its categories and again for its pairs.
OF_LIFT, OF_SHARE, OF_NOVELTY = range(3)
N_FACTORS = 3

COLUMN = np.dtype(
    [
        ("name_code", np.int64),
        ("n_seen", np.float64),  # examples since it was admitted, faded
        ("n_present", np.float64),  # those in which it was neither absent nor a count of 0
        ("n_distinct", np.int64),  # categories that it has held
        ("burstiness", np.float32),  # from 0 to 1: how much an id's rare examples come together
        ("n_unknown", np.int32),  # remembered examples that have no value for it
        ("reading", np.int32),
        ("has_words", np.bool_),
        ("is_count", np.bool_),  # an absent value is 0
        ("has_amounts", np.bool_),  # fractions or large numbers, which words seldom come in
        ("is_many_valued", np.bool_),  # it holds ids, of which the rare are never named
    ],
    align=True,
)

BETWEEN, AMONG, NOT_AMONG, HAS_TOKEN, LACKS_TOKEN, KNOWN, UNKNOWN = range(7)

CONDITION = np.dtype(
    [
        ("lower", np.float64),  # BETWEEN: lower <= cell <= upper
        ("upper", np.float64),
        ("first", np.int32),  # of its sorted codes, counted from the rule's first
        ("stop", np.int32),
        ("column", np.int32),
        ("test", np.uint8),
        ("or_absent", np.bool_),
    ],
    align=True,
)


class Rules(Struct):
    """A table of rules on exact values. A slot with no conditions is free."""

    n_conditions: Ints = array(np.int32, "slots")
    conditions: Records = array(CONDITION, "slots", "conditions")
    first_code: Longs = array(np.int64, "slots")
    codes: Longs = array(np.int64, "codes")
    label: Ints = array(np.int32, "slots")
    rule_id: Longs = array(np.int64, "slots")
    version: Ints = array(np.int32, "slots")
    born: Longs = array(np.int64, "slots")  # by the memory's count of examples
    n_matched: Longs = array(np.int64, "slots")
    n_right: Longs = array(np.int64, "slots")


# Each column's bins are these two, then its named categories, and then its ranges of numbers.
UNKNOWN_BIN, OTHER_BIN, FIRST_CATEGORY = range(3)


class Bins(Struct):
    """Every column's bins, end to end. No rule of the pool tells two values of one bin apart."""

    start: Ints = array(np.int32, "columns and end")
    first_range: Ints = array(np.int32, "columns and end")  # counted from the column's start
    cells: Doubles = array(np.float64, "bins")  # a value that is in the bin: a range's highest
    in_use: Bits = array(np.int64, "rule words")  # the pool's slots
    refusing: Bits = array(np.int64, "bins", "rule words")  # the rules that a bin fails


MAX_LEARNED_TOKENS = 1024  # of one example


class Memory(Struct):
    """A ring of examples. Where one class dwarfs the others, it is thinned."""

    row_limit: int = number()
    token_limit: int = number()
    n_added: int = number()
    n_rows: int = number()
    next_row: int = number()
    cells: Doubles = array(np.float64, "rows", "columns")
    labels: Ints = array(np.int32, "rows")
    weights: Doubles = array(np.float64, "rows")
    stands_for: Floats = array(np.float32, "rows")  # 1 / the chance that it had to be kept
    oversampling: Floats = array(np.float32, "rows")  # that chance, beside its class's usual one
    counted: Floats = array(np.float32, "rows")  # what is left of it in its values' counts
    losses: Floats = array(np.float32, "rows")  # the model's log-loss on it, when it came
    is_binned: Bytes = array(np.uint8, "rows")
    bins: Shorts = array(np.uint16, "rows", "columns")

    # The codes of the rows' tokens, in a ring of their own
    n_tokens: int = number()
    next_token: int = number()
    tokens: Longs = array(np.int64, "tokens")
    first_token: Ints = array(np.int32, "rows")
    token_counts: Ints = array(np.int32, "rows")

    # Each class's rows, oldest first, are in one stretch of `by_class`, with room to grow.
    by_class: Ints = array(np.int32, "class places")
    class_start: Ints = array(np.int32, "classes")
    class_size: Ints = array(np.int32, "classes")
    class_end: Ints = array(np.int32, "classes")


# What an entry of the value table stands for. A category of a column and a pair of those have
# counts. The others are tokens, which have weights: `feature contains word` and, of a feature with
# no column, `feature > 0`, `feature < 0` and `feature = value`.
CATEGORY, WORD, POSITIVE, NEGATIVE, PAIR, EQUALS = range(6)
MIN_SIGHTINGS = 5  # before a token or an id is ever shown

ENTRY = np.dtype(
    [
        ("code", np.int64),
        ("rule_id", np.int64),
        ("last_seen", np.int64),
        ("owner", np.int32),  # the low bits of its feature's code
        ("start", np.int32),  # of its spelling
        ("n_seen", np.int32),
        ("squares", np.float32),  # AdaGrad's sum
        ("label", np.int32),
        ("n_matched", np.int32),
        ("n_right", np.int32),
        ("version", np.int32),
        ("length", np.uint16),  # of its spelling
        ("kind", np.uint8),
        ("is_banned", np.bool_),
    ],
    align=True,
)


class Values(Struct):
    """A hash table of the rules on one value: a category, a pair of categories, or a token."""

    n_entries: int = number()
    n_bytes: int = number()
    entry_limit: int = number()
    byte_limit: int = number()
    entries: Records = array(ENTRY, "entries")
    by_class: Floats = array(np.float32, "entries", "class lanes")  # counts, or weights
    spellings: Bytes = array(np.uint8, "bytes")
    index: Ints = array(np.int32, "index")  # 1 + an entry's place, or 0
    banned_codes: Longs = array(np.int64, "banned codes")  # sorted; of entries that may yet come


class Classes(Struct):
    """How often each class comes. `classes.refresh` works out the second half from the first."""

    counts: Doubles = array(np.float64, "classes")  # fading as the memory does
    weights: Doubles = array(np.float64, "classes")
    observed: Doubles = array(np.float64, "classes")  # of a rare class, lately
    expected: Doubles = array(np.float64, "classes")
    burst: float = number(0.0)  # the rare labels that have just come together
    drought: float = number(0.0)  # those that were expected since the last came
    file_size: float = number(0.0)  # the largest of either, fading

    n_common: int = number()
    rare_share: float = number(0.0)
    mean_weight: float = number(0.0)
    smoothing: float = number(0.0)  # imaginary examples in each value's counts
    shares: Doubles = array(np.float64, "classes")
    replay_shares: Doubles = array(np.float64, "classes")
    is_class: Floats = array(np.float32, "class lanes")  # 0 in the lanes left over
    is_common: Floats = array(np.float32, "class lanes")
    prior: Floats = array(np.float32, "class lanes")
    replay_prior: Floats = array(np.float32, "class lanes")
    correction: Floats = array(np.float32, "class lanes")
    count_scales: Floats = array(np.float32, "class lanes")


# A rule has these four weights for each class. All but the first train on arrival.
REPLAYED, FAST, STEADY, SLOW = range(4)
N_WEIGHTS = 4
BASE = 0  # the pool's slot for the rule that has no condition


class Points(Struct):
    """The weights of a pool of rules, and the blend that makes points of them."""

    weights: Floats = array(np.float32, "slots", "weights", "even classes")
    squares: Floats = array(np.float32, "slots")  # AdaGrad's sum
    blend: Doubles = array(np.float64, "weights")


HARD = np.dtype(
    [
        ("number", np.int64),  # by the memory's count of examples
        ("rival", np.int32),  # the likeliest wrong class
        ("of_label", np.float32),  # the probabilities that replay gave
        ("of_rival", np.float32),
    ],
    align=True,
)


class Sample(Struct):
    """The examples that a search sees, and their sums by bin. A sum's real part is the gain, and
    its imaginary part the weight."""

    rows: Ints = array(np.int32, "examples")
    gains: Floats = array(np.float32, "examples and spare")  # what covering each earns
    weights: Floats = array(np.float32, "examples and spare")
    listed: Ints = array(np.int32, "examples and spare")  # those that the rule covers so far
    columns: Ints = array(np.int32, "columns")  # those that this step may test
    sums: Complexes = array(np.complex64, "bins and spare")  # all 0 between steps
    # One column's occupied bins, and the sums below each
    occupied: Ints = array(np.int32, "bins and spare")
    below: Complexes = array(np.complex64, "bins and spare")


class Search(Struct):
    """The search for a rule of the pool."""

    draft: Rules = part(Rules)
    sample: Sample = part(Sample)
    n_listed: int = number()
    by_residual: int = number()
    smoothing: float = number(0.0)
    base_rate: float = number(0.0)

    # The best step so far: keep the bins from `low` to `high` of a column, but for `excluded`
    quality: float = number(0.0)
    column: int = number()
    low: int = number()
    high: int = number()
    excluded: int = number()


class Scorecard(Struct):
    """A few short rules in no order, each with points for its class."""

    rules: Rules = part(Rules)
    points: Doubles = array(np.float64, "slots")
    base: Doubles = array(np.float64, "classes")
    support: Longs = array(np.int64, "slots")  # examples that it was fitted to, and those since
    n_agreeing: Longs = array(np.int64, "slots")  # those of them that have its label
    safe_until: Longs = array(np.int64, "slots")  # by the memory's count of examples
    wait: float = number(0.0)  # remembered examples until the next review
    fitted_loss: float = number(0.0)  # for each example, at the last review
    excess: float = number(0.0)  # of the latest examples' loss over that


class Fit(Struct):
    """A scorecard while it is fitted to a sample of the memory."""

    card: Scorecard = part(Scorecard)
    ridge: float = number(0.0)
    broadest: float = number(0.0)  # the share of the examples that a rule may match
    condition_cost: float = number(0.0)
    category_costs: Doubles = array(np.float64, "columns")  # of naming one, beside a threshold
    takes_rules: Bytes = array(np.uint8, "classes")
    sides: Bytes = array(np.uint8, "classes", "columns")  # of a threshold, that a rule may keep

    # The examples, in blocks from the latest. Those past the end have no weight.
    sample: Sample = part(Sample)
    everyone: Bits = array(np.int64, "example words")
    labels: Ints = array(np.int32, "examples")
    members: Bits = array(np.int64, "classes", "example words")
    weights: Floats = array(np.float32, "examples and spare")
    stands_for: Floats = array(np.float32, "examples")
    block_starts: Longs = array(np.int64, "blocks and end")
    columns: Ints = array(np.int32, "searched")
    is_copied: Bytes = array(np.uint8, "columns")
    cells: Doubles = array(np.float64, "columns", "example bits")  # copied when first needed
    token_starts: Ints = array(np.int32, "examples and spare")
    tokens: Ints = array(np.int32, "tokens")  # as entries of the value table
    signatures: Longs = array(np.int64, "example bits")  # two bits for each token

    id_columns: Ints = array(np.int32, "id columns")
    ids: Ints = array(np.int32, "id columns", "examples")  # as entries
    banded_label: int = number()
    bands: Bytes = array(np.uint8, "id columns", "examples")
    n_listable: int = number()
    listable: Ints = array(np.int32, "entries")
    id_counts: Floats = array(np.float32, "entries")

    # The points so far, and the odds that follow from them
    is_counted: Bytes = array(np.uint8, "slots")
    covered: Bits = array(np.int64, "slots", "example words")
    points: Doubles = array(np.float64, "slots")
    least_points: Doubles = array(np.float64, "slots")
    base: Doubles = array(np.float64, "classes")
    odds: Doubles = array(np.float64, "classes", "examples and spare")
    totals: Doubles = array(np.float64, "examples and spare")
    own_odds: Doubles = array(np.float64, "examples and spare")
    blocks: Ints = array(np.int32, "examples and spare")

    # The search for one rule
    draft: Rules = part(Rules)
    met: Bits = array(np.int64, "conditions", "example words")
    is_exact: int = number()
    slope: float = number(0.0)  # the sum of all the gains
    per_curvature: float = number(0.0)  # 1 / the sum of all the weights
    best: float = number(0.0)
    by_entry: Complexes = array(np.complex64, "entries")  # all 0 between uses
    picked: Ints = array(np.int32, "numbers")
    near: Doubles = array(np.float64, "numbers")  # a threshold
    near_gains: Doubles = array(np.float64, "numbers")


DYNAMIC, STATIC, FULL = range(3)  # redundancy
ON_PREDICT, ON_LABEL = range(2)  # promote_on
# Maintenance tasks: rare work that needs memory, which a kernel leaves to Python
REBIN, HIDE_RARE, PRUNE, KEEP_CONCEPT, TRY_CONCEPTS, REVIEW, RECOUNT = (
    1 << bit for bit in range(7)
)


class State(Struct):
    """All that a model knows."""

    tuning: Tuning = part(Tuning)
    memory: Memory = part(Memory)
    values: Values = part(Values)
    classes: Classes = part(Classes)
    bins: Bins = part(Bins)
    pool: Rules = part(Rules)
    points: Points = part(Points)
    search: Search = part(Search)
    foreground: Scorecard = part(Scorecard)
    experts: Rules = part(Rules)
    bans: Rules = part(Rules)

    # Parameters
    seed: int = number()
    redundancy: int = number()
    promote_on: int = number()
    max_conditions: int = number()
    min_utility: float = number(0.0)
    min_reliability: float = number(0.0)
    costs: Doubles = array(np.float64, "classes")

    roles: int = number()  # the address of a dict from a feature's name to its column
    n_classes: int = number()
    n_columns: int = number()
    n_searchable: int = number()
    is_wide: int = number()  # some features have no column
    reads_counts: int = number(1)  # a feature may be a count, whose absence is 0
    columns: Records = array(COLUMN, "columns")
    factors: Floats = array(np.float32, "columns", "two", "factors")
    factor_squares: Floats = array(np.float32, "columns", "two", "factors")
    covariance: Doubles = array(np.float64, "weights", "weights")  # of the blend
    n_hard: int = number()
    hard: Records = array(HARD, "hard examples")  # a ring, of a power of two

    # The watch for a change of concept. Times are by the memory's count of examples.
    error_rate: float = number(0.0)
    alarm: float = number(0.0)
    calm_at: int = number()  # when the alarm last stood at 0
    concept_start: int = number()
    is_concept_kept: int = number()  # the latest dormant rules are those of the present concept

    n_learned: int = number()
    n_promotions: int = number()
    n_demotions: int = number()
    n_recalls: int = number()
    foreground_version: int = number()
    last_id: int = number()
    random_state: int = number()
    tasks: int = number()
    revision: int = number()  # moves on with every change, so that a score is known to be stale


PRIOR, FOREGROUND, BACKGROUND, EXPERT = range(4)  # the source of an answer
IN_POOL, IN_VALUES, IN_FOREGROUND, IN_EXPERTS = range(4)  # where a rule is kept

# The fields of a token: its code and kind, then its name and its value, each as a scalar
CODE, KIND, NAME, VALUE = 0, 1, 2, 5
TOKEN_FIELDS = 8


class Query(Struct):
    """One example or query on its way through a model. Each thread that answers has its own."""

    # The row: a cell for each column, and sorted tokens for words and for features with no column
    given: Doubles = array(np.float64, "columns")
    cells: Doubles = array(np.float64, "columns")  # the same, with 0 for an absent count

    spelled_cells: Longs = array(np.int64, "columns", "token fields")
    n_tokens: int = number()
    tokens: Longs = array(np.int64, "tokens")
    spelled_tokens: Longs = array(np.int64, "tokens", "token fields")
    has_new_names: int = number()
    has_first_number: int = number()
    digest: int = number()
    cursor: Longs = array(np.int64, "token fields")  # for the C API to write to
    object_types: Longs = array(np.int64, "object types")  # the addresses of `scalars.TYPES`

    # The rules that it matches
    scored_digest: int = number()
    scored_at: int = number(-1)
    bins: Shorts = array(np.uint16, "columns")
    matched: Bits = array(np.int64, "rule words")
    n_rules: int = number()
    rules: Ints = array(np.int32, "slots and spare")
    n_counted: int = number()
    counted: Ints = array(np.int32, "counted values")  # entries of categories, and then of pairs
    counted_codes: Longs = array(np.int64, "counted values")
    counted_columns: Ints = array(np.int32, "counted values", "two")
    has_figures: Bytes = array(np.uint8, "counted values")  # the next three
    lifts: Floats = array(np.float32, "counted values", "class lanes")
    shares: Floats = array(np.float32, "counted values", "class lanes")
    novelties: Floats = array(np.float32, "counted values")
    factor_gradients: Floats = array(np.float32, "columns", "two", "factors")
    n_words: int = number()
    words: Ints = array(np.int32, "tokens")  # entries of tokens

    # Its scores
    sums: Floats = array(np.float32, "weight lanes")  # laid out as a rule's weights are
    steps: Floats = array(np.float32, "weight lanes")
    fading: Floats = array(np.float32, "weight lanes")
    from_values: Floats = array(np.float32, "class lanes")
    scores: Floats = array(np.float32, "class lanes")
    chances: Floats = array(np.float32, "class lanes")
    gradient: Doubles = array(np.float64, "two", "weights")

    # Where values are unknown: examples that fill them in, and how often each rule then matches
    n_filled: int = number()
    filled: Ints = array(np.int32, "columns")
    donors: Longs = array(np.int64, "donors")
    distances: Floats = array(np.float32, "donors")
    reach: Doubles = array(np.float64, "columns", "two", "two")
    match_shares: Floats = array(np.float32, "slots")

    # A trial of dormant rules: a few rows' cells, and a bit for each row that a rule matches
    by_column: Doubles = array(np.float64, "columns", "tried rows")
    rows_matched: Longs = array(np.int64, "slots")

    # The scorecard's rules that it meets, and their totals
    n_listed: int = number()
    listed: Ints = array(np.int32, "listed")
    totals: Doubles = array(np.float64, "classes")

    # Its answer
    label: int = number()
    odds: Doubles = array(np.float64, "classes")
    probabilities: Doubles = array(np.float64, "classes")
    n_classes: int = number()
    source: int = number()
    decider: int = number()
    decider_in: int = number()


# A rule behind an answer: where it is kept, its figures, how surely it matches, and what it adds
WEIGHED = np.dtype(
    [
        *((name, np.int64) for name in ("kept_in", "place", "rule_id", "version", "label")),
        *((name, np.int64) for name in ("n_matched", "n_right", "support", "n_agreeing")),
        ("is_pinned", np.int64),
        *((name, np.float64) for name in ("points", "matching_score", "added")),
    ]
)


class Shares(Struct):
    """The share of examples that meet each condition of a table, and the wordings they are of."""

    rule_id: Longs = array(np.int64, "slots")
    version: Ints = array(np.int32, "slots")
    usual: Doubles = array(np.float64, "slots", "conditions")


class Reasons(Struct):
    """What each column and each token of a query adds for one class over another."""

    of_pool: Shares = part(Shares)
    of_scorecard: Shares = part(Shares)
    points: Doubles = array(np.float64, "columns")
    revision: int = number(-1)  # of the model, when the next was found
    usual_weights: Floats = array(np.float32, "columns", "class lanes")
    is_filled: Bytes = array(np.uint8, "columns")
    # For each sign of points, the range around the value whose condition gave the most of those
    strengths: Doubles = array(np.float64, "columns", "two")
    ranges: Doubles = array(np.float64, "columns", "two", "two")
    n_tokens: int = number()
    tokens: Doubles = array(np.float64, "tokens", "three")  # its entry, its points, may it be shown
    met: Doubles = array(np.float64, "conditions")
    parts: Doubles = array(np.float64, "conditions")


class Batch(Struct):
    """Some rows of a table. Its features are numbered with the dense ones first."""

    columns: Longs = array(np.int64, "names")
    name_scalars: Longs = array(np.int64, "names", "scalar fields")

    # A dense feature has numbers or, from its first scalar on, the indices of its values.
    dense: Doubles = array(np.float64, "dense names", "rows")
    first_scalars: Longs = array(np.int64, "dense names")
    scalars: Longs = array(np.int64, "scalars", "scalar fields")

    # Entry i gives the sparse feature `names[i]` the number `amounts[i]`.
    starts: Longs = array(np.int64, "rows and end")
    names: Longs = array(np.int64, "entries")
    amounts: Doubles = array(np.float64, "entries")
