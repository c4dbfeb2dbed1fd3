"""How good a rule is (section 2.2 of the paper), and how it has done lately."""

from __future__ import annotations

from yails_stream.compiled.compiling import kernel, small_kernel
from yails_stream.yails.memory.window import n_rows
from yails_stream.yails.state.model import PAPER, State
from yails_stream.yails.state.query import Match
from yails_stream.yails.state.rules import Theory

SMOOTHING = 4.0
KEPT = 0.99  # per match, so a rule's reliability spans about its last 100 matches


@small_kernel
def paper_quality(correct: float, covered: float, class_total: float) -> float:
    """Formula 1: consistency and completeness, weighed by how consistent the rule is."""
    if correct == 0:
        return 0.0
    consistency, completeness = correct / covered, correct / class_total
    return (0.5 + consistency / 4) * consistency + (0.5 - consistency / 4) * completeness


@small_kernel
def m_estimate(correct: float, covered: float, base_rate: float, smoothing: float) -> float:
    """Consistency, after adding `smoothing` imaginary examples at the class's base rate."""
    return (correct + smoothing * base_rate) / (covered + smoothing)


@small_kernel
def rule_quality(state: State, rule: int) -> float:
    """Judge a recent rule on the window."""
    theory = state.recent
    correct, covered = float(theory.correct[rule]), float(theory.covered[rule])
    class_total = float(theory.window.class_counts[theory.label[rule]])
    if state.quality == PAPER:
        return paper_quality(correct, covered, class_total)
    return m_estimate(correct, covered, class_total / max(1, n_rows(theory.window)), SMOOTHING)


@small_kernel
def reliability(hits: float, tries: float) -> float:
    return (hits + 0.5) / (tries + 1.0)


@small_kernel
def first_tries(covered: float) -> float:
    """The search chose a new rule's examples, so they count for less than those to come."""
    return min(covered / 5, 10.0)


@kernel
def update_records(theory: Theory, match: Match, label: int) -> None:
    for voter in range(match.n_certain):
        rule = match.voters[voter]
        is_right = theory.label[rule] == label
        theory.n_matched[rule] += 1
        theory.n_right[rule] += is_right
        if not theory.is_lasting:
            theory.hits[rule] = theory.hits[rule] * KEPT + is_right
            theory.tries[rule] = theory.tries[rule] * KEPT + 1
