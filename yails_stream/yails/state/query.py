"""One example or query on its way through a model. Each thread that answers has its own."""

from __future__ import annotations

import numpy as np

from yails_stream.compiled.bits import Bits
from yails_stream.compiled.structs import Struct, array, number, part
from yails_stream.yails.state.types import Doubles, Floats, Ints, Longs

PRIOR, FOREGROUND, BACKGROUND, EXPERT = range(4)  # the source of an answer
IN_RECENT, IN_LASTING, IN_VALUES, IN_FOREGROUND, IN_EXPERTS = range(5)  # where a rule is kept

# The counts of the vote. The first four are the recent rules'.
LASTING_COUNT, VALUE_COUNT, WORD_COUNT, LIST_COUNT, PRIOR_COUNT = range(4, 9)
N_COUNTS = 9

# The fields of a token: its code and kind, then its name and its value, each as an atom
CODE, KIND, NAME, VALUE = 0, 1, 2, 5
TOKEN_FIELDS = 8


class Match(Struct):
    """Which of a theory's rules a row meets. The first `n_certain` voters match for sure."""

    bins: Ints = array(np.int32, "columns")
    any_unknown: int = number()
    any_lacking: int = number()  # unknown or absent
    matched: Bits = array(np.int64, "rule words")
    undecided: Bits = array(np.int64, "rule words")
    n_voters: int = number()
    n_certain: int = number()
    turnout: float = number(0.0)
    voters: Ints = array(np.int32, "rules")
    chances_of_match: Floats = array(np.float32, "recent rules")
    recent_chances: Floats = array(np.float32, "class votes")
    rows: Bits = array(np.int64, "row words")
    more_rows: Bits = array(np.int64, "row words")


class Query(Struct):
    # The row: a cell for each column, and sorted tokens for words and for features with no column
    given: Doubles = array(np.float64, "columns")
    cells: Doubles = array(np.float64, "columns")  # the same, with counts of 0 and rates filled in
    spelled_cells: Longs = array(np.int64, "columns", "token fields")
    n_tokens: int = number()
    tokens: Longs = array(np.int64, "tokens")
    spelled_tokens: Longs = array(np.int64, "tokens", "token fields")
    has_new_names: int = number()
    has_first_number: int = number()
    digest: int = number()
    cursor: Longs = array(np.int64, "token fields")  # for the C API to write to
    object_types: Longs = array(np.int64, "object types")  # the addresses of `atoms.TYPES`

    # Its vote
    voted_digest: int = number()
    voted_at: int = number(-1)
    recent: Match = part(Match)
    lasting: Match = part(Match)
    member: int = number()  # the slot of the first foreground rule that matches
    column_entries: Ints = array(np.int32, "columns")
    filled_columns: Ints = array(np.int32, "columns")
    n_value_voters: int = number()
    n_single_voters: int = number()  # the rest are pairs
    value_voters: Ints = array(np.int32, "value voters")
    n_word_voters: int = number()
    word_voters: Ints = array(np.int32, "tokens")
    evidence: Floats = array(np.float32, "counts", "class lanes")
    errors: Floats = array(np.float32, "class lanes")
    chances: Floats = array(np.float32, "class lanes")
    winner: int = number()

    # Its answer
    probabilities: Doubles = array(np.float64, "classes")
    n_classes: int = number()
    source: int = number()
    by_vote: int = number()
    decider: int = number()
    decider_in: int = number()


class Batch(Struct):
    """Item i of these rows gives feature `names[i]` the atom `values[i]`, or its amount."""

    starts: Longs = array(np.int64, "starts")
    names: Ints = array(np.int32, "items")
    values: Ints = array(np.int32, "items")
    amounts: Doubles = array(np.float64, "items")
    columns: Ints = array(np.int32, "names")
    name_atoms: Longs = array(np.int64, "names", "atom fields")
    atoms: Longs = array(np.int64, "atoms", "atom fields")
