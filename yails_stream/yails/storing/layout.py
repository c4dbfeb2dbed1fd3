"""Format 2, written down apart from the memory layout. `docs/maintaining.md` describes the rest.

Each part lists its numbers, and its arrays with their types and dimensions. A change to anything
here, or to how values are hashed, makes a new format, with a migration from this one.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple


class Part(NamedTuple):
    whole_numbers: tuple[str, ...]
    real_numbers: tuple[str, ...]
    arrays: Mapping[str, tuple[str, ...]]  # a type, then dimensions: a name, or digits


def _part(whole_numbers: str, real_numbers: str, **arrays: str) -> Part:
    shapes = {name: tuple(shape.split()) for name, shape in arrays.items()}
    return Part(tuple(whole_numbers.split()), tuple(real_numbers.split()), shapes)


MODEL = _part(
    "n_learned n_promotions n_demotions n_recalls foreground_version last_id last_split "
    "random_state majority is_wide last_stray next_sweep calm_at concept_start next_keeping "
    "next_trial is_concept_kept",
    "minority_share mean_weight error_rate alarm",
    class_weights="<f8 classes",
    log_prior="<f4 classes",
    bias="<f4 classes",
    handicap="<f4 classes",
    trust="<f8 9",
    doubt="<f8 9 9",
    losses="<f4 256",
)
COLUMNS = _part(
    "",
    "",
    n_seen="<f8 columns",
    n_present="<f8 columns",
    n_distinct="<i8 columns",
    is_count="|b1 columns",
    has_amounts="|b1 columns",
    is_many_valued="|b1 columns",
    is_rated="|b1 columns",
)
WINDOW = _part(
    "n_added capacity", "", cells="<f8 rows columns", labels="<i4 rows", mistakes="|b1 rows"
)
_RULES = {
    "n_cuts": "<i4 columns",
    "cuts": "<f8 columns 64",
    "n_categories": "<i4 columns",
    "categories": "<i8 columns 64",
    "rule_id": "<i8 rules",
    "version": "<i4 rules",
    "label": "<i4 rules",
    "born": "<i8 rules",
    "n_conditions": "<i4 rules",
    "tested": "<i4 rules conditions",
    "allowed": "<i8 rules conditions",
    "n_matched": "<i8 rules",
    "n_right": "<i8 rules",
}
RECENT = _part(
    "n_made",
    "",
    **_RULES,
    foreground="|b1 rules",
    hits="<f4 rules",
    tries="<f4 rules",
    condition_weights="<f4 rules conditions",
    subset_counts="<f4 rules subsets",
    votes="<f4 rules even_classes 4",
    bias="<f4 even_classes 4",
)
LASTING = _part(
    "n_made rule_limit",
    "bias_squares search_credit",
    **_RULES,
    votes="<f4 rules classes",
    squares="<f4 rules",
    bias="<f4 classes",
)
RESERVOIR = _part(
    "n_added",
    "",
    cells="<f8 rows columns",
    labels="<i4 rows",
    weights="<f4 rows",
    stands_for="<f4 rows",
    token_counts="<i4 rows",
    tokens="<i8 tokens",
    matches="|u1 rows slot_bytes",
    seen_by_class="<f8 classes",
    thinning="<f4 classes",
)
ENTRY_FIELDS = {
    "code": "<i8",
    "rule_id": "<i8",
    "last_seen": "<i8",
    "owner": "<i4",
    "n_seen": "<i4",
    "n_minority": "<f4",
    "squares": "<f4",
    "label": "<i4",
    "n_matched": "<i4",
    "n_right": "<i4",
    "version": "<u2",
    "length": "<u2",
    "kind": "|u1",
    "heat": "|u1",
    "is_banned": "|b1",
}
VALUES = _part(
    "",
    "value_squares word_squares",
    **{name: f"{kind} entries" for name, kind in ENTRY_FIELDS.items()},
    votes="<f4 entries classes",
    spellings="|u1 bytes",
    value_bias="<f4 classes",
    word_bias="<f4 classes",
)
CONDITION_FIELDS = {
    "lower": "<f8",
    "upper": "<f8",
    "column": "<i4",
    "test": "<i4",
    "first": "<i4",
    "stop": "<i4",
    "or_absent": "|b1",
}
FOREGROUND = _part(
    "horizon since n_idle last_review next_review codes_per_rule",
    "shorter_gain longer_gain",
    order="<i4 members",
    **{name: f"{kind} slots conditions" for name, kind in CONDITION_FIELDS.items()},
    codes="<i8 codes",
    n_conditions="<i4 slots",
    label="<i4 slots",
    n_matched="<i8 slots",
    n_right="<i8 slots",
    rule_id="<i8 slots",
    version="<i4 slots",
    born="<i8 slots",
    first_known="<i8 slots",
    safe_until="<i8 slots",
    gain="<f8 slots",
    hits="<f4 slots",
    tries="<f4 slots",
    n_decided="<i8 slots",
    utility="<f8 slots",
    lift="<f8 slots",
    counts="<f8 positions classes",
)

PARTS = {
    "model": MODEL,
    "columns": COLUMNS,
    "recent": RECENT,
    "recent window": WINDOW,
    "lasting": LASTING,
    "lasting window": WINDOW,
    "reservoir": RESERVOIR,
    "values": VALUES,
    "foreground": FOREGROUND,
}


def parts(n_concepts: int) -> dict[str, Part]:
    return PARTS | {f"concept {index}": RECENT for index in range(n_concepts)}
