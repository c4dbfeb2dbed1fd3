"""The frozen scorecard alone, beside other readable models: python -m benchmarks.frozen DATA"""

import argparse
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks import datasets, hand_made, metrics
from benchmarks.datasets import Dataset
from benchmarks.markdown import print_table
from yails_stream import YAILSClassifier

FREEZE_EVERY = 250
TREE_MEMORY = 2_000
TRAIN_SHARE, TOP_SHARE = 0.7, 0.05
N_RULES, N_TEXT_RULES = 15, 3_000
N_SEEDS = 3


def refreeze(stream: Dataset, seed: int = 0) -> tuple[float, float, float]:
    """Return the mean number of rules, and the accuracy % of the rules and of a tree.

    Both are made anew every `FREEZE_EVERY` rows and answer the rows until the next time. The tree
    may have a leaf for each rule and one for the default.
    """
    frame, labels = stream.frame()
    encoded = pd.get_dummies(frame, columns=stream.nominal).to_numpy(np.float32)
    model = YAILSClassifier(seed=seed)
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


def score(is_rare: np.ndarray, chances: np.ndarray) -> list[float]:
    """Return ROC-AUC, average precision, and stated over delivered on the highest-scored rows."""
    top = np.argsort(-chances, kind="stable")[: round(TOP_SHARE * len(chances))]
    ranking = [metric(is_rare, chances) for metric in (roc_auc_score, average_precision_score)]
    return [*ranking, chances[top].mean() / is_rare[top].mean()]


def by_yails(X: pd.DataFrame, y: pd.Series, rare: str, seed: int) -> tuple[dict[str, Any], Any]:
    """Return the figures of the scorecard, of one fitted anew and of the whole model."""
    cut, model = round(TRAIN_SHARE * len(y)), YAILSClassifier(seed=seed)
    model.learn_many(X[:cut], y[:cut])
    forms = {"freeze()": model.freeze(), f"freeze(max_rules={N_RULES})": model.freeze(N_RULES)}
    is_rare = (y[cut:] == rare).to_numpy()
    figures = {
        name: score(is_rare, each.predict_proba_many(X[cut:])[rare].to_numpy())
        for name, each in (forms | {"The whole model": model}).items()
    }
    return figures, forms["freeze()"]


def by_peers(X: pd.DataFrame, y: pd.Series, rare: str) -> dict[str, list[float]]:
    """FIGS takes only numbers, so it gets each category's cross-fitted rate of the rare class."""
    from imodels import FIGSClassifier
    from interpret.glassbox import ExplainableBoostingClassifier
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.model_selection import StratifiedKFold
    from sklearn.preprocessing import TargetEncoder

    cut, is_rare = round(TRAIN_SHARE * len(y)), (y == rare).to_numpy()
    rates = TargetEncoder(cv=StratifiedKFold(shuffle=True, random_state=0))
    encoder = make_column_transformer(
        (rates, make_column_selector(dtype_exclude="number")), remainder=SimpleImputer()
    )
    encoded = np.vstack([encoder.fit_transform(X[:cut], is_rare[:cut]), encoder.transform(X[cut:])])
    texts = X.select_dtypes(exclude="number").columns
    tree = LGBMClassifier(n_estimators=1, learning_rate=1, num_leaves=N_RULES, verbose=-1)
    peers = {
        f"A tree of {N_RULES} leaves": (tree, X.astype(dict.fromkeys(texts, "category"))),
        f"FIGS, {N_RULES} splits": (FIGSClassifier(max_rules=N_RULES, random_state=0), encoded),
        "EBM": (ExplainableBoostingClassifier(outer_bags=2, n_jobs=1), X),
    }
    figures = {}
    for name, (peer, rows) in peers.items():
        peer.fit(rows[:cut], is_rare[:cut].astype(int))
        figures[name] = score(is_rare[cut:], peer.predict_proba(rows[cut:])[:, 1])
    return figures


