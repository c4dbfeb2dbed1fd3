"""Scores of a list of answers. An abstention (None) is a wrong answer."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean

Labels = Sequence[Hashable]

# A tree often gives the true class exactly 0. Without a floor one such answer is an infinite
# loss, and with a very low one the log-loss would count little else.
PROBABILITY_FLOOR = 1e-6


def accuracy(truth: Labels, answers: Labels) -> float:
    return fmean(y == answer for y, answer in zip(truth, answers, strict=True))


def kappa(truth: Labels, answers: Labels) -> float:
    """Cohen's kappa: the gain over the same answers given in a random order."""
    given = Counter(answers)
    chance = sum(n * given[label] for label, n in Counter(truth).items()) / len(truth) ** 2
    return _gain(accuracy(truth, answers), chance)


def temporal_kappa(truth: Labels, answers: Labels) -> float:
    """The gain over repeating the last label."""
    return _gain(accuracy(truth, answers), accuracy(truth, [None, *truth[:-1]]))


def macro_f1(truth: Labels, answers: Labels) -> float:
    """The mean F1 of the classes that occur in `truth`."""
    given = Counter(answers)
    right = Counter(y for y, answer in zip(truth, answers, strict=True) if y == answer)
    return fmean(2 * right[label] / (n + given[label]) for label, n in Counter(truth).items())


def log_loss(true_class_probabilities: Sequence[float]) -> float:
    return fmean(-math.log(max(p, PROBABILITY_FLOOR)) for p in true_class_probabilities)


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The mean gap between how sure the answers are and how often right, in tenths of sureness."""
    gaps: dict[int, float] = defaultdict(float)
    for confidence, is_right in zip(confidences, right, strict=True):
        gaps[min(int(10 * confidence), 9)] += confidence - is_right
    return sum(map(abs, gaps.values())) / len(right)


def turnover(before: set[str], after: set[str]) -> float:
    """The share of the wordings in either set that are not in both: 0 is no change, 1 all new."""
    return len(before ^ after) / len(before | after) if before or after else 0.0


def scores(truth: Labels, answers: Labels, probabilities: Sequence[float]) -> dict[str, float]:
    return {
        "accuracy": accuracy(truth, answers),
        "kappa": kappa(truth, answers),
        "temporal_kappa": temporal_kappa(truth, answers),
        "macro_f1": macro_f1(truth, answers),
        "log_loss": log_loss(probabilities),
    }


def _gain(reached: float, baseline: float) -> float:
    return (reached - baseline) / (1 - baseline) if baseline < 1 else math.nan
