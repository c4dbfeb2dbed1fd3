"""The terms of one search: which examples and columns it sees, and how it weighs them.

An exhaustive search sees everything alike. A sampled one draws its terms at random, so that
repeated searches find different rules: narrow or broad, and on newer or older examples.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel
from yails_stream.yails.induce.quality import SMOOTHING
from yails_stream.yails.memory.window import newest_row
from yails_stream.yails.state.memory import TEXT, Window
from yails_stream.yails.state.model import PAPER, SAMPLED, State, random_below, random_word
from yails_stream.yails.state.rules import UNKNOWN_BIN, Search, Theory
from yails_stream.yails.state.types import Ints

UNIT = 256  # the weight of a new example; whole numbers add up the same on every processor
RECENT_LENGTH = 4  # or one less. The window cannot bear out longer rules.
FEW_DRAWN, MAX_DRAWN = 6, 64  # columns per step: up to half, and past a few, an eighth


@kernel
def open_terms(state: State, theory: Theory, bins: Ints) -> None:
    """Let the search see every example, and every feature but text that `bins` knows."""
    search = theory.search
    bits.copy(search.searched_rows, theory.window.filled_rows)
    search.n_usable = 0
    for column in range(state.n_columns):
        search.usable[search.n_usable] = column
        search.n_usable += bins[column] < UNKNOWN_BIN and state.columns[column].reading < TEXT
    search.n_drawn, search.length_limit = search.n_usable, len(search.tested)
    search.is_sampled = state.search == SAMPLED or theory.is_lasting
    search.by_paper_quality, search.counts_only_above = state.quality == PAPER, False


@kernel
def choose_terms(state: State, theory: Theory, bins: Ints) -> None:
    search, tuning = theory.search, state.tuning
    open_terms(state, theory, bins)
    smoothing, kept = SMOOTHING, 1.0
    if search.is_sampled:
        most = min(FEW_DRAWN + search.n_usable // 8, MAX_DRAWN)
        search.n_drawn = min((search.n_usable + 1) >> 1, most)
        if not random_below(state, 3):  # fewer still, so that weaker features get rules too
            search.n_drawn -= random_below(state, search.n_drawn)
        if theory.is_lasting:
            doublings = random_below(state, tuning.lasting_m_doublings + 1)
            smoothing = tuning.lasting_min_m * (1 << doublings)
        else:
            search.length_limit = min(search.length_limit, RECENT_LENGTH - random_below(state, 2))
            smoothing = tuning.narrow_m if random_below(state, 2) else tuning.broad_m
            kept = tuning.quick_fading if random_below(state, 2) else tuning.slow_fading
        _sample_rows(state, theory.window, search)
    search.smoothing = smoothing * UNIT
    weigh_by_age(theory.window, search, kept)


@kernel
def _sample_rows(state: State, window: Window, search: Search) -> None:
    """Keep the examples that the model got wrong, and half of the others."""
    newest = newest_row(window)
    drop_oldest_word(window, search)
    for word in range(len(search.searched_rows)):
        drawn = random_word(state) << 32 | random_word(state)
        search.searched_rows[word] &= drawn | window.mistakes[word]
    bits.put(search.searched_rows, newest, True)


@kernel
def drop_oldest_word(window: Window, search: Search) -> None:
    """The oldest examples share the newest's word, and would share its weight."""
    newest = newest_row(window)
    if len(window.labels) > 64:
        search.searched_rows[newest >> 6] &= (2 << (newest & 63)) - 1


@kernel
def weigh_by_age(window: Window, search: Search, kept: float) -> None:
    """Each 64 examples weigh `kept` times as much as the next 64."""
    n_words, word, weight = (len(window.labels) + 63) >> 6, newest_row(window) >> 6, float(UNIT)
    for _ in range(n_words):
        search.word_weights[word] = int(weight + 0.5)
        word, weight = (word if word else n_words) - 1, weight * kept
