"""A rule set as text for people."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from yails_stream.data.values import Label
from yails_stream.rules.literals import format_number, format_value
from yails_stream.rules.rule import Rule


def format_list(
    rules: Sequence[Rule],
    classes: Sequence[Label],
    probabilities: NDArray[np.float64],
    answers: Sequence[Label],
) -> str:
    lines = []
    for rule, row, answer in zip(rules, probabilities, answers, strict=False):
        notes = [f"{row[classes.index(rule.label)]:.1%}"]
        if rule.expert:
            notes.append("expert")
        if answer != rule.label:
            notes.append(f"answers {format_value(answer)}")
        lines.append(f"{rule}  [{'; '.join(notes)}]")
    chance = probabilities[-1, classes.index(answers[-1])]
    return "\n".join([*lines, f"ELSE {format_value(answers[-1])}  [{chance:.1%}]"])


def format_scorecard(
    rules: Sequence[Rule], base: Mapping[Label, float], costs: Mapping[Label, float]
) -> str:
    """A rule with points has no THEN, since it does not give the answer."""
    deciding = [
        f"DECIDES {format_value(rule.label)}  {_premise(rule)}"
        for rule in rules
        if rule.points is None
    ]
    lines = []
    if deciding:
        lines += ["The first of these rules that a row meets decides outright:", *deciding]
    start = "Otherwise each" if deciding else "Each"
    lines.append(f"{start} class starts at its base, and every rule that a row meets adds points.")
    weighed = [f"{format_value(c)} {format_number(costs[c])}" for c in base if costs.get(c, 1) != 1]
    if weighed:
        choice = f"the highest probability times cost ({', '.join(weighed)})"
    else:
        choice = "the class with the highest total"
    lines.append(f"The totals are log-odds. The answer is {choice}.")
    lines.append(f"Base: {', '.join(_gain(points, label) for label, points in base.items())}")

    terms = [(_gain(rule.points, rule.label), rule) for rule in rules if rule.points is not None]
    width = max((len(gain) for gain, _ in terms), default=0)
    lines += [f"{gain:{width}}  {_premise(rule)}   [{_record(rule)}]" for gain, rule in terms]
    return "\n".join(lines)


def _gain(points: float, label: Label) -> str:
    digits = np.format_float_positional(points + 0.0, precision=9, min_digits=2, sign=True)
    return f"{digits} {format_value(label)}"


def _premise(rule: Rule) -> str:
    return f"IF {' AND '.join(c.summary for c in rule.conditions)}" if rule.conditions else "ALWAYS"


def _record(rule: Rule) -> str:
    if not rule.support:
        return "no examples"
    examples = "1 example" if rule.support == 1 else f"{rule.support:,} examples"
    return f"{examples}, {_percent(rule.consistency)} {format_value(rule.label)}"


def _percent(share: float) -> str:
    """Near none or all, whole percents would hide the few that matter."""
    rest = min(share, 1 - share)
    decimals = 0 if rest == 0 or rest >= 0.1 else 1 if rest >= 0.01 else 2
    return f"{share:.{decimals}%}"
