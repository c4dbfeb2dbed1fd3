"""Tables of rules, as Python makes, copies and edits them."""

from __future__ import annotations

from typing import Any

import numpy as np

from yails_stream.yails import sizes
from yails_stream.yails.kernels.records import Ints, Longs, Rules

Flags = Any  # an array of booleans


def new_table(n_slots: int = 0, n_conditions: int = 0, codes_per_rule: int = 0) -> Rules:
    rules = Rules(sizes.of_rules(n_slots, n_conditions, codes_per_rule))
    rules.first_code[:] = np.arange(n_slots) * codes_per_rule
    return rules


def code_room(rules: Rules) -> int:
    return len(rules.codes) // max(len(rules.label), 1)


def grow_table(rules: Rules, n_slots: int = 0, codes_per_rule: int = 0) -> None:
    """Give a table whose slots are all of one size at least so many, each with so many codes."""
    old = rules.codes.reshape(len(rules.label), code_room(rules))
    n_slots, room = max(n_slots, old.shape[0]), max(codes_per_rule, old.shape[1])
    if (n_slots, room) != old.shape:
        rules.resize(sizes.of_rules(n_slots, rules.conditions.shape[1], room))
        rules.codes.reshape(n_slots, room)[: old.shape[0], : old.shape[1]] = old
        rules.first_code[:] = np.arange(n_slots) * room


def in_use(rules: Rules) -> Flags:
    """Tell which places of `conditions` hold one."""
    return np.arange(rules.conditions.shape[1]) < rules.n_conditions[:, None]


def spans(starts: Ints | Longs, lengths: Ints | Longs) -> Longs:
    """Return the places in some stretches, end to end."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def count_codes(rules: Rules) -> Longs:
    return (
        np.where(in_use(rules), rules.conditions["stop"], 0).max(axis=1, initial=0).astype(np.int64)
    )


def listed_codes(rules: Rules) -> tuple[Longs, Longs, Longs]:
    """Return every code that a condition lists, with its slot and its column."""
    slots, indices = np.nonzero(in_use(rules))
    conditions = rules.conditions[slots, indices]
    lengths = (conditions["stop"] - conditions["first"]).astype(np.int64)
    codes = rules.codes[spans(rules.first_code[slots] + conditions["first"], lengths)]
    return codes, np.repeat(slots, lengths), np.repeat(conditions["column"], lengths)


BY_SLOT = ("n_conditions", "label", "rule_id", "version", "born", "n_matched", "n_right")


def packed(rules: Rules, slots: Ints | Longs) -> Rules:
    """Return a copy of some slots, with no room to spare."""
    n_codes = count_codes(rules)[slots]
    return Rules.of(
        conditions=rules.conditions.take(slots, axis=0),
        first_code=np.cumsum(n_codes) - n_codes,
        codes=rules.codes[spans(rules.first_code[slots], n_codes)],
        **{name: getattr(rules, name)[slots] for name in BY_SLOT},
    )


def put(source: Rules, target: Rules, slots: Longs) -> None:
    """Write all of one table's rules into some slots of another, whose slots are of one size."""
    n_codes, width = (
        count_codes(source),
        min(source.conditions.shape[1], target.conditions.shape[1]),
    )
    grow_table(target, 0, int(n_codes.max(initial=0)))
    for name in BY_SLOT:
        getattr(target, name)[slots] = getattr(source, name)
    target.conditions[slots, :width] = source.conditions[:, :width]
    codes = source.codes[spans(source.first_code, n_codes)]
    target.codes[spans(target.first_code[slots], n_codes)] = codes


def unpack(source: Rules, target: Rules) -> None:
    """Make a table hold just another's rules, in the same slots. Those that are too long go."""
    grow_table(target, len(source.label))
    target.n_conditions[:] = 0
    put(source, target, np.arange(len(source.label)))
    target.n_conditions[target.n_conditions > target.conditions.shape[1]] = 0


def tests_columns(rules: Rules, columns: Longs) -> Flags:
    return (np.isin(rules.conditions["column"], columns) & in_use(rules)).any(axis=1)


def unlist(rules: Rules, gone: Longs) -> tuple[Longs, Longs]:
    """Take some codes out of every list. Return the slots that changed, and those left with an
    empty list."""
    codes, slots, _ = listed_codes(rules)
    changed, emptied = np.unique(slots[np.isin(codes, gone)]), []
    n_codes = count_codes(rules)
    for slot in changed.tolist():
        own = rules.codes[rules.first_code[slot] :][: n_codes[slot]]
        conditions, is_gone = rules.conditions[slot, : rules.n_conditions[slot]], np.isin(own, gone)
        had_codes, n_before = conditions["stop"] > conditions["first"], np.cumsum([0, *is_gone])
        own[: (~is_gone).sum()] = own[~is_gone]
        for bound in ("first", "stop"):
            conditions[bound] -= n_before[conditions[bound]]
        if (had_codes & (conditions["stop"] == conditions["first"])).any():
            emptied.append(slot)
    rules.version[changed] += 1
    rules.n_matched[changed] = rules.n_right[changed] = 0
    return changed, np.array(emptied, np.int64)
