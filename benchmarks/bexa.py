"""BEXA beside its paper and beside RIPPER, and what it does for a stream.

python -m benchmarks.bexa [DATA] [--only paper rounds restrictions ripper streams]
"""

from __future__ import annotations

import argparse
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import stats

import yails_stream
from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.markdown import print_table
from yails_stream.bexa import BEXAClassifier, compile_kernels, specializations
from yails_stream.bexa.attributes import read_attributes
from yails_stream.bexa.covering import cover
from yails_stream.bexa.reading import read_table

Scores = NDArray[np.float64]  # accuracy in percent and conditions, by split
Result = TypeVar("Result")

SPLITS, ROUNDS = 10, 5
# Table 8 of Theron and Cloete (1996): BEXA's accuracy and conditions, then CN2's.
PUBLISHED = {
    "lymphography": (80.2, 7, 79.6, 27),
    "breast-cancer": (76.9, 2, 74.3, 3),
    "primary-tumor": (42.3, 11, 39.8, 117),
    "iris": (93.9, 3, 92.6, 5),
    "vote": (95.3, 3, 94.4, 22),
    "led7digit": (73.2, 41, 72.3, 208),
    "soybean-307": (79.5, 59, 82.6, 84),
    "tic-tac-toe": (97.1, 48, 98.9, 68),
    "heart-cleveland": (78.2, 12, 77.5, 31),
}
LEVELS = (0, 0.9, 0.99, 0.999)
UNPRUNED = {"stop_growth": 0, "post_prune": False}
BEXA_SETTINGS = [UNPRUNED | {"stop_growth": level} for level in LEVELS]
BEXA_SETTINGS += [UNPRUNED | {"post_prune": True}]
CN2_SETTINGS = [
    UNPRUNED | {"specialization": "cn2", "beam_width": width, "significance": level}
    for width in (1, 10, 20)
    for level in LEVELS
]
ONE_SETTING = {"stop_growth": 0.9, "post_prune": True}
PAST_ROWS, NEXT_ROWS, STARTS = 1000, 200, 3


