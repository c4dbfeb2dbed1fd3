"""Give an old model's rules the points whose sum comes closest to its vote.

The points start as the votes, each count scaled by its slope. They are then fitted to the old
answers on mixtures of the remembered examples. Replicas must all get the same bytes, so nothing
here goes through BLAS, or the C library's `exp` and `log`.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.random import RandomState  # whose streams no release of NumPy changes
from scipy import sparse

from yails_stream.data.cells import is_category
from yails_stream.yails import storage
from yails_stream.yails.kernels.records import (
    AMONG,
    BETWEEN,
    KNOWN,
    MIN_SIGHTINGS,
    NONE,
    UNKNOWN,
    Doubles,
    Floats,
    Longs,
)
from yails_stream.yails.storing.old_rules import Rows, Test, Tests, fits_pool, places_of
from yails_stream.yails.storing.old_vote import (
    LASTING,
    SHARE,
    VALUES,
    WORDS,
    Counts,
    OldModel,
    log,
    shares,
)

MIN_ROWS, MAX_ROWS, WORK = 2000, 24_000, 1e8  # work is rows times voters times classes
N_STEPS, RIDGE, VALUE_RIDGE = 15, 0.1, 1.0
N_CANDIDATES, MAX_JOINED, MAX_SINGLED_OUT = 2500, 300, 512  # new rules
N_ROUNDS, GOOD_ENOUGH = 2, 0.995  # of adding those, and the share of equal answers that ends it
PIECE = 32  # categories that a new rule lists for one feature


class Fitted(NamedTuple):
    rules: list[Tests]  # the base, the old rules that stay, and then new ones
    of_rules: Floats
    of_values: Floats
    singled_out: Longs  # the entries for which the last rules stand


def refit(
    old: OldModel, rules: list[Tests], slots: Longs, costs: Doubles, max_conditions: int
) -> Fitted:
    """`rules` are the old ones that stay, at these `slots` of the recent and then the lasting."""
    random, values = RandomState(0), old.parts["values"]
    n_rows, n_steps = _effort(old, _mixtures(old, 256, random))
    rows = _mixtures(old, n_rows, random)
    counts = old.counts(rows)
    fit = _Fit(old.answers(rows, counts), costs)
    of_rules, of_values = _linearise(old, counts, fit)

    places, on_values = _singled_out(old, of_values, max_conditions)
    is_heard = old.is_id | ~storage.has_counts(values)
    is_heard[places] = True
    is_heard &= ~values["is_banned"]
    voters = (counts[VALUES][0] + rows.tokens).tocsc()[:, is_heard]
    fit.add(voters, of_values[is_heard], VALUE_RIDGE)
    fit.add(sparse.csc_array(np.ones((len(rows), 1), np.float32)))
    matched = rows.match(rules)
    fit.add(matched, of_rules[slots])
    fit.solve(n_steps)
    room = 2 * len(rules) + 16  # a small model stays small
    for turn in range(N_ROUNDS):
        if turn and fit.agreement() > GOOD_ENOUGH:
            break
        drawn = _candidates(old, rows, rules, matched.tocsr(), fit, random)
        drawn = [tests for tests in drawn if len(tests) <= max_conditions]
        more = rows.match(drawn)
        best = np.argsort(-fit.gains(more), kind="stable")[: min(MAX_JOINED, room)]
        rules, matched = rules + [drawn[at] for at in best], sparse.hstack([matched, more[:, best]])
        fit.add(more[:, best])
        fit.solve(n_steps // 3 * 2)

    points = fit.points - fit.points.mean(axis=1, keepdims=True)
    of_values = np.zeros_like(of_values)
    of_values[is_heard], of_rules = np.split(points, [voters.shape[1]])
    rules = [(), *rules, *on_values]
    return Fitted(rules, np.vstack([of_rules, of_values[places]]), of_values, places)


def _effort(old: OldModel, pilot: Rows) -> tuple[int, int]:
    """Return how many rows to fit on, and in how many steps. Close calls need more steps."""
    counts = old.counts(pilot)
    n_voters = sum(voters.nnz for kind, (voters, _) in counts.items() if kind >= SHARE) / len(pilot)
    is_close = bool(old.chances(pilot, counts).max(axis=1).mean() < 0.35)
    n_rows = WORK / ((n_voters + 30) * (old.n_classes + 8) * (1 + is_close))
    return int(np.clip(n_rows, MIN_ROWS, MAX_ROWS)), N_STEPS * (1 + 3 * is_close)


def _mixtures(old: OldModel, n_rows: int, random: RandomState) -> Rows:
    """Each takes up to half of its values from a second example. Recent ones come more often."""
    kept, codes = old.parts["reservoir"], old.parts["values"]["code"]
    n_kept, places = len(kept["labels"]), places_of(codes, kept["tokens"])
    owners = np.repeat(np.arange(n_kept), kept["token_counts"])[places != NONE]
    ones = np.ones(len(owners), np.float32)
    tokens = sparse.csr_array((ones, (owners, places[places != NONE])), (n_kept, len(codes)))
    ages = random.rand(2, n_rows)
    ages *= np.where(random.rand(2, n_rows) < 0.5, ages * ages * ages, 1)
    first, second = n_kept - 1 - (ages * n_kept).astype(np.int64)
    mix = random.rand(n_rows) * 0.5
    is_swapped = random.rand(n_rows, kept["cells"].shape[1]) < mix[:, None]
    own, others = tokens[first], tokens[second]
    for some, chance in (own, 1 - mix), (others, mix):
        some.data *= random.rand(some.nnz) < np.repeat(chance, np.diff(some.indptr))
    cells = np.where(is_swapped, kept["cells"][second], kept["cells"][first])
    return old.rows(cells, own.maximum(others))


def _linearise(old: OldModel, counts: Counts, fit: _Fit) -> tuple[Floats, Floats]:
    points = {kind: np.zeros_like(old.votes(kind)) for kind in range(WORDS + 1)}
    for kind, (voters, evidence) in counts.items():
        votes = old.votes(kind) - old.votes(kind).mean(axis=1, keepdims=True)
        slope = fit.slope(voters @ votes, evidence)
        points[kind] += votes * old.parts["model"]["trust"][kind] * slope
    is_counted = storage.has_counts(old.parts["values"])[:, None]
    of_rules = np.vstack([sum(points[kind] for kind in range(LASTING)), points[LASTING]])
    return of_rules, np.where(is_counted, points[VALUES], points[WORDS])


def _singled_out(old: OldModel, points: Floats, max_conditions: int) -> tuple[Longs, list[Tests]]:
    """Counts give points only to ids, and only so many. The weightiest values get a rule each."""
    values = old.parts["values"]
    halves = np.column_stack([np.arange(len(points))] * 2)
    halves[old.pairs[:, 0]] = old.pairs[:, 1:]
    may_name = (values["n_seen"] >= MIN_SIGHTINGS) | ~old.is_id
    may_name &= (old.owners[halves] != NONE).all(axis=1) & ~values["is_banned"]
    may_name[old.pairs[:, 0]] &= max_conditions > 1
    spread = np.ptp(points, axis=1).astype(np.float64)
    worth = np.sqrt(values["n_seen"]) * spread * np.where(old.is_id, spread, 10) * may_name
    places = np.argsort(-worth, kind="stable")[: min(np.count_nonzero(worth), MAX_SINGLED_OUT)]
    return places, [
        tuple(
            sorted(
                {Test(int(old.owners[at]), AMONG, codes=(int(values["code"][at]),)) for at in both}
            )
        )
        for both in halves[places]
    ]


def _candidates(
    old: OldModel, rows: Rows, rules: list[Tests], matched: Any, fit: _Fit, random: RandomState
) -> list[Tests]:
    """The vote was no sum. Draw rules that may say the rest: the list's, those that join two old
    rules where the fit is poor, and those that ask whether a value is unknown."""
    joined = itertools.starmap(_both, itertools.combinations(old.members[:24], 2))
    pieces = (piece for tests in (*old.members, *joined) for piece in _pieces(tests))
    found = list(itertools.islice(pieces, N_CANDIDATES))
    losses = np.cumsum(np.abs((fit.weigh(fit.errors) * fit.errors).sum(axis=1, dtype=np.float64)))
    is_lacking = np.isnan(rows.cells) & ~is_category(rows.cells)
    is_lacking[:, [*old.rates, *old.texts]] = False
    testing = defaultdict[int, list[Tests]](lambda: [()])
    for tests in rules:
        for test in tests:
            testing[test.column].append(tests)

    def draw(choices: Any) -> Any:
        return choices[random.randint(len(choices))]

    for row in np.searchsorted(losses, random.rand(N_CANDIDATES) * np.nan_to_num(losses[-1])):
        own = matched.indices[matched.indptr[row] : matched.indptr[row + 1]]
        lacking = np.flatnonzero(is_lacking[row]).tolist()
        one, other = (rules[draw(own)] if len(own) else () for _ in range(2))
        if lacking and random.rand() < 0.8:
            column = draw(lacking)
            one, other = (Test(column, UNKNOWN),), draw([other, draw(testing[column])])
        elif other and random.rand() < 0.5:
            other = (draw(other),)
        found.append(_both(one, other))
    known = {(), *(tuple(sorted(tests)) for tests in rules)}
    return [tests for tests in dict.fromkeys(found) if tests not in known and fits_pool(tests)]


def _pieces(tests: Tests) -> Iterator[Tests]:
    """Cut up a rule that lists many ids. Pieces with the right points add up to it."""

    def cut(test: Test) -> list[Test]:
        if len(test.codes) <= PIECE:
            return [test]
        starts = range(0, len(test.codes), PIECE)
        listed = [Test(test.column, AMONG, codes=test.codes[at : at + PIECE]) for at in starts]
        return listed if test.test == AMONG else [Test(test.column, KNOWN), *listed]

    return itertools.islice(itertools.product(*map(cut, tests)), 64)


def _both(one: Tests, other: Tests) -> Tests:
    """Join two rules. Where both test a column, other than by ranges, the first has its way."""
    found = {test.column: test for test in (*other, *one)}
    for test in other:
        own = found[test.column]
        lower, upper = max(own.lower, test.lower), min(own.upper, test.upper)
        if own.test == test.test == BETWEEN and lower <= upper:
            or_absent = own.or_absent and test.or_absent
            found[test.column] = Test(test.column, BETWEEN, lower, upper, or_absent)
    return tuple(sorted(found.values()))


class _Fit:
    """Least squares on the scores. A class's score counts as far as the class is in the running."""

    def __init__(self, chances: Doubles, costs: Doubles) -> None:
        self.target = self.errors = log(chances).astype(np.float32)
        self.stakes = shares(shares(chances * (costs / costs.max())) + 0.01 / len(costs)).astype(
            np.float32
        )
        self.log_costs = log(costs).astype(np.float32)
        self.curvature = self.stakes * (1 - self.stakes)
        self.voters: list[Any] = []
        self.points, self.ridge = (
            np.zeros((0, len(costs)), np.float32),
            np.zeros((0, 1), np.float32),
        )

    def add(self, voters: Any, points: Floats | None = None, ridge: float = RIDGE) -> None:
        zeros = np.zeros((voters.shape[1], self.points.shape[1]), np.float32)
        self.voters.append(voters)
        self.points = np.vstack([self.points, zeros if points is None else points])
        self.ridge = np.vstack([self.ridge, zeros[:, :1] + ridge])

    def weigh(self, errors: Floats) -> Floats:
        weighed = errors * self.stakes
        return weighed - self.stakes * weighed.sum(axis=1, keepdims=True)

    def slope(self, sums: Floats, evidence: Floats) -> float:
        sums = sums - sums.mean(axis=0)
        weighed = self.weigh(sums)
        return _dot(weighed, evidence - evidence.mean(axis=0)) / (_dot(weighed, sums) + 1e-6)

    def agreement(self) -> float:
        answers = (self.target + self.log_costs).argmax(axis=1)
        return float(
            np.mean((self.target - self.errors + self.log_costs).argmax(axis=1) == answers)
        )

    def gains(self, voters: Any) -> Floats:
        gradients = voters.T @ self.weigh(self.errors)
        return (gradients * gradients / (voters.T @ self.curvature + RIDGE)).sum(axis=1)

    def solve(self, n_steps: int) -> None:
        """Take steps of conjugate gradients, with a ridge that holds points near their start."""
        voters = sparse.hstack(self.voters, "csc").tocsr()
        scales = voters.T @ self.curvature + self.ridge
        residual = voters.T @ self.weigh(self.target - voters @ self.points)
        direction, last = np.zeros_like(residual), 1.0
        for _ in range(n_steps):
            size = _dot(residual, residual / scales)
            if size < 1e-9:
                break
            direction, last = residual / scales + direction * (size / last), size
            change = voters.T @ self.weigh(voters @ direction) + direction * self.ridge
            step = size / _dot(direction, change)
            self.points, residual = self.points + direction * step, residual - change * step
        self.errors = self.target - voters @ self.points


def _dot(numbers: Any, others: Any) -> float:
    return float((numbers * others).sum(dtype=np.float64))
