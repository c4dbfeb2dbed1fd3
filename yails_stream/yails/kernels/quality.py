"""How good a rule is (section 2.2 of the paper)."""

from __future__ import annotations

from yails_stream.compiled.compiling import small_kernel
from yails_stream.yails.kernels.state import PAPER, State

SMOOTHING = 4.0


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
    correct, covered = float(state.correct[rule]), float(state.covered[rule])
    class_total = float(state.class_counts[state.rule_label[rule]])
    if state.quality == PAPER:
        return paper_quality(correct, covered, class_total)
    total = max(1, min(state.n_learned, len(state.labels)))
    return m_estimate(correct, covered, class_total / total, SMOOTHING)
