"""How good a rule is (section 2.2)."""

from __future__ import annotations

from yails_stream.compiled.compiling import small_kernel
from yails_stream.paper.theory import Theory

M = 4.0  # the m-estimate's imaginary examples, at the class's base rate


@small_kernel
def quality(theory: Theory, label: int, correct: int, covered: int) -> float:
    """Formula 1: consistency and completeness, weighed by how consistent the rule is."""
    memory = theory.state.memory
    if theory.by_m_estimate:
        return (correct + M * memory.class_size[label] / max(memory.n_rows, 1)) / (covered + M)
    if not correct:
        return 0.0
    consistency, completeness = correct / covered, correct / memory.class_size[label]
    return (0.5 + consistency / 4) * consistency + (0.5 - consistency / 4) * completeness


@small_kernel
def rule_quality(theory: Theory, slot: int) -> float:
    label = theory.state.pool.label[slot]
    return quality(theory, label, theory.correct[slot], theory.covered[slot])
