"""How models of formats 1 and 2 answered: nine counts, mixed by trusts that they had learned.

Only sums, products and square roots are used, as those round alike on every machine.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from yails_stream.data.cells import QUIET_NAN, is_absent, is_category
from yails_stream.yails.kernels.records import MIN_SIGHTINGS, NONE, Doubles, Floats, Longs
from yails_stream.yails.storing.layout import Content
from yails_stream.yails.storing.old_rules import (
    ABSENT_BIN,
    OTHER_BIN,
    UNKNOWN_BIN,
    Rows,
    Tests,
    matrix,
    places_of,
)

SHARE, LASTING, VALUES, WORDS, LIST, PRIOR = range(3, 9)  # after three counts of recent rules
MAX_PAIRED, RATE_SPAN, RATE_SMOOTHING = 10, 500, 5.0
N_DONORS, MIN_NEIGHBOURS, MAX_COMPARED = 12, 64, 64

Counts = dict[int, tuple[Any, Any]]  # each count's voters, and the evidence that it made of them


def root(numbers: Any, times: int) -> Any:
    for _ in range(times):
        numbers = np.sqrt(numbers)
    return numbers


def power(numbers: Any, times: int) -> Any:
    for _ in range(times):
        numbers = numbers * numbers
    return numbers


def log(numbers: Any) -> Doubles:
    return (root(np.maximum(numbers, 1e-12, dtype=np.float64), 24) - 1) * 2**24


def shares(odds: Any) -> Any:
    return odds / odds.sum(axis=1, keepdims=True)


def level(scores: Any, lowest: float) -> Any:
    return np.maximum(scores - scores.max(axis=1, keepdims=True), lowest)


def softmax(scores: Any) -> Any:
    return shares(power(level(scores, -20.0) / 256 + 1, 8))


@dataclass
class OldModel:
    """A file's parts, with today's codes. Columns keep their old numbers."""

    parts: dict[str, Content]
    recent: list[Tests]
    lasting: list[Tests]
    members: list[Tests]  # of the list, in order
    rates: dict[int, int]  # each column of rates, and that of the ids which it rated
    texts: list[int]
    pairs: Longs  # the place of each pair's entry, and those of its two categories
    owners: Longs  # the column of each category's entry, and NONE for the others
    is_id: Any  # an entry is of a feature of many values, or is a pair with one such
    n_classes: int
    alone: Longs | None  # in format 1, the recent rules that answered without a vote

    def rate_of(self, places: Longs) -> Doubles:
        values, usual = self.parts["values"], self.parts["model"]["minority_share"]
        n_seen = np.minimum(values["n_seen"], RATE_SPAN)
        rates = (values["n_minority"] + np.float64(RATE_SMOOTHING * usual)) / (
            n_seen + RATE_SMOOTHING
        )
        return np.append(np.where(n_seen < MIN_SIGHTINGS, usual, rates), usual)[places]

    def rows(self, cells: Doubles, tokens: Any) -> Rows:
        codes = self.parts["values"]["code"]
        for column, source in self.rates.items():
            ids = cells[:, source]
            rates = self.rate_of(places_of(codes, ids.view(np.int64)))
            cells[:, column] = np.where(is_category(ids) | (ids == ids), rates, ids)
        return Rows(cells, tokens, codes)

    def categories_in(self, rows: Rows) -> Any:
        """Return a matrix of the entries of each row's categories and pairs."""
        has_categories: Any = is_category(rows.cells).any(axis=0)
        has_categories[self.texts] = False
        places = places_of(rows.codes, rows.cells[:, has_categories].view(np.int64))
        found, n_codes = [places], len(rows.codes)
        if len(self.pairs):
            ordered = np.sort(places)[:, -MAX_PAIRED:]
            lower, upper = (ordered[:, each] for each in np.triu_indices(ordered.shape[1], 1))
            keys = self.pairs[:, 1:].min(axis=1) * n_codes + self.pairs[:, 1:].max(axis=1)
            pairs = np.append(self.pairs[:, 0], NONE)[places_of(keys, lower * n_codes + upper)]
            is_paired = (places != NONE).sum(axis=1, keepdims=True) <= MAX_PAIRED
            found.append(np.where(is_paired, pairs, NONE))
        places = np.hstack(found)
        where = np.nonzero(places != NONE)
        ones = np.ones(len(where[0]), np.float32)
        return sparse.csr_array((ones, (where[0], places[where])), shape=(len(rows), n_codes))

    def votes(self, kind: int) -> Floats:
        if kind <= SHARE:
            return self.parts["recent"]["votes"][:, : self.n_classes, kind]
        return self.parts["lasting" if kind == LASTING else "values"]["votes"]

    def counts(self, rows: Rows) -> Counts:
        recent, values, found = self.parts["recent"], self.parts["values"], {}
        voters, thinning = self._recent_voters(rows), self.parts["reservoir"]["thinning"]
        if len(self.texts) < rows.cells.shape[1]:
            for kind in range(LASTING):
                sums = voters @ self.votes(kind) + recent["bias"][: self.n_classes, kind]
                chances = shares(np.maximum(sums, 1e-3)) if kind == SHARE else softmax(sums)
                found[kind] = voters, root(chances, 2) * 4
            voters = rows.match(self.lasting)
            sums = voters @ self.votes(LASTING) + self.parts["lasting"]["bias"] - thinning
            found[LASTING] = voters, level(sums, -12.0)
        voters = self.categories_in(rows)
        sums = voters @ values["votes"] + values["value_bias"]
        found[VALUES] = voters, level(sums, -12.0) * (voters.sum(axis=1) > 0)[:, None]
        n_words = rows.tokens.sum(axis=1)[:, None]
        sums = rows.tokens @ values["votes"] * np.sqrt(10 / (n_words + 2)) + values["word_bias"]
        found[WORDS] = rows.tokens, level(sums - thinning, -30.0) * (n_words > 0)
        return found

    def chances(self, rows: Rows, counts: Counts) -> Doubles:
        model, listed = self.parts["model"], self.parts["foreground"]
        trust, cell = model["trust"], np.zeros(len(rows), np.int64)
        for slot, tests in zip(listed["order"][::-1], self.members[::-1], strict=True):
            cell[rows.matching(tests)] = slot + 1
        of_list = root(shares(listed["counts"] + 1 / self.n_classes), 4) * 16 * bool(self.members)
        scores = model["handicap"] + model["bias"] + trust[PRIOR] * model["log_prior"]
        scores = scores + trust[LIST] * of_list[cell]
        n_voters = cell.astype(np.float64)
        for kind, (voters, evidence) in counts.items():
            scores += trust[kind] * evidence
            n_voters += voters.sum(axis=1) if kind >= SHARE else 0
        chances = softmax(scores)
        if self.alone is not None:
            self._answer_alone(rows, chances, self.alone)
        return np.where(n_voters[:, None] > 0, chances, shares(model["class_weights"][None]))

    def answers(self, rows: Rows, counts: Counts) -> Doubles:
        """Format 2 took the mean of several votes for a row that lacked a usual value."""
        chances = self.chances(rows, counts)
        if self.alone is None:
            owners, cells = self._fill_in(rows)
            filled = self.rows(cells, rows.tokens[owners])
            chances[owners] = 0
            np.add.at(chances, owners, self.chances(filled, self.counts(filled)))
        return shares(chances)

    def _recent_voters(self, rows: Rows) -> Any:
        """A rule that an unknown value left undecided voted by its chance of matching."""
        is_unknown = rows.cells.view(np.int64) == QUIET_NAN
        lacking, voters = np.flatnonzero(is_unknown.any(axis=1)), rows.match(self.recent)
        if not len(lacking) or not self.recent:
            return voters
        some, found, chances = Rows(rows.cells[lacking], None, rows.codes), [], []
        is_unknown = np.asfortranarray(is_unknown[lacking])
        for tests, counts in zip(self.recent, self.parts["recent"]["subset_counts"], strict=True):
            met, is_open = np.zeros(len(some), np.uint8), np.ones(len(some), np.bool_)
            for index, test in enumerate(tests):
                holds = np.unpackbits(some.bits(test), count=len(some))
                met |= holds << index
                is_open &= holds.view(np.bool_) | is_unknown[:, test.column]
            whole = 2 ** len(tests) - 1
            places = np.flatnonzero(is_open & (met != whole))
            found.append(lacking[places])
            chances.append(counts[whole] / np.maximum(counts[met[places]], 1))
        return voters + matrix(found, len(rows), chances)

    def _answer_alone(self, rows: Rows, chances: Doubles, alone: Longs) -> None:
        """A reliable foreground rule decided, unless another of them said otherwise."""
        recent = self.parts["recent"]
        is_said, certainty = np.zeros(chances.shape, np.bool_), np.zeros(len(rows))
        for rule in np.flatnonzero(recent["foreground"]).tolist():
            found = rows.matching(self.recent[rule])
            is_said[found, recent["label"][rule]] = True
            reliability = (recent["hits"][rule] + 0.5) / (recent["tries"][rule] + 1)
            certainty[found] = np.maximum(certainty[found], max(reliability, 0.51) * alone[rule])
        decided = np.flatnonzero((is_said.sum(axis=1) == 1) & (certainty > 0))
        others = shares(self.parts["model"]["class_weights"] * ~is_said[decided] + 1e-12)
        sure = certainty[decided, None]
        chances[decided] = np.where(is_said[decided], sure, others * (1 - sure))

    def _bins(self, cells: Doubles, column: int) -> Longs:
        recent, own = self.parts["recent"], cells[:, column]
        named = places_of(recent["categories"][column, :OTHER_BIN], own.view(np.int64))
        bins: Any = [np.searchsorted(recent["cuts"][column], own), named, OTHER_BIN, ABSENT_BIN]
        cases = [own == own, named >= OTHER_BIN - recent["n_categories"][column]]
        return np.select([*cases, is_category(own), is_absent(own)], bins, UNKNOWN_BIN)

    def _fill_in(self, rows: Rows) -> tuple[Longs, Doubles]:
        """Return rows' numbers, each several times, and their cells with a neighbour's values."""
        window = self.parts["recent window"]
        known = window["cells"][np.argsort(window["labels"][:4096], kind="stable")]
        owners = np.flatnonzero((np.isnan(rows.cells) & ~is_category(rows.cells)).any(axis=1))
        cells, every_bin = rows.cells[owners], np.arange(64)[:, None]
        donors = np.tile(np.packbits(np.ones(len(known), np.bool_)), (len(owners), 1))
        is_filled = np.zeros(cells.shape, np.bool_)
        for near, column in itertools.product(
            (False, True), range(cells.shape[1] * bool(len(cells)))
        ):
            own, theirs = self._bins(cells, column), self._bins(known, column)
            if near:
                n_cuts = self.parts["recent"]["n_cuts"][column]
                reach = int(0.2 * n_cuts) * ((every_bin <= n_cuts) & (theirs <= n_cuts))
                narrows = (own < UNKNOWN_BIN) & (column < MAX_COMPARED)
                fewer = donors & np.packbits(abs(every_bin - theirs) <= reach, axis=1)[own]
            else:
                n_alike = np.bincount(theirs, minlength=64)[own]
                is_seldom = (n_alike == 0) | (own == UNKNOWN_BIN) & (4 * n_alike < len(known))
                narrows = is_seldom & (own >= UNKNOWN_BIN) & (column not in self.texts)
                is_filled[:, column], fewer = narrows, donors & np.packbits(theirs != UNKNOWN_BIN)
            narrows &= np.bitwise_count(fewer).sum(axis=1) > min(MIN_NEIGHBOURS, len(known) >> 2)
            donors[narrows] = fewer[narrows]
        donors[~is_filled.any(axis=1)] = 0
        n_donors = np.bitwise_count(donors).sum(axis=1, dtype=np.int64)
        row, donor = np.nonzero(np.unpackbits(donors, axis=1))
        turn, size = (
            np.arange(1, len(row) + 1) - (np.cumsum(n_donors) - n_donors)[row],
            n_donors[row],
        )
        is_taken = (turn * N_DONORS + size // 2) % size < N_DONORS
        row, donor = row[is_taken], donor[is_taken]
        return owners[row], np.where(is_filled[row], known[donor], cells[row])
