"""How large each of a model's arrays is, and may become."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from yails_stream.compiled.bits import n_words
from yails_stream.compiled.lanes import WIDTH
from yails_stream.yails.kernels.alarm import TRIED_ROWS
from yails_stream.yails.kernels.records import (
    ENTRY,
    MAX_LEARNED_TOKENS,
    N_FACTORS,
    N_WEIGHTS,
    TOKEN_FIELDS,
)
from yails_stream.yails.kernels.scalars import TYPES
from yails_stream.yails.kernels.search import SAMPLE_SIZE
from yails_stream.yails.kernels.tuning import TUNING
from yails_stream.yails.kernels.unknowns import N_DONORS

Params = Mapping[str, Any]
Sizes = dict[str, int]

FIRST_ROOM = 512  # rows or rules of whatever grows
MAX_ROWS, MAX_CELL_BYTES = 65536, 8 << 20
TOKENS_PER_ROW = 24
MAX_ENTRIES, MAX_ENTRY_BYTES, MIN_ENTRIES = 200_000, 20 << 20, 4096
SPELLING_BYTES = 32  # per entry
VERY_WIDE = 256  # columns past which the pool stays small
BASE_MEMBERS, MAX_MEMBERS = 32, 128  # of the foreground, which gains one for each class
LISTED_VALUES, LISTED_IDS = 64, 4096  # by one rule of the foreground
BY_MEMBER = ("points", "support", "n_agreeing")


class Limits(NamedTuple):
    rows: int
    tokens: int
    slots: int
    entries: int
    spelling_bytes: int


def limits(params: Params, n_rows: int, n_columns: int, n_classes: int) -> Limits:
    """`n_rows` is how many examples the learner would like to remember."""
    n_fitting = min(MAX_ROWS, MAX_CELL_BYTES // (8 * max(n_columns, 1)))
    n_rows = min(n_rows, max(n_fitting, FIRST_ROOM))
    wanted = (
        TUNING.rules_per_class * max(n_classes, 2) if n_columns <= VERY_WIDE else 2 * FIRST_ROOM
    )
    n_rules = min(params["max_rules"], wanted)
    # The base takes a slot too. One more bit than a whole block would slow every match.
    n_slots = n_rules + (n_rules % (64 * WIDTH) > 0)
    entry_bytes = ENTRY.itemsize + 8 + 4 * lanes(n_classes)
    n_entries = max(min(MAX_ENTRY_BYTES // entry_bytes, MAX_ENTRIES), MIN_ENTRIES)
    n_tokens = max(TOKENS_PER_ROW * n_rows, MAX_LEARNED_TOKENS)
    return Limits(n_rows, n_tokens, n_slots, n_entries, max(SPELLING_BYTES * n_entries, 1 << 20))


def lanes(n_classes: int) -> int:
    return max(1, -(-n_classes // WIDTH)) * WIDTH


def of_classes(n_classes: int) -> Sizes:
    even = n_classes + n_classes % 2  # so that a rule's weights are whole blocks of lanes
    return {
        "classes": n_classes,
        "even classes": even,
        "class lanes": lanes(n_classes),
        "weight lanes": N_WEIGHTS * even + WIDTH,
    }


def of_columns(n_columns: int) -> Sizes:
    n_pairs = TUNING.max_paired * (TUNING.max_paired - 1) // 2
    return {
        "columns": n_columns,
        "columns and end": n_columns + 1,
        "counted values": n_columns + n_pairs,
    }


def of_rows(n_rows: int) -> Sizes:
    return {"rows": n_rows, "class places": 2 * n_rows + 4096}


def of_rules(n_slots: int, n_conditions: int, codes_per_rule: int) -> Sizes:
    return {"slots": n_slots, "conditions": n_conditions, "codes": n_slots * codes_per_rule}


def of_pool(n_slots: int) -> Sizes:
    return {"slots": n_slots, "slots and spare": n_slots + WIDTH, "rule words": n_words(n_slots)}


def foreground_slots(n_classes: int) -> int:
    return min(BASE_MEMBERS + 2 * lanes(n_classes), MAX_MEMBERS) + 1  # and one for a candidate


def of_values(n_entries: int, n_bytes: int) -> Sizes:
    return {"entries": n_entries, "bytes": n_bytes, "index": 2 << (n_entries - 1).bit_length()}


def shared(n_columns: int, n_classes: int) -> Sizes:
    """Return the sizes that all of a model's records have in common, and 0 for the others."""
    fixed = {
        "two": 2,
        "weights": N_WEIGHTS,
        "factors": N_FACTORS,
        "token fields": TOKEN_FIELDS,
        "object types": len(TYPES),
        "donors": N_DONORS,
        "tried rows": TRIED_ROWS,
        "listed": MAX_MEMBERS + 1,
        "hard examples": SAMPLE_SIZE,
        "examples": SAMPLE_SIZE,
        "examples and spare": SAMPLE_SIZE + WIDTH,
    }
    empty = dict.fromkeys(
        ("tokens", "bins", "bins and spare", "slots", "conditions", "codes", "banned codes"), 0
    )
    return fixed | empty | of_columns(n_columns) | of_classes(n_classes)
