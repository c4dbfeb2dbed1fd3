"""Format 3, written down apart from the memory layout. `docs/maintaining.md` describes the rest.

It holds what a model means: rules on exact values with their weights, examples, and counts. Indices
are built anew on loading, and periodic work falls due by the count of examples. Each part lists its
numbers, and its arrays with their types and dimensions. A change to anything here, or to how values
are hashed, makes a new format, with a migration from this one.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

Content = dict[str, Any]  # of one part, by name


class Part(NamedTuple):
    whole_numbers: tuple[str, ...]
    real_numbers: tuple[str, ...]
    arrays: Mapping[str, tuple[str, ...]]  # a type, then dimensions: a name, or digits


def part(whole_numbers: str = "", real_numbers: str = "", **arrays: str) -> Part:
    shapes = {name: tuple(shape.split()) for name, shape in arrays.items()}
    return Part(tuple(whole_numbers.split()), tuple(real_numbers.split()), shapes)


MODEL = part(
    "seed n_learned n_promotions n_demotions n_recalls foreground_version last_id is_wide "
    "calm_at concept_start is_concept_kept",
    "error_rate alarm",
    covariance="<f8 4 4",
    factors="<f4 columns 2 3",
    factor_squares="<f4 columns 2 3",
)
CLASSES = part(
    "",
    "burst drought file_size",
    counts="<f8 classes",
    weights="<f8 classes",
    observed="<f8 classes",
    expected="<f8 classes",
)
COLUMNS = part(
    n_seen="<f8 columns",
    n_present="<f8 columns",
    n_distinct="<i8 columns",
    burstiness="<f4 columns",
    is_count="|b1 columns",
    has_amounts="|b1 columns",
    is_many_valued="|b1 columns",
)
BINS = part(columns="<i4 bins", cells="<f8 bins")
MEMORY = part(  # oldest first
    "n_added",
    cells="<f8 rows columns",
    labels="<i4 rows",
    weights="<f8 rows",
    stands_for="<f4 rows",
    oversampling="<f4 rows",
    counted="<f4 rows",
    losses="<f4 rows",
    token_counts="<i4 rows",
    tokens="<i8 tokens",
)
HARD = part(  # oldest first
    number="<i8 hard", rival="<i4 hard", of_label="<f4 hard", of_rival="<f4 hard"
)
VALUES = part(
    code="<i8 entries",
    rule_id="<i8 entries",
    last_seen="<i8 entries",
    owner="<i4 entries",
    n_seen="<i4 entries",
    squares="<f4 entries",
    label="<i4 entries",
    n_matched="<i4 entries",
    n_right="<i4 entries",
    version="<i4 entries",
    length="<u2 entries",
    kind="|u1 entries",
    is_banned="|b1 entries",
    by_class="<f4 entries classes",
    spellings="|u1 bytes",
)
# A table of rules. Their conditions follow one another, and so do the values that those list.
RULES = part(
    n_conditions="<i4 slots",
    label="<i4 slots",
    rule_id="<i8 slots",
    version="<i4 slots",
    born="<i8 slots",
    n_matched="<i8 slots",
    n_right="<i8 slots",
    column="<i4 conditions",
    test="|u1 conditions",
    lower="<f8 conditions",
    upper="<f8 conditions",
    or_absent="|b1 conditions",
    n_codes="<i4 conditions",
    codes="<i8 codes",
)
POINTS = part(weights="<f4 slots 4 classes", squares="<f4 slots", blend="<f8 4")
FOREGROUND = part(
    "",
    "wait fitted_loss excess",
    base="<f8 classes",
    points="<f8 slots",
    support="<i8 slots",
    n_agreeing="<i8 slots",
    safe_until="<i8 slots",
)

PARTS = {
    "model": MODEL,
    "classes": CLASSES,
    "columns": COLUMNS,
    "bins": BINS,
    "memory": MEMORY,
    "hard examples": HARD,
    "values": VALUES,
    "pool": RULES,
    "points": POINTS,
    "foreground rules": RULES,
    "foreground": FOREGROUND,
}


def parts(n_concepts: int) -> dict[str, Part]:
    dormant = {"pool": RULES, "points": POINTS, "foreground rules": RULES, "foreground": FOREGROUND}
    return PARTS | {
        f"concept {index} {name}": part
        for index in range(n_concepts)
        for name, part in dormant.items()
    }
