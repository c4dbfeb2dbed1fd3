"""A list of conjunctions with their classes, and what it makes of a table's rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from yails_stream.bexa.attributes import Examples, Flags, Integers
from yails_stream.bexa.compiled import entry
from yails_stream.bexa.conjunctions import Counts, Step, Steps, keeps
from yails_stream.compiled.compiling import kernel


class RuleSet(NamedTuple):
    """Rule `i` is `steps[starts[i] : starts[i + 1]]`. The first rule that matches a row decides."""

    steps: Steps
    starts: Integers
    labels: Integers

    @property
    def owners(self) -> Integers:
        """Each step's rule."""
        return np.repeat(np.arange(len(self.labels)), np.diff(self.starts))

    @property
    def n_conditions(self) -> int:
        return len(np.unique(self.owners << 32 | self.steps["attribute"]))

    def take(self, rules: Integers) -> RuleSet:
        lengths = np.diff(self.starts)[rules]
        starts = np.concatenate(([0], np.cumsum(lengths)))
        positions = np.arange(starts[-1]) + np.repeat(self.starts[rules] - starts[:-1], lengths)
        return RuleSet(self.steps[positions], starts, self.labels[rules])


class Coverage(NamedTuple):
    counts: Counts  # [rule, class]: the rows it matches; last, those that no rule matches
    alone: Counts  # by rule: the rows that no other rule matches
    decided: Counts  # [rule, class]: the rows that it matches and no earlier rule does

    def laplace(self, labels: Integers) -> NDArray[np.float64]:
        """Each rule's class against the rest. With the search's count of classes in place of 2,
        a broad, weak rule would outrank a narrow, sure one."""
        positives = self.counts[np.arange(len(labels)), labels]
        scores: NDArray[np.float64] = (positives + 1) / (self.counts[:-1].sum(axis=1) + 2)
        return scores


def estimate_probabilities(counts: Counts, class_counts: Integers) -> NDArray[np.float64]:
    """The class shares among each rule's rows, with one more row shared out as the table is."""
    smoothed = counts + class_counts / class_counts.sum()
    shares: NDArray[np.float64] = smoothed / smoothed.sum(axis=1, keepdims=True)
    return shares


def rank(examples: Examples, rules: RuleSet) -> RuleSet:
    """Order rules by Laplace on the whole table. Drop those whose rows favour another class."""
    coverage = measure_coverage(examples, rules)
    class_counts = np.bincount(examples.labels, minlength=examples.n_classes)
    favoured = estimate_probabilities(coverage.counts[:-1], class_counts).argmax(axis=1)
    sound = (favoured == rules.labels) & (np.diff(rules.starts) > 0)
    scores = coverage.laplace(rules.labels)
    order = np.argsort(-scores, kind="stable")
    return rules.take(order[sound[order]])


def default_answer(examples: Examples, rules: RuleSet) -> int:
    """The class of most of the rows that no rule matches."""
    class_counts = np.bincount(examples.labels, minlength=examples.n_classes)
    uncovered = measure_coverage(examples, rules).counts[-1:]
    return int(estimate_probabilities(uncovered, class_counts).argmax())


def count_errors(rules: RuleSet, training: Examples, queries: Examples) -> int:
    answers = np.append(rules.labels, default_answer(training, rules))
    return int(np.count_nonzero(answers[first_matches(queries, rules)] != queries.labels))


def measure_coverage(examples: Examples, rules: RuleSet) -> Coverage:
    counts, first, times = _match(examples, rules)
    counts[-1] = np.bincount(examples.labels[times == 0], minlength=examples.n_classes)
    alone = np.bincount(first[times == 1], minlength=len(counts))
    decided = np.bincount(first * examples.n_classes + examples.labels, minlength=counts.size)
    return Coverage(counts, alone.astype(np.int32), decided.reshape(counts.shape).astype(np.int32))


def first_matches(examples: Examples, rules: RuleSet) -> Integers:
    """For each row, the first rule that matches it; the number of rules if none does."""
    return _match(examples, rules)[1]


def _match(examples: Examples, rules: RuleSet) -> tuple[Counts, Integers, Integers]:
    n_rules, n_rows = len(rules.labels), len(examples.labels)
    counts = np.zeros((n_rules + 1, examples.n_classes), np.int32)
    first, times = np.full(n_rows, n_rules), np.zeros(n_rows, np.int64)
    _count_matches(examples, rules, np.empty(n_rows, bool), counts, first, times)
    return counts, first, times


@entry
def _count_matches(
    examples: Examples, rules: RuleSet, met: Flags, counts: Counts, first: Integers, times: Integers
) -> None:
    for rule in range(len(rules.labels) - 1, -1, -1):
        for row in range(len(met)):
            met[row] = True
        for position in range(rules.starts[rule], rules.starts[rule + 1]):
            apply_step(examples, rules.steps[position], met)
        for row in range(len(met)):
            if met[row]:
                counts[rule, examples.labels[row]] += 1
                first[row] = rule
                times[row] += 1


@kernel
def apply_step(examples: Examples, step: Step, met: Flags) -> None:
    """Clear the rows that a step does not keep: `keeps`, in a form that is vectorised."""
    slots = examples.slots[step["attribute"]]
    low, high, hole = np.uint32(step["low"]), np.uint32(step["high"]), np.uint32(step["hole"])
    for row in range(len(met)):
        met[row] &= (low <= slots[row]) & (slots[row] <= high) & (slots[row] != hole)


@kernel
def next_match(examples: Examples, rules: RuleSet, row: int, start: int) -> int:
    """The first rule from `start` on that matches a row; the number of rules if none does."""
    for rule in range(start, len(rules.labels)):
        for position in range(rules.starts[rule], rules.starts[rule + 1]):
            step = rules.steps[position]
            if not keeps(step, examples.slots[step["attribute"], row]):
                break
        else:
            return rule
    return len(rules.labels)
