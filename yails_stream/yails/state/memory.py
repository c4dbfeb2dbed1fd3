"""What a model remembers of its examples: their columns, the rows, and the values in them."""

from __future__ import annotations

import numpy as np

from yails_stream.compiled.bits import Bits
from yails_stream.compiled.structs import Struct, array, number
from yails_stream.yails.state.types import Bytes, Doubles, Floats, Ints, Longs, Records

NONE = -1  # no rule, no label, no column

# How a column reads its values. An open one has met no number yet, and a ranked one's categories
# have an order. A rate is no feature: it holds how often another column's category has come with a
# minority class.
OPEN, NUMERIC, DATED, RANKED, NOMINAL, TEXT, RATE = range(7)
BANNED, DECLARED = -2, -3  # in place of a column: never to get one; to get one when it first comes

MIN_SIGHTINGS = 5  # before a word, or a category of a feature of many values, is ever shown
MAX_LEARNED_TOKENS = 1024  # of one example

COLUMN = np.dtype(
    [
        ("name_code", np.int64),
        ("n_seen", np.float64),  # examples since it was admitted, faded
        ("n_present", np.float64),  # those in which it was neither absent nor a count of 0
        ("n_distinct", np.int64),  # categories that it has held
        ("reading", np.int32),
        ("source", np.int32),  # of a rate
        ("has_words", np.bool_),
        ("is_count", np.bool_),  # an absent value is 0
        ("has_amounts", np.bool_),  # fractions or large numbers, which words seldom come in
        ("is_many_valued", np.bool_),  # its rare categories are never named
        ("is_rated", np.bool_),
    ],
    align=True,
)


class Window(Struct):
    """A ring of examples, indexed by bin and by class, on which rules are searched for."""

    n_added: int = number()
    cells: Doubles = array(np.float64, "rows", "columns")
    labels: Ints = array(np.int32, "rows")
    mistakes: Bits = array(np.int64, "row words")

    filled_rows: Bits = array(np.int64, "row words")
    rows_in_bin: Bits = array(np.int64, "columns", "bins", "row words")
    rows_of_class: Bits = array(np.int64, "classes", "row words")
    rows_of_ban: Bits = array(np.int64, "bans", "row words")
    class_counts: Ints = array(np.int32, "classes")


class Reservoir(Struct):
    """A long ring of examples. Common classes are thinned, so that rare ones stay for longer."""

    row_limit: int = number()
    token_limit: int = number()
    n_added: int = number()
    n_rows: int = number()
    next_row: int = number()
    cells: Doubles = array(np.float64, "rows", "columns")
    labels: Ints = array(np.int32, "rows")
    weights: Floats = array(np.float32, "rows")
    stands_for: Floats = array(np.float32, "rows")  # 1 / the chance that it had to be kept

    # The codes of the rows' tokens, in a ring of their own
    n_tokens: int = number()
    next_token: int = number()
    tokens: Longs = array(np.int64, "tokens")
    first_token: Ints = array(np.int32, "rows")
    token_counts: Ints = array(np.int32, "rows")

    seen_by_class: Doubles = array(np.float64, "classes")
    kept_by_class: Doubles = array(np.float64, "classes")
    stood_for_by_class: Doubles = array(np.float64, "classes")
    thinning: Floats = array(np.float32, "class lanes")  # log of the share of each class kept


# What an entry of the value table stands for: `feature = value`, `feature contains word`,
# `feature > 0`, `feature < 0`, or two categories together.
CATEGORY, WORD, POSITIVE, NEGATIVE, PAIR = range(5)

ENTRY = np.dtype(
    [
        ("code", np.int64),
        ("rule_id", np.int64),
        ("last_seen", np.int64),
        ("owner", np.int32),  # the low bits of its feature's code
        ("start", np.int32),  # of its spelling
        ("n_seen", np.int32),
        ("n_minority", np.float32),
        ("squares", np.float32),  # AdaGrad's sum
        ("label", np.int32),
        ("n_matched", np.int32),
        ("n_right", np.int32),
        ("version", np.uint16),
        ("length", np.uint16),  # of its spelling
        ("kind", np.uint8),
        ("heat", np.uint8),  # how often a feature with no column has come lately
        ("is_banned", np.bool_),
    ],
    align=True,
)


class Values(Struct):
    """A hash table with an entry for each category, word or pair. Each is a rule that votes."""

    n_entries: int = number()
    n_bytes: int = number()
    entry_limit: int = number()
    byte_limit: int = number()
    entries: Records = array(ENTRY, "entries")
    votes: Floats = array(np.float32, "entries", "class lanes")
    spellings: Bytes = array(np.uint8, "bytes")
    index: Ints = array(np.int32, "index")  # 1 + an entry's place, or 0

    value_bias: Floats = array(np.float32, "class lanes")
    word_bias: Floats = array(np.float32, "class lanes")
    value_squares: float = number(0.0)
    word_squares: float = number(0.0)
