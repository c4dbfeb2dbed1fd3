"""The terms of one search: which examples and features it sees, and how it weighs them.

An exhaustive search sees everything alike. A sampled one draws its terms at random, so that
repeated searches find different rules: recent or lasting, narrow or broad.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.kernels.quality import SMOOTHING
from yails_stream.yails.kernels.state import (
    SAMPLED,
    UNKNOWN_BIN,
    State,
    Work,
    random_below,
    random_word,
)
from yails_stream.yails.kernels.window import newest_row

UNIT = 256  # the weight of a new example; whole numbers add up the same on every processor
READABLE_LENGTH = 3
NARROW, BROAD = 2.0, 10.0  # the m of the m-estimate
RECENT, LASTING = 0.84, 0.98  # weight kept per 64 examples: half-lives of about 250 and 2,000
MAX_DRAWN = 64


@kernel
def choose_terms(state: State, work: Work) -> None:
    bits.copy(work.searched_rows, state.filled_rows)
    work.n_usable = 0
    for feature in range(state.n_features):
        work.usable[work.n_usable] = feature
        work.n_usable += work.bins[feature] < UNKNOWN_BIN
    work.n_drawn, work.length_limit = work.n_usable, len(work.draft_tested)
    smoothing, kept = SMOOTHING, 1.0
    if state.search == SAMPLED:
        work.n_drawn = min((work.n_usable + 1) >> 1, MAX_DRAWN)
        if not random_below(state, 3):  # fewer still, so that weaker features get rules too
            work.n_drawn -= random_below(state, work.n_drawn)
        if random_below(state, 2):
            work.length_limit = min(work.length_limit, READABLE_LENGTH)
        smoothing = NARROW if random_below(state, 2) else BROAD
        kept = RECENT if random_below(state, 2) else LASTING
        _sample_rows(state, work)
    work.smoothing = smoothing * UNIT
    _weigh_by_age(state, work, kept)


@kernel
def _sample_rows(state: State, work: Work) -> None:
    """Keep the examples that the model got wrong, and half of the others."""
    newest = newest_row(state)
    if len(state.labels) > 64:  # the oldest share the newest's word, and would share its weight
        work.searched_rows[newest >> 6] &= (2 << (newest & 63)) - 1
    for word in range(len(work.searched_rows)):
        work.searched_rows[word] &= (
            random_word(state) << 32 | random_word(state) | state.mistakes[word]
        )
    bits.put(work.searched_rows, newest, True)


@kernel
def _weigh_by_age(state: State, work: Work, kept: float) -> None:
    n_words, word, weight = (len(state.labels) + 63) >> 6, newest_row(state) >> 6, float(UNIT)
    for _ in range(n_words):
        work.word_weights[word] = int(weight + 0.5)
        word, weight = (word if word else n_words) - 1, weight * kept
