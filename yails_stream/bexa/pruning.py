"""Quinlan's post-pruning (the paper's section 5.3): drop conditions, and then whole rules."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from yails_stream.bexa.attributes import LINEAR, Examples, Flags, Integers
from yails_stream.bexa.compiled import entry
from yails_stream.bexa.rule_sets import (
    RuleSet,
    apply_step,
    count_errors,
    default_answer,
    first_matches,
    next_match,
    rank,
)
from yails_stream.compiled.compiling import kernel

FISHER_LEVEL = 0.01

Failures = NDArray[np.int16]  # by row: how many of a rule's conditions it fails


def post_prune(examples: Examples, rules: RuleSet) -> RuleSet:
    """Return what is left of the rules, best first."""
    rules = rank(examples, drop_conditions(examples, rules))
    # Which rules are needed depends on the answer for the rows that no rule matches.
    defaults = {int(np.bincount(examples.labels).argmax()), default_answer(examples, rules)}
    outcomes = [drop_rules(examples, rules, default) for default in sorted(defaults)]
    return min(outcomes, key=lambda own: (count_errors(own, examples, examples), own.n_conditions))


def drop_conditions(examples: Examples, rules: RuleSet) -> RuleSet:
    """Drop each rule's least relevant condition, for as long as chance could explain it."""
    kept, n_rows = np.ones(len(rules.steps), bool), len(examples.labels)
    met = np.empty((np.diff(rules.starts).max(initial=0), n_rows), bool)
    right, failures = np.empty(n_rows, bool), np.empty(n_rows, np.int16)
    _drop_conditions(examples, rules, _first_steps(examples, rules), kept, met, right, failures)
    starts = np.concatenate(([0], np.cumsum(kept)))[rules.starts]
    return RuleSet(rules.steps[kept], starts, rules.labels)


def drop_rules(examples: Examples, rules: RuleSet, default: int) -> RuleSet:
    answers, deciding = np.append(rules.labels, default), first_matches(examples, rules)
    kept, advantages = np.ones(len(answers), bool), np.empty(len(answers), np.int64)
    _drop_rules(examples, rules, answers, kept, deciding, deciding.copy(), advantages)
    return rules.take(np.flatnonzero(kept[:-1]))


def _first_steps(examples: Examples, rules: RuleSet) -> Integers:
    """Name each step's condition by the place in the rule of its first step.

    A set of values is one condition, and so is each bound.
    """
    attributes, owners = rules.steps["attribute"], rules.owners
    is_upper = rules.steps["high"] + 1 < examples.first_slots[attributes + 1]
    is_upper &= examples.kinds[attributes] == LINEAR
    keys = owners << 32 | 2 * attributes + is_upper
    _, firsts, indices = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(firsts[indices] - rules.starts[owners])


@kernel
def fisher_exact(met_right: int, met_wrong: int, failed_right: int, failed_wrong: int) -> float:
    """The chance that a condition unrelated to the class would be met by as many of its rows."""
    if met_right * failed_wrong <= met_wrong * failed_right:
        return 1.0  # no better than chance, which is all that the caller needs to know
    met, failed = met_right + met_wrong, failed_right + failed_wrong
    term = math.exp(
        _log_choose(met, met_right)
        + _log_choose(failed, failed_right)
        - _log_choose(met + failed, met_right + failed_right)
    )
    total = term
    for moved in range(min(met_wrong, failed_right)):
        term *= (met_wrong - moved) * (failed_right - moved)
        term /= (met_right + moved + 1) * (failed_wrong + moved + 1)
        total += term
        if term <= total * 1e-12:
            break
    return total


@kernel
def _log_choose(size: int, chosen: int) -> float:
    return math.lgamma(size + 1.0) - math.lgamma(chosen + 1.0) - math.lgamma(size - chosen + 1.0)


@entry
def _drop_conditions(
    examples: Examples,
    rules: RuleSet,
    conditions: Integers,
    kept: Flags,
    met: Flags,
    right: Flags,
    failures: Failures,
) -> None:
    """The last three are room for one rule: by condition and row, by row, and by row."""
    n_rows = len(examples.labels)
    for rule in range(len(rules.labels)):
        start, end = rules.starts[rule], rules.starts[rule + 1]
        for step in range(start, end):
            for row in range(n_rows):
                met[step - start, row] = True
            apply_step(examples, rules.steps[step], met[conditions[step]])
        for row in range(n_rows):
            right[row], failures[row] = examples.labels[row] == rules.labels[rule], 0
        for condition in range(end - start):
            for row in range(n_rows):
                failures[row] += not met[condition, row]
        while True:
            weakest = _weakest_condition(
                conditions[start:end], kept[start:end], met, right, failures
            )
            if weakest < 0:
                break
            for row in range(n_rows):
                failures[row] -= not met[weakest, row]
            for step in range(start, end):
                kept[step] &= conditions[step] != weakest


@kernel
def _weakest_condition(
    conditions: Integers, kept: Flags, met: Flags, right: Flags, failures: Failures
) -> int:
    """Test each condition on the rows that meet all the others. Return -1 if every one matters."""
    covered = covered_right = 0
    for row in range(len(right)):
        covered += failures[row] == 0
        covered_right += (failures[row] == 0) & right[row]
    weakest, weakest_chance = -1, FISHER_LEVEL
    for condition in range(len(conditions)):
        if conditions[condition] != condition or not kept[condition]:
            continue
        meets, alone, alone_right = met[condition], 0, 0
        for row in range(len(right)):
            fails_alone = (failures[row] == 1) & (not meets[row])
            alone += fails_alone
            alone_right += fails_alone & right[row]
        wrong, alone_wrong = covered - covered_right, alone - alone_right
        chance = fisher_exact(covered_right, wrong, alone_right, alone_wrong)
        if chance >= weakest_chance:
            weakest, weakest_chance = condition, chance
    return weakest


@entry
def _drop_rules(
    examples: Examples,
    rules: RuleSet,
    answers: Integers,
    kept: Flags,
    deciding: Integers,
    next_in_line: Integers,
    advantages: Integers,
) -> None:
    """Drop the rule that helps least, for as long as the rest do as well without it.

    A rule's advantage is the rows that it gets right, less those that each row's next matching
    rule would. One past the last rule stands the default answer.
    """
    default = len(rules.labels)
    while True:
        for rule in range(default + 1):
            advantages[rule] = 0
        for row in range(len(deciding)):
            if not kept[deciding[row]]:
                deciding[row] = next_in_line[row]
            rule, label = next_in_line[row], examples.labels[row]
            while rule < default and (rule == deciding[row] or not kept[rule]):
                rule = next_match(examples, rules, row, rule + 1)
            next_in_line[row] = rule
            advantages[deciding[row]] += answers[deciding[row]] == label
            advantages[deciding[row]] -= answers[rule] == label
        least, least_advantage = default, 1
        for rule in range(default):
            if kept[rule] and advantages[rule] < least_advantage:
                least, least_advantage = rule, advantages[rule]
        if least == default:
            return
        kept[least] = False