def report_rare(logs: Iterable[tuple[str, pd.DataFrame, pd.Series, str]], *, peers: bool) -> None:
    found = {}
    for name, X, y, rare in logs:
        runs, scorecards = zip(
            *(by_yails(X, y, rare, seed) for seed in range(N_SEEDS)), strict=True
        )
        found[name] = {form: np.mean([run[form] for run in runs], axis=0) for form in runs[0]}
        found[name] |= by_peers(X, y, rare) if peers else {}
        cut = round(TRAIN_SHARE * len(y))
        by_seed = ", ".join(f"{run['freeze()'][1]:.3f}" for run in runs)
        sizes = ", ".join(str(len(each)) for each in scorecards)
        print(f"### {name}\n\nBy seed: {sizes} rules, and an average precision of {by_seed}.")
        checked = scorecards[0].validate(X[cut:], y[cut:]).drop(columns="text").round(3)
        print(f"\n```\n{scorecards[0]}\n\n{checked}\n```\n")
    forms = list(next(iter(found.values())))
    tables: dict[str, Callable[..., str]] = {
        "ROC-AUC / average precision": lambda auc, precision, _: f"{auc:.3f} / {precision:.3f}",
        f"stated over delivered, on the top {TOP_SHARE:.0%}": lambda *own: f"{own[2]:.2f}",
    }
    if rare_streams := [own for name, own in found.items() if name != "payments"]:
        means = {form: np.mean([own[form] for own in rare_streams], axis=0) for form in forms}
        found["**Mean, but for payments**"] = means
    for title, cell in tables.items():
        rows = [[name, *(cell(*own[form]) for form in forms)] for name, own in found.items()]
        print_table(f"Frozen at {TRAIN_SHARE:.0%}: {title}", ["Stream", *forms], rows)


def report_text(names: Iterable[str], data: Path) -> None:
    rows = []
    for name in names:
        stream = datasets.load_field(name, data)
        (X, y), cut = stream.frame(), round(TRAIN_SHARE * len(stream))
        model = YAILSClassifier(text_attributes=stream.text)
        model.learn_many(X[:cut], y[:cut])
        began = time.process_time()
        large = model.freeze(N_TEXT_RULES)
        seconds, forms = time.process_time() - began, (model.freeze(), large, model)
        accuracies = (100 * (each.predict_many(X[cut:]) == y[cut:]).mean() for each in forms)
        rows.append([name, *map("{:.1f}".format, [*accuracies, seconds])])
        print(f"### {name}\n\n```\n{forms[0]}\n```\n")
    large_name = f"freeze(max_rules={N_TEXT_RULES})"
    header = ["Stream", "freeze()", large_name, "The whole model", "Seconds to fit"]
    print_table(f"Text, frozen at {TRAIN_SHARE:.0%}: accuracy %", header, rows)


def load_rare(name: str, data: Path) -> tuple[str, pd.DataFrame, pd.Series, str]:
    if name == "payments":
        return name, *hand_made.payments(data), "fraud"
    stream = datasets.load_field(name, data)
    return name, *stream.frame(), str(stream.positive)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.frozen", description=__doc__)
    datasets.add_data_argument(parser, required=True)
    parser.add_argument("--streams", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--rows", type=int, help="of each stream that is frozen again and again")
    parser.add_argument("--no-peers", action="store_true", help="on the rare streams")
    args = parser.parse_args()

    plain, jobs = datasets.stream_names(args.data), datasets.field_jobs(args.data)
    rare, text = ([name for name in jobs if jobs[name] == job] for job in ("rare", "text"))
    wanted = datasets.choose(parser, args.streams, [*plain, *rare, "payments", *text])
    if names := [name for name in plain if name in wanted]:
        report_streams(datasets.load(name, args.data, args.rows) for name in names)
    if names := [name for name in [*rare, "payments"] if name in wanted]:
        report_rare((load_rare(name, args.data) for name in names), peers=not args.no_peers)
    if names := [name for name in text if name in wanted]:
        report_text(names, args.data)


if __name__ == "__main__":
    main()