def timed(call: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def accuracy(predictions: Any, labels: Any) -> float:
    return float(100 * np.mean(np.asarray(predictions) == np.asarray(labels)))


def count_conditions(model: BEXAClassifier) -> int:
    return sum(len(rule.conditions) for rule in model.rules)


def score(table: Dataset, settings: Sequence[dict[str, Any]], first_seed: int = 0) -> list[Scores]:
    seeds = range(first_seed, first_seed + SPLITS)
    splits = [[part.frame() for part in table.split(seed)] for seed in seeds]
    scores = np.empty((len(settings), 2, SPLITS))
    for index, setting in enumerate(settings):
        for split, (training, (X, y)) in enumerate(splits):
            model = BEXAClassifier(**setting).fit(*training)
            scores[index, :, split] = accuracy(model.predict_many(X), y), count_conditions(model)
    return list(scores)


def most_accurate(scores: list[Scores]) -> Scores:
    return max(scores, key=lambda own: own[0].mean())


def best_of(scores: list[Scores]) -> Scores:
    """The paper's choice: the simplest that a paired t-test cannot tell from the most accurate."""
    top = most_accurate(scores)
    with warnings.catch_warnings(action="ignore"):  # equal accuracies have no p-value
        equals = [own for own in scores if not stats.ttest_rel(own[0], top[0]).pvalue < 0.05]
    return min(equals, key=lambda own: own[1].mean())


def print_scores(title: str, header: list[str], results: dict[str, list[Any]]) -> None:
    """Print accuracy and conditions by table, then their mean and sum."""
    figures = np.array(list(results.values()))
    overall = np.stack([figures[..., 0].mean(axis=0), figures[..., 1].sum(axis=0)], axis=1)
    rows = [*results.items(), ("**mean (sum)**", overall)]
    cells = [[name, *(f"{right:.1f} ({size:.0f})" for right, size in row)] for name, row in rows]
    print_table(f"{title}: accuracy % (conditions)", ["table", *header], cells)


def paper(folder: Path | None) -> None:
    tables = [datasets.load(name, folder) for name in datasets.table_names(folder)]
    results, by_model = {}, {}
    for table in tables:
        defaults = score(table, [{"specialization": name} for name in specializations.NAMES])
        bexa, cn2 = best_of(score(table, BEXA_SETTINGS)), best_of(score(table, CN2_SETTINGS))
        results[table.name] = [own.mean(axis=1) for own in (bexa, defaults[0], cn2)]
        by_model[table.name] = [own.mean(axis=1) for own in defaults]
    header = ["BEXA, best of 5", "default", "CN2 mode, best of 12"]
    if results.keys() == PUBLISHED.keys():
        header += ["paper's BEXA", "paper's CN2"]
        for name, figures in PUBLISHED.items():
            results[name] += [figures[:2], figures[2:]]
    print_scores("The paper's protocol", header, results)
    print_scores("Each specialization, default pruning", list(specializations.NAMES), by_model)


def rounds(folder: Path | None) -> None:
    """The protocol again and again, since ten splits leave the mean uncertain by half a point."""
    tables = [datasets.load(name, folder) for name in datasets.table_names(folder)]
    results = {}
    for first in range(0, ROUNDS * SPLITS, SPLITS):
        scores = [score(table, BEXA_SETTINGS, first) for table in tables]
        results[f"{first} to {first + SPLITS - 1}"] = [
            np.sum([pick(own).mean(axis=1) for own in scores], axis=0) / [len(tables), 1]
            for pick in (best_of, most_accurate)
        ]
    results["**mean**"] = list(np.mean(list(results.values()), axis=0))
    rows = []
    for name, row in results.items():
        figures = (f"{right:.2f} ({size:.0f})" for right, size in row)
        rows.append([name, *figures])
    header = ["seeds", "best of 5", "most accurate of 5"]
    print_table("The protocol on further splits: accuracy % (conditions)", header, rows)


def restrictions(folder: Path | None) -> None:
    rows = []
    for name in datasets.table_names(folder):
        table, counts = datasets.load(name, folder), np.zeros(4)
        for seed in range(SPLITS):
            _, cells, labels, classes = read_table(*table.split(seed)[0].frame(), None)
            _, examples = read_attributes(cells, labels, len(classes))
            for level in range(len(counts)):
                search = specializations.Search(
                    beam_width=10, restrictions=level, count_candidates=True
                )
                counts[level] += cover(examples, search)[1] / SPLITS
        rows.append([name, *(f"{count:,.0f}" for count in counts)])
    header = ["table", "none", "1", "1 and 2", "all three"]
    print_table("Candidates under each restriction: beam 10, no pruning", header, rows)


def ripper(folder: Path | None) -> None:
    import wittgenstein

    rows = []
    for name in ("adult", "spambase") if folder else ("phishing", "bananas"):
        (X, y), (X_test, y_test) = (part.frame() for part in datasets.load(name, folder).split(0))
        rare = y.value_counts().index[-1]
        peer = wittgenstein.RIPPER(random_state=0)
        # It reads text only from object columns, and an unknown value only as one more category.
        text = dict.fromkeys(X.select_dtypes(exclude="number"), object)
        peer_X, peer_test = (frame.astype(text).fillna("?") for frame in (X, X_test))
        _, peer_time = timed(partial(peer.fit, peer_X, y == rare, pos_class=True))
        peer_right = accuracy(peer.predict(peer_test), y_test == rare)
        size = peer.ruleset_.count_conds()
        rows.append([f"{name}, RIPPER", f"{peer_time:.2f}", "", f"{peer_right:.1f}", size])
        for label, setting in (("one setting", ONE_SETTING), ("default", {})):
            model, seconds = timed(partial(BEXAClassifier(**setting).fit, X, y))
            right = accuracy(model.predict_many(X_test), y_test)
            figures = f"{seconds:.3f}", f"{peer_time / seconds:.0f}", f"{right:.1f}"
            rows.append([f"{name}, BEXA, {label}", *figures, count_conditions(model)])
    header = ["learner", "fit, s", "times faster", "accuracy %", "conditions"]
    print_table("Beside wittgenstein's RIPPER: one 70/30 split", header, rows)


def streams(folder: Path | None) -> None:
    yails_stream.compile_kernels()
    results = {}
    for name in datasets.stream_names(folder):
        stream = datasets.load(name, folder)
        starts = np.linspace(0, len(stream) - PAST_ROWS - NEXT_ROWS, STARTS).astype(int)
        results[name] = np.mean([_from(stream, start) for start in starts], axis=0)
    results["**mean**"] = np.mean(list(results.values()), axis=0)
    rows = [
        [name, *(f"{right:.1f}" for right in row[:4]), *(f"{size:.0f}" for size in row[4:])]
        for name, row in results.items()
    ]
    header = ["stream", "cold", "warm_start", "learn_many", "distill", "its rules", "its ms"]
    print_table(f"Accuracy % on the {NEXT_ROWS} rows after {PAST_ROWS:,} past ones", header, rows)


def _from(stream: Dataset, start: int) -> list[float]:
    """The stream models go on learning from the next rows; the distilled rules stand still."""
    past = stream.take(range(start, start + PAST_ROWS)).frame()
    X, y = stream.take(range(start + PAST_ROWS, start + PAST_ROWS + NEXT_ROWS)).frame()
    cold, warm, replayed = (yails_stream.YAILSClassifier() for _ in range(3))
    warm.warm_start(*past)
    replayed.learn_many(*past)
    distilled, seconds = timed(replayed.distill)
    answers = [model.predict_then_learn_many(X, y) for model in (cold, warm, replayed)]
    answers.append(distilled.predict_many(X))
    return [*(accuracy(own, y) for own in answers), len(distilled.rules), 1000 * seconds]


def main() -> None:
    sections = {
        section.__name__: section for section in (paper, rounds, restrictions, ripper, streams)
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    datasets.add_data_argument(parser)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    arguments = parser.parse_args()
    compile_kernels()
    for name in arguments.only:
        sections[name](arguments.data)


if __name__ == "__main__":
    main()
