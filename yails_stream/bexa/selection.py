"""Choose how hard to prune, by cross-validation on the training rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from yails_stream.bexa.attributes import Examples
from yails_stream.bexa.covering import cover
from yails_stream.bexa.pruning import post_prune
from yails_stream.bexa.rule_sets import RuleSet, count_errors, rank
from yails_stream.bexa.specializations import Search

STOP_GROWTH_LEVELS = (0.0, 0.9, 0.99, 0.999)  # the paper's
MAX_UNTESTED_ROWS = 20_000
FOLDS = 5
MAX_ROWS = 4000  # a larger table is sampled
CONDITION_COST = 0.25  # in errors: four more conditions must get one more row right


class Pruning(NamedTuple):
    """The stop-growth test's confidence, where 0 is no test, and whether to post-prune."""

    stop_growth: float
    post_prune: bool


def critical_value(confidence: float) -> float:
    """The chi-square quantile with one degree of freedom.

    >>> round(critical_value(0.99), 3), critical_value(0)
    (6.635, 0.0)
    """
    return NormalDist().inv_cdf((1 - confidence) / 2) ** 2


def stop_growth_levels(n_rows: int) -> list[float]:
    """The levels worth trying. A lax one fits a large table's noise, in quadratic time.

    >>> stop_growth_levels(20_000), stop_growth_levels(50_000), stop_growth_levels(10**9)
    ([0.0, 0.9, 0.99, 0.999], [0.9, 0.99, 0.999], [0.999])
    """
    *lax, strictest = STOP_GROWTH_LEVELS
    return [level for level in lax if (1 - level) * n_rows <= MAX_UNTESTED_ROWS] + [strictest]


def learn(examples: Examples, search: Search, options: Sequence[Pruning]) -> Iterator[RuleSet]:
    """Yield each option's rules. Neighbours with one stop-growth level share a search."""
    for level, group in groupby(options, key=lambda option: option.stop_growth):
        rules, _ = cover(examples, search._replace(stop_growth=critical_value(level)))
        for option in group:
            yield post_prune(examples, rules) if option.post_prune else rank(examples, rules)


def choose(
    examples: Examples, search: Search, options: Sequence[Pruning], seed: int | None
) -> Pruning:
    """Return the option that costs least, in held-out errors and in conditions."""
    if len(options) == 1 or len(examples.labels) < 2:
        return options[0]
    rows = np.random.default_rng(seed).permutation(len(examples.labels))[:MAX_ROWS]
    rows = rows[np.argsort(examples.labels[rows], kind="stable")]  # so each fold has each class
    folds = np.arange(len(rows)) % FOLDS
    costs = np.zeros(len(options))
    for fold in range(min(FOLDS, len(rows))):
        training, held_out = examples.take(rows[folds != fold]), examples.take(rows[folds == fold])
        for index, rules in enumerate(learn(training, search, options)):
            errors = count_errors(rules, training, held_out)
            costs[index] += errors + CONDITION_COST * rules.n_conditions / FOLDS
    return options[int(costs.argmin())]
