"""Random draws. They start anew from the seed at each example, so a file need not hold them."""

from __future__ import annotations

from yails_stream.compiled.compiling import small_kernel
from yails_stream.yails.kernels.records import State
from yails_stream.yails.kernels.scalars import scramble


@small_kernel
def restart(state: State) -> None:
    state.random_state = scramble(scramble(state.seed, 1), state.n_learned)


@small_kernel
def random_word(state: State) -> int:
    """Return 32 random bits: the high half of Knuth's MMIX generator."""
    state.random_state = state.random_state * 6364136223846793005 + 1442695040888963407
    return state.random_state >> 32 & 0xFFFFFFFF


@small_kernel
def random_below(state: State, limit: int) -> int:
    return random_word(state) * limit >> 32


@small_kernel
def random_fraction(state: State) -> float:
    return random_word(state) / (1 << 32)


@small_kernel
def random_round(state: State, amount: float) -> int:
    """Round up or down at random, so that the mean is the amount."""
    return int(amount + random_fraction(state))
