"""Small tables for BEXA's tests."""

import numpy as np
import pandas as pd

from yails_stream.bexa.attributes import read_attributes
from yails_stream.bexa.reading import read_table

UNPRUNED = {"stop_growth": 0, "post_prune": False}


def weather():
    """Table 1 of Theron and Cloete (1996)."""
    X = pd.DataFrame(
        {
            "outlook": [{"s": "sunny", "o": "overcast", "r": "rain"}[o] for o in "sorssoorrsosr"],
            "autumn": [{"y": "yes", "n": "no"}[autumn] for autumn in "ynyynynynynnn"],
            "temp": [17, 18, 16, 22, 29, 30, 35, 23, 27, 28, 23, 27, 23],
        }
    )
    return X, list("---------++++")


def noisy(seed, n_rows=60):
    """Three classes over numbers, categories, a mix of both and unknowns; some labels are wrong."""
    rng = np.random.default_rng(seed)
    size, colour = rng.integers(12, size=n_rows), rng.choice(list("rgby"), n_rows)
    y = np.where(size > 7, 0, np.where(np.isin(colour, ["r", "g"]), 1, 2))
    y = np.where(rng.random(n_rows) < 0.15, rng.integers(3, size=n_rows), y)
    columns = {
        "size": size,
        "colour": colour,
        "flag": rng.random(n_rows) < 0.5,
        "days": rng.choice(np.array([1, 2, 3, "n/a"], object), n_rows),
        "shop": rng.choice(list("abcdefghijklmnop"), n_rows),
    }
    X = pd.DataFrame(columns, dtype=object)
    return X.mask(rng.random(X.shape) < 0.05), y


def as_examples(X, y):
    _, cells, labels, classes = read_table(X, y, None)
    return read_attributes(cells, labels, len(classes))[1]


def rules_for(model, label):
    return [str(rule) for rule in model.rules if rule.label == label]
