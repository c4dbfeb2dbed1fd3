"""Each kernel gives what its plain version does."""

import itertools

import numpy as np
import pytest

from tests.bexa.plain import Plain, fisher, unpack
from tests.bexa.tables import as_examples, noisy
from yails_stream.bexa import pruning, rule_sets
from yails_stream.bexa.covering import cover
from yails_stream.bexa.specializations import NAMES, Search

SETTINGS = [
    {},
    {"beam_width": 3},
    {"stop_growth": 1.6},
    {"significance": 6.6, "beam_width": 2},
    {"max_conditions": 2},
]


@pytest.mark.parametrize("setting", SETTINGS, ids=str)
@pytest.mark.parametrize("name", NAMES)
def test_covering(name, setting):
    tables, search = [as_examples(*noisy(seed)) for seed in range(3)], Search.named(name, **setting)
    rules = [unpack(cover(examples, search)[0]) for examples in tables]
    assert any(rules)
    assert rules == [Plain(examples).cover(search) for examples in tables]


def test_counting_candidates_changes_no_rule():
    examples = as_examples(*noisy(0))
    counted, tally = cover(examples, Search(beam_width=3, count_candidates=True))
    assert tally > 0
    assert unpack(counted) == unpack(cover(examples, Search(beam_width=3))[0])


def test_fisher_exact(monkeypatch):
    monkeypatch.setattr(pruning, "_log_choose", pruning._log_choose.py_func)
    found = pruning.fisher_exact.py_func
    for a, b, c, d in itertools.product((0, 1, 4, 30, 500), repeat=4):
        if a * d > b * c:
            assert found(a, b, c, d) == pytest.approx(fisher(a, b, c, d), rel=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_post_pruning(seed):
    examples = as_examples(*noisy(seed, 120))
    plain, (grown, _) = Plain(examples), cover(examples, Search())
    simpler = pruning.drop_conditions(examples, grown)
    assert len(simpler.steps) < len(grown.steps)
    assert unpack(simpler) == [
        (label, plain.drop_conditions(label, steps, pruning.FISHER_LEVEL))
        for label, steps in unpack(grown)
    ]
    ranked = rule_sets.rank(examples, simpler)
    fewer = pruning.drop_rules(examples, ranked, default=1)
    assert 0 < len(fewer.labels) < len(ranked.labels)
    assert unpack(fewer) == plain.drop_rules(unpack(ranked), default=1)


def test_matches_and_their_counts():
    examples = as_examples(*noisy(5))
    plain, (rules, _) = Plain(examples), cover(examples, Search(stop_growth=2.7))
    first = [plain.first_match(unpack(rules), row) for row in sorted(plain.rows)]
    assert rule_sets.first_matches(examples, rules).tolist() == first
    matched = [plain.covered(steps) for _, steps in unpack(rules)]
    coverage = rule_sets.measure_coverage(examples, rules)
    assert coverage.counts.tolist() == [
        [len(rows & plain.of_class(label)) for label in range(3)]
        for rows in [*matched, plain.rows.difference(*matched)]
    ]
    times = np.bincount([row for rows in matched for row in rows])
    assert coverage.alone[:-1].tolist() == [sum(times[list(rows)] == 1) for rows in matched]
