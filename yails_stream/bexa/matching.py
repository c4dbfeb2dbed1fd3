"""Find the first printed rule that a row of cells meets."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from yails_stream.bexa.attributes import Integers
from yails_stream.bexa.compiled import allocating_entry, entry
from yails_stream.compiled.compiling import kernel
from yails_stream.data.cells import CATEGORY_TAG, Cells
from yails_stream.data.vocabulary import Vocabulary
from yails_stream.rules.conditions import Interval, ValueSet
from yails_stream.rules.rule import Rule

# One condition. An interval has no members, and NaN as a lower bound leaves that side open.
_TEST = np.dtype(
    [
        ("lower", float),
        ("upper", float),
        ("first_member", int),
        ("end_member", int),
        ("column", int),
        ("end_of_rule", int),
        ("negated", bool),
    ],
    align=True,
)
Tests = NDArray[Any]


class Matcher:
    """Answers with a rule's position, or with the number of rules if none matches."""

    def __init__(self, rules: Sequence[Rule], vocabulary: Vocabulary) -> None:
        tests: list[tuple[Any, ...]] = []
        members: list[int] = []
        for rule in rules:
            end_of_rule = len(tests) + len(rule.conditions)
            for condition in rule.conditions:
                column = vocabulary.columns[condition.feature]
                place = column, end_of_rule
                if isinstance(condition, Interval):
                    lower = np.nan if condition.lower is None else condition.lower
                    upper = np.inf if condition.upper is None else condition.upper
                    tests.append((lower, upper, 0, 0, *place, False))
                else:
                    assert isinstance(condition, ValueSet)
                    start = len(members)
                    listed = [vocabulary.cell(column, value) for value in condition.values]
                    members += np.array(listed).view(np.int64).tolist()
                    tests.append((0, 0, start, len(members), *place, condition.negated))
        self._tests, self._members = np.array(tests, _TEST), np.array(members, np.int64)

    def match_row(self, row: bytes) -> int:
        return _match_row(self._tests, self._members, row)

    def match_table(self, cells: Cells) -> Integers:
        matches = np.empty(cells.shape[1], np.int64)
        _match_table(self._tests, self._members, cells, cells.view(np.int64), matches)
        return matches


@allocating_entry
def _match_row(tests: Tests, members: Integers, row: bytes) -> int:
    return _first_match(
        tests, members, np.frombuffer(row, np.float64), np.frombuffer(row, np.int64)
    )


@entry
def _match_table(
    tests: Tests, members: Integers, numbers: Cells, codes: Integers, matches: Integers
) -> None:
    for row in range(len(matches)):
        matches[row] = _first_match(tests, members, numbers[:, row], codes[:, row])


@kernel
def _first_match(tests: Tests, members: Integers, numbers: Cells, codes: Integers) -> int:
    rule = position = 0
    while position < len(tests):
        test = tests[position]
        number, code = numbers[test["column"]], codes[test["column"]]
        if test["first_member"] == test["end_member"]:
            holds = number <= test["upper"] and not number <= test["lower"]
        else:
            listed = False
            for member in range(test["first_member"], test["end_member"]):
                listed |= members[member] == code
            known = number == number or code & CATEGORY_TAG == CATEGORY_TAG
            holds = known and listed != test["negated"]
        if not holds:
            rule, position = rule + 1, test["end_of_rule"]
        elif position + 1 == test["end_of_rule"]:
            break
        else:
            position += 1
    return rule
