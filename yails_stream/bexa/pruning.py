"""Quinlan's post-pruning (the paper's section 5.3): drop conditions, and then whole rules."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from yails_stream.bexa.attributes import LINEAR, Examples, Flags, Integers
from yails_stream.bexa.compiled import allocating_kernel, entry
from yails_stream.bexa.conjunctions import Step, Steps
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


def post_prune(examples: Examples, rules: RuleSet) -> RuleSet:
    """Return what is left of the rules, best first."""
    rules = rank(examples, drop_conditions(examples, rules))
    # Which rules are needed depends on the answer for the rows that no rule matches.
    defaults = {int(np.bincount(examples.labels).argmax()), default_answer(examples, rules)}
    outcomes = [drop_rules(examples, rules, default) for default in sorted(defaults)]
    return min(outcomes, key=lambda own: (count_errors(own, examples, examples), own.n_conditions))


def drop_conditions(examples: Examples, rules: RuleSet) -> RuleSet:
    kept = np.ones(len(rules.steps), bool)
    _drop_conditions(examples, rules, kept)
    starts = np.concatenate(([0], np.cumsum(kept)))[rules.starts]
    return RuleSet(rules.steps[kept], starts, rules.labels)


def drop_rules(examples: Examples, rules: RuleSet, default: int) -> RuleSet:
    answers = np.append(rules.labels, default)
    kept = np.ones(len(answers), bool)
    _drop_rules(examples, rules, answers, first_matches(examples, rules), kept)
    return rules.take(np.flatnonzero(kept[:-1]))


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
def _drop_conditions(examples: Examples, rules: RuleSet, kept: Flags) -> None:
    """Drop each rule's least relevant condition, for as long as chance could explain it."""
    n_rows = len(examples.labels)
    right, failures = np.empty(n_rows, np.bool_), np.empty(n_rows, np.int16)
    for rule in range(len(rules.labels)):
        start, end = rules.starts[rule], rules.starts[rule + 1]
        steps = rules.steps[start:end]
        conditions, met = _met_conditions(examples, steps)
        for row in range(n_rows):
            right[row], failures[row] = examples.labels[row] == rules.labels[rule], 0
        for condition in range(len(conditions)):
            for row in range(n_rows):
                failures[row] += not met[condition, row]
        for _ in range(len(conditions)):
            weakest = _weakest_condition(conditions, met, failures, right)
            if weakest < 0:
                break
            for row in range(n_rows):
                failures[row] -= not met[weakest, row]
            for position in range(start, end):
                kept[position] &= (
                    _condition_of(examples, rules.steps[position]) != conditions[weakest]
                )
            conditions[weakest] = -1


@kernel
def _condition_of(examples: Examples, step: Step) -> int:
    """Number a step's condition. A set of values is one condition, and so is each bound."""
    attribute = step["attribute"]
    is_upper = step["high"] + 1 < examples.first_slots[attribute + 1]
    return int(2 * attribute + (is_upper and examples.kinds[attribute] == LINEAR))


@allocating_kernel
def _met_conditions(examples: Examples, steps: Steps) -> tuple[Integers, Flags]:
    """A rule's conditions, and the rows that meet each."""
    conditions = np.empty(len(steps), np.int64)
    met = np.empty((len(steps), len(examples.labels)), np.bool_)
    size = 0
    for position in range(len(steps)):
        step = steps[position]
        conditions[size] = _condition_of(examples, step)
        condition = 0
        while conditions[condition] != conditions[size]:
            condition += 1
        if condition == size:
            met[condition][:] = True
            size += 1
        apply_step(examples, step, met[condition])
    return conditions[:size], met


@kernel
def _weakest_condition(
    conditions: Integers, met: Flags, failures: NDArray[np.int16], right: Flags
) -> int:
    """Test each condition on the rows that meet all the others. Return -1 if every one matters."""
    covered = covered_right = 0
    for row in range(len(right)):
        covered += failures[row] == 0
        covered_right += (failures[row] == 0) & right[row]
    weakest, weakest_chance = -1, FISHER_LEVEL
    for condition in range(len(conditions)):
        if conditions[condition] < 0:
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
    examples: Examples, rules: RuleSet, answers: Integers, deciding: Integers, kept: Flags
) -> None:
    """Drop the rule that helps least, for as long as the rest do as well without it.

    A rule's advantage is the rows that it gets right, less those that its stand-ins would. One
    past the last rule stands the default answer.
    """
    default = len(rules.labels)
    stand_in, advantages = deciding.copy(), np.empty(default + 1, np.int64)
    while True:
        advantages[:] = 0
        for row, label in enumerate(examples.labels):
            if not kept[deciding[row]]:
                deciding[row] = stand_in[row]
            rule = stand_in[row]
            while rule < default and (rule == deciding[row] or not kept[rule]):
                rule = next_match(examples, rules, row, rule + 1)
            stand_in[row] = rule
            advantages[deciding[row]] += answers[deciding[row]] == label
            advantages[deciding[row]] -= answers[rule] == label
        least, least_advantage = default, 1
        for rule in range(default):
            if kept[rule] and advantages[rule] < least_advantage:
                least, least_advantage = rule, advantages[rule]
        if least == default:
            return
        kept[least] = False
