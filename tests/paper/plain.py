"""What the kernels compute, written plainly over rules and lists of examples."""

import math
from collections import Counter


def covered(conditions, window):
    return [(x, y) for x, y in window if all(condition.holds(x) for condition in conditions)]


def quality(conditions, label, window, paper):
    labels = [y for _, y in covered(conditions, window)]
    correct, of_class = labels.count(label), sum(y == label for _, y in window)
    if not paper:
        return (correct + 4 * of_class / len(window)) / (len(labels) + 4)
    if not correct:
        return 0.0
    cons, compl = correct / len(labels), correct / of_class
    return (0.5 + cons / 4) * cons + (0.5 - cons / 4) * compl


def utility(rule, foreground, window):
    rivals = [other for other in foreground if other.id != rule.id and other.label == rule.label]
    rows = covered(rule.conditions, window)
    return sum(not any(rival.matches(x) for rival in rivals) for x, _ in rows) / (len(rows) or 1)


def entropy(rows):
    counts = Counter(y for _, y in rows).values()
    return -sum(count / len(rows) * math.log2(count / len(rows)) for count in counts)


def matching_score(rule, x, window):
    complete = [row for row in window if all(c.holds(row[0]) is not None for c in rule.conditions)]
    given = covered([c for c in rule.conditions if c.holds(x)], complete)
    score = total = 0.0
    for condition in rule.conditions:
        others = [c for c in rule.conditions if c is not condition]
        removed = entropy(covered(others, complete)) - entropy(covered(rule.conditions, complete))
        holds = condition.holds(x)
        if holds is None:
            holds = len(covered([condition], given)) / len(given) if given else 0.0
        score += max(removed, 0.01) * holds
        total += max(removed, 0.01)
    return score / total
