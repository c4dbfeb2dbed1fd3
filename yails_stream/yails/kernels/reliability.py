"""How a rule has done lately, on examples that it had not seen, and whether it may answer alone.

Reliability is how often it was right. Regret is how many more examples the vote got right.
"""

from __future__ import annotations

from yails_stream.compiled import bits
from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.kernels.state import FOREGROUND, State, Work

KEPT = 0.99  # per match, so a record spans about a rule's last 100 matches
MAX_REGRET = 2.5

# The accuracy that answering alone may cost, per such answer. When it costs more, as just after a
# drift, the leeway on regret shrinks at once; it grows back slowly.
BEARABLE_COST = 0.003
LEEWAY_RATE = 0.1
MIN_LEEWAY, MAX_LEEWAY = 0.1, 3.0


@small_kernel
def reliability(state: State, rule: int) -> float:
    return float((state.hits[rule] + 0.5) / (state.tries[rule] + 1.0))


@small_kernel
def may_answer_alone(state: State, rule: int) -> bool:
    return (
        bool(state.regret[rule] <= MAX_REGRET * state.leeway)
        and reliability(state, rule) >= state.min_reliability
    )


@kernel
def start_record(state: State, rule: int) -> None:
    """The search chose a new rule's examples, so they count for less than those to come."""
    state.tries[rule] = min(state.covered[rule] / 5, 10.0)
    state.hits[rule] = state.tries[rule] * (state.correct[rule] / max(state.covered[rule], 1))
    state.regret[rule] = 0.0


@kernel
def update_records(state: State, work: Work, label: int, answered: int, voted: int) -> None:
    vote_hit = voted == label
    for member in range(bits.list_members(work.matched, work.members)):
        rule = work.members[member]
        hit = state.rule_label[rule] == label
        # Half of the regret is what the vote expects it to be, which is far less noisy.
        expected = work.probabilities[voted] - work.probabilities[state.rule_label[rule]]
        state.regret[rule] = state.regret[rule] * KEPT + (vote_hit - hit + expected) / 2
        state.hits[rule] = state.hits[rule] * KEPT + hit
        state.tries[rule] = state.tries[rule] * KEPT + 1

    alone, right = work.source == FOREGROUND, answered == label
    slack = BEARABLE_COST * (alone + 0.2) - alone * (vote_hit - right)
    state.leeway = min(MAX_LEEWAY, max(MIN_LEEWAY, state.leeway + LEEWAY_RATE * slack))
    state.recent_accuracy += (right - state.recent_accuracy) / min(state.n_learned + 1, 500)
