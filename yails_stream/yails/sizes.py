"""How large each of a model's arrays is, and may become."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from yails_stream.compiled.bits import n_words
from yails_stream.compiled.lanes import WIDTH
from yails_stream.yails.induce.lasting import GROWTH_MARGIN
from yails_stream.yails.intake.atoms import TYPES
from yails_stream.yails.state.memory import ENTRY, MAX_LEARNED_TOKENS
from yails_stream.yails.state.model import N_LOSSES
from yails_stream.yails.state.query import N_COUNTS, TOKEN_FIELDS
from yails_stream.yails.state.rules import N_BINS
from yails_stream.yails.tiers.foreground import N_CANDIDATES
from yails_stream.yails.tiers.tallies import MAX_HORIZON
from yails_stream.yails.tuning import TUNING

Params = Mapping[str, Any]
Sizes = dict[str, int]

FIRST_ROOM = 512  # rows or rules of whatever grows
MAX_RESERVOIR_ROWS, MAX_CELL_BYTES = 65536, 8 << 20
BEST_RULES_PER_CLASS = 256  # where rules do not vote
TOKENS_PER_ROW = 24
WIDE, VERY_WIDE = 64, 256  # columns past which the lasting window, and then its rules, stay small
MAX_ENTRIES, MAX_ENTRY_BYTES, MIN_ENTRIES = 200_000, 20 << 20, 4096
SPELLING_BYTES = 32  # per entry
BASE_MEMBERS, MAX_MEMBERS = 32, 128  # of the foreground, which gains one for each class
CODES_PER_RULE, CODES_PER_RATED_RULE = 64, 4096


class Limits(NamedTuple):
    reservoir_rows: int
    tokens: int
    hard_rows: int
    lasting_rules: int
    entries: int
    spelling_bytes: int


def limits(params: Params, n_columns: int, n_classes: int) -> Limits:
    window = params["window"]
    if params["combination"] != "vote":  # no lasting rule, and the table holds only spellings
        n_entries = max(MIN_ENTRIES, 8 * window)
        return Limits(window, _token_limit(window), 1, 0, n_entries, 8 * SPELLING_BYTES * n_entries)
    n_rows = min(TUNING.reservoir_windows * window, MAX_RESERVOIR_ROWS)
    n_rows = max(min(n_rows, MAX_CELL_BYTES // (8 * max(n_columns, 1))), min(window, FIRST_ROOM))
    hard_rows = min(TUNING.hard_windows * window, FIRST_ROOM if n_columns > WIDE else 8192)
    n_rules = min(
        TUNING.lasting_rules_per_class * max(2, n_classes),
        TUNING.lasting_rule_factor * params["max_rules"],
    )
    n_rules = min(n_rules, FIRST_ROOM if n_columns > VERY_WIDE else 16384)
    entry_bytes = ENTRY.itemsize + 8 + 4 * lanes(n_classes)
    n_entries = max(min(MAX_ENTRY_BYTES // entry_bytes, MAX_ENTRIES), MIN_ENTRIES)
    spelling_bytes = max(SPELLING_BYTES * n_entries, 1 << 20)
    return Limits(n_rows, _token_limit(n_rows), hard_rows, n_rules, n_entries, spelling_bytes)


def recent_rules(params: Params, n_classes: int) -> int:
    if params["combination"] == "vote":
        n_rules = max(TUNING.recent_rules_per_class * n_classes, TUNING.min_recent_rules)
    else:
        n_rules = BEST_RULES_PER_CLASS * max(2, n_classes)
    return int(min(params["max_rules"], n_rules))


def _token_limit(n_rows: int) -> int:
    return max(TOKENS_PER_ROW * n_rows, MAX_LEARNED_TOKENS)


def lanes(n_classes: int) -> int:
    return max(1, -(-n_classes // WIDTH)) * WIDTH


def of_classes(n_classes: int) -> Sizes:
    pairs = (n_classes + 1) // 2
    return {
        "classes": n_classes,
        "class pairs": pairs,
        "class votes": pairs * WIDTH,
        "class lanes": lanes(n_classes),
    }


def of_columns(n_columns: int) -> Sizes:
    n_pairs = TUNING.max_paired * (TUNING.max_paired - 1) // 2
    return {"columns": n_columns, "value voters": n_columns + n_pairs + 1}


def of_rows(n_rows: int) -> Sizes:
    return {"rows": n_rows, "row words": n_words(n_rows)}


def of_theory(params: Params, n_rows: int, n_rules: int, *, is_lasting: bool) -> Sizes:
    n_recent = 0 if is_lasting else n_rules
    return of_rows(n_rows) | {
        "rules": n_rules,
        "rule words": n_words(n_rules),
        "rows or rules": max(n_rows, n_rules),
        "recent rules": n_recent,
        "recent rule votes": n_recent * WIDTH,
        "lasting rules": n_rules - n_recent,
        "split rules": 0 if params["min_reliability"] else n_recent,
        "subsets": 0 if is_lasting else 2 ** params["max_conditions"],
    }


def of_foreground(n_classes: int, codes_per_rule: int) -> Sizes:
    n_slots = min(BASE_MEMBERS + lanes(n_classes), MAX_MEMBERS) + N_CANDIDATES
    return {"slots": n_slots, "positions": n_slots + 1, "codes": n_slots * codes_per_rule}


def of_judged_rows(n_reservoir_rows: int) -> Sizes:
    return {"rows": min(n_reservoir_rows, MAX_HORIZON), "row words": n_words(n_reservoir_rows)}


def of_values(n_entries: int, n_bytes: int) -> Sizes:
    return {"entries": n_entries, "bytes": n_bytes, "index": 2 << (n_entries - 1).bit_length()}


def shared(params: Params, n_columns: int, n_classes: int) -> Sizes:
    """Return the sizes that all of a model's records have in common."""
    fixed = {
        "bins": N_BINS,
        "conditions": params["max_conditions"],
        "counts": N_COUNTS,
        "losses": N_LOSSES,
        "token fields": TOKEN_FIELDS,
        "object types": len(TYPES),
        "indexed columns": n_columns,
        "one": 1,
        "bans": 0,
        "tokens": 0,
    }
    return fixed | of_columns(n_columns) | of_classes(n_classes)


def lasting_room(n_made: int, limit: int) -> int:
    return min(max(1 << (n_made + GROWTH_MARGIN).bit_length(), FIRST_ROOM), limit)
