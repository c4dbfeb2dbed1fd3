"""The frozen rules on their own, beside small trees: python -m benchmarks.frozen DATA"""

import argparse
from collections.abc import Iterable
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks import datasets, metrics
from benchmarks.datasets import Dataset, FieldStream
from benchmarks.field.retrained import with_categories
from benchmarks.markdown import print_table
from yails_stream import RuleSet, YAILSClassifier

FREEZE_EVERY = 250
TREE_MEMORY = 2_000
TRAIN_SHARE = 0.7
RARE_TREE_LEAVES = 15


def refreeze(stream: Dataset) -> tuple[float, float, float]:
    """Return the mean number of rules, and the accuracy % of the rules and of a tree.

    Both are made anew every `FREEZE_EVERY` rows and answer the rows until the next time. The tree
    may have a leaf for each rule and one for the default.
    """
    frame, labels = stream.frame()
    encoded = pd.get_dummies(frame, columns=stream.nominal).to_numpy(np.float32)
    model = YAILSClassifier()
    sizes, by_rules, by_tree = [], [], []
    for start in range(FREEZE_EVERY, len(stream), FREEZE_EVERY):
        for x, y in stream.take(range(start - FREEZE_EVERY, start)):
            model.learn_one(x, y)
        past, coming = slice(max(0, start - TREE_MEMORY), start), slice(start, start + FREEZE_EVERY)
        rules = model.freeze()
        tree = DecisionTreeClassifier(max_leaf_nodes=max(2, len(rules.rules) + 1), random_state=0)
        sizes.append(len(rules.rules))
        by_rules += map(rules.predict_one, stream.rows[coming])
        by_tree += tree.fit(encoded[past], labels[past]).predict(encoded[coming]).tolist()
    truth = stream.labels[FREEZE_EVERY:]
    return (
        fmean(sizes),
        100 * metrics.accuracy(truth, by_rules),
        100 * metrics.accuracy(truth, by_tree),
    )


def report_streams(streams: Iterable[Dataset]) -> None:
    found = {stream.name: refreeze(stream) for stream in streams}
    means = map(fmean, zip(*found.values(), strict=True))
    rows = [
        [name, *(f"{figure:.1f}" for figure in figures)]
        for name, figures in [*found.items(), ("**Mean**", means)]
    ]
    header = ["Stream", "Rules", "Their accuracy %", f"A tree of the last {TREE_MEMORY:,} rows"]
    print_table(f"Frozen every {FREEZE_EVERY} rows", header, rows)


def report_rare(streams: Iterable[FieldStream]) -> None:
    rows, scores = [], []
    for stream in streams:
        cut = round(TRAIN_SHARE * len(stream))
        model = YAILSClassifier()
        for x, y in stream.take(range(cut)):
            model.learn_one(x, y)
        rules = model.freeze()
        is_positive = np.array(stream.labels) == stream.positive
        matches = np.array([rules.match_one(x) for x in stream.rows[cut:]])
        stated = rules.probabilities[:, rules.classes.index(stream.positive)]
        print_promises(stream, rules, stated, matches, is_positive[cut:])
        by_tree = tree_scores(with_categories(stream), is_positive, cut)
        scores.append([roc_auc_score(is_positive[cut:], s) for s in (stated[matches], by_tree)])
        n_rare = sum(rule.label == stream.positive for rule in rules.rules)
        rows.append([stream.name, len(rules.rules), n_rare, *map("{:.3f}".format, scores[-1])])
    rows.append(["**Mean**", "", "", *map("{:.3f}".format, np.mean(scores, axis=0))])
    header = ["Stream", "Rules", "For the rare class", "ROC-AUC"]
    header.append(f"One LightGBM tree of {RARE_TREE_LEAVES} leaves")
    print_table(f"Frozen at {TRAIN_SHARE:.0%} of each rare stream, on the rest", header, rows)


def tree_scores(frame: pd.DataFrame, is_positive: np.ndarray, cut: int) -> np.ndarray:
    from lightgbm import LGBMClassifier

    tree = LGBMClassifier(n_estimators=1, num_leaves=RARE_TREE_LEAVES, n_jobs=1, verbose=-1)
    return np.asarray(tree.fit(frame[:cut], is_positive[:cut]).predict_proba(frame[cut:]))[:, 1]


def print_promises(
    stream: FieldStream,
    rules: RuleSet,
    stated: np.ndarray,
    matches: np.ndarray,
    is_positive: np.ndarray,
) -> None:
    """For each rule, the rare class's stated share, and its share of the rows that it decided."""
    rows = []
    for position, text in enumerate([*(rule.summary for rule in rules.rules), "ELSE"]):
        decided = is_positive[matches == position]
        cells = [f"`{text}`", f"{100 * stated[position]:.2f}", f"{len(decided):,}", "-", "-"]
        if len(decided):
            low, high = binomtest(int(decided.sum()), len(decided)).proportion_ci()
            cells[3:] = f"{100 * decided.mean():.2f}", f"{100 * low:.2f} to {100 * high:.2f}"
        rows.append(cells)
    header = ["Rule", "Stated %", "Rows decided", "Delivered %", "95% interval"]
    print_table(f"{stream.name}: the share of class {stream.positive}", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.frozen", description=__doc__)
    datasets.add_data_argument(parser, required=True)
    parser.add_argument("--streams", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--rows", type=int, help="of each stream that is frozen again and again")
    args = parser.parse_args()

    plain = datasets.stream_names(args.data)
    rare = [name for name, job in datasets.field_jobs(args.data).items() if job == "rare"]
    wanted = datasets.choose(parser, args.streams, plain + rare)
    if names := [name for name in plain if name in wanted]:
        report_streams(datasets.load(name, args.data, args.rows) for name in names)
    if names := [name for name in rare if name in wanted]:
        report_rare(datasets.load_field(name, args.data) for name in names)


if __name__ == "__main__":
    main()
