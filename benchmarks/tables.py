"""The paper's experiments, on 70/30 splits of small tables: python -m benchmarks.tables [DATA]"""

import argparse
import copy
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, stdev

import pandas as pd
from matplotlib.figure import Figure
from sklearn.ensemble import RandomForestClassifier

from benchmarks import datasets, metrics
from benchmarks.datasets import Dataset
from benchmarks.markdown import print_table
from yails_stream import YAILSClassifier

SEEDS = range(20)
UNKNOWN_LEVELS = range(7)
MODELS: dict[str, Callable[..., YAILSClassifier]] = {
    "paper()": YAILSClassifier.paper,
    "default": YAILSClassifier,
}
STRATEGIES = ("full", "dynamic", "static")

# Table 2 of Torgo (1993): accuracy %, rules used, conditions per rule.
PUBLISHED = {
    "lymphography": (85, 14, 1.86),
    "breast-cancer": (80, 13.9, 1.94),
    "primary-tumor": (34, 37.2, 1.96),
}


@dataclass(frozen=True)
class Outcome:
    """One model on one test set. The rules used are the foreground after the last query."""

    accuracy: float
    foreground_share: float
    rules_used: float
    conditions: float


Curves = dict[tuple[str, str, str], list[Outcome]]  # By model, table and strategy; one per level.


def average(outcomes: Iterable[Outcome]) -> Outcome:
    return Outcome(*map(fmean, zip(*(vars(each).values() for each in outcomes), strict=True)))


def hide_values(table: Dataset, count: int, seed: int) -> Dataset:
    """Make `count` values of each row unknown, chosen anew for every row."""
    sample = random.Random(seed).sample
    hidden = min(count, len(table.features))
    return replace(table, rows=[x | dict.fromkeys(sample(list(x), hidden)) for x in table.rows])


def examine(trained: YAILSClassifier, test: Dataset, promote: bool) -> Outcome:
    promote = promote and trained.queries_promote
    model = copy.deepcopy(trained) if promote else trained  # The next test must start afresh.
    answers = []
    for x in test.rows:
        answers.append(model.answer_one(x))
        if promote:
            model.predict_one(x)
    rules = model.foreground + (model.background if model.params["redundancy"] == "full" else [])
    return Outcome(
        accuracy=100 * metrics.accuracy(test.labels, [answer.label for answer in answers]),
        foreground_share=100 * fmean(answer.source == "foreground" for answer in answers),
        rules_used=len(rules),
        conditions=fmean([len(rule.conditions) for rule in rules] or [0]),
    )


def outcomes(
    untrained: YAILSClassifier, table: Dataset, levels: Iterable[int] = (0,), promote: bool = True
) -> list[list[Outcome]]:
    """For each number of unknown values, the outcome of every split."""
    by_level: dict[int, list[Outcome]] = {level: [] for level in levels}
    for seed in SEEDS:
        train, test = table.split(seed)
        model = untrained.clone()
        for x, y in train:
            model.learn_one(x, y)
        for level, found in by_level.items():
            found.append(examine(model, hide_values(test, level, seed), promote))
    return list(by_level.values())


def forest_accuracy(table: Dataset, seed: int) -> float:
    (train, labels), (test, truth) = (part.frame() for part in table.split(seed))
    train = pd.get_dummies(train, columns=table.nominal)
    test = pd.get_dummies(test, columns=table.nominal).reindex(columns=train.columns, fill_value=0)
    return float(100 * RandomForestClassifier(random_state=0).fit(train, labels).score(test, truth))


def report_accuracy(tables: list[Dataset]) -> None:
    found = {name: {t.name: outcomes(new(), t)[0] for t in tables} for name, new in MODELS.items()}
    accuracies = {
        model: {table: [each.accuracy for each in splits] for table, splits in by_table.items()}
        for model, by_table in found.items()
    }
    accuracies["Random forest"] = {t.name: [forest_accuracy(t, s) for s in SEEDS] for t in tables}

    def mean(model: str, names: Iterable[str]) -> float:
        return fmean(fmean(accuracies[model][name]) for name in names)

    names = [table.name for table in tables]
    rows = [
        [name, *(f"{fmean(of[name]):.1f} ± {stdev(of[name]):.1f}" for of in accuracies.values())]
        for name in names
    ]
    rows.append(["**Mean**", *(f"{mean(model, names):.1f}" for model in accuracies)])
    print_table(f"Accuracy % on {len(SEEDS)} splits", ["Table", *accuracies], rows)

    if PUBLISHED.keys() <= set(names):
        report_beside_paper(found)


def report_beside_paper(found: dict[str, dict[str, list[Outcome]]]) -> None:
    rows: list[list[object]] = []
    for table, published in PUBLISHED.items():
        rows.append([table, "published", *published])
        for model in MODELS:
            mean = average(found[model][table])
            cells = f"{mean.accuracy:.1f}", f"{mean.rules_used:.1f}", f"{mean.conditions:.2f}"
            rows.append(["", model, *cells])
    header = ["Table", "Model", "Accuracy %", "Rules used", "Conditions per rule"]
    print_table("Beside the paper's table 2", header, rows)


def report_unknowns(tables: list[Dataset], path: Path) -> None:
    """The paper's figure 2. Only `redundancy` differs between the three strategies."""
    curves: Curves = {
        (model, table.name, strategy): [
            average(splits) for splits in outcomes(new(redundancy=strategy), table, UNKNOWN_LEVELS)
        ]
        for model, new in MODELS.items()
        for table in tables
        for strategy in STRATEGIES
    }
    shown = UNKNOWN_LEVELS[::2]
    rows = [
        [*key, *(f"{curve[n].accuracy:.1f} ({curve[n].rules_used:.0f})" for n in shown)]
        for key, curve in curves.items()
    ]
    header = ["Model", "Table", "Redundancy", *(f"{n} unknown" for n in shown)]
    print_table("Accuracy % (rules used) with unknown values in each query", header, rows)
    plot_unknowns(curves, [table.name for table in tables], path)


def plot_unknowns(curves: Curves, tables: list[str], path: Path) -> None:
    figure = Figure(figsize=(10, 5.8), layout="constrained")
    grid = figure.subplots(len(MODELS), len(tables), sharex=True, sharey="col", squeeze=False)
    for model, row in zip(MODELS, grid, strict=True):
        for table, axes in zip(tables, row, strict=True):
            for strategy, style in zip(STRATEGIES, ("s--", "o-", "^:"), strict=True):
                accuracies = [each.accuracy for each in curves[model, table, strategy]]
                axes.plot(UNKNOWN_LEVELS, accuracies, style, label=strategy, markersize=4)
            axes.set_title(f"{table}, {model}", fontsize="medium")
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(alpha=0.25)
    figure.supxlabel("Unknown values in each query", fontsize="medium")
    figure.supylabel("Accuracy %", fontsize="medium")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=130)


def report_promotion(tables: list[Dataset]) -> None:
    """Consulting the background and promoting the rule found there are two things: part them."""
    rows = []
    for name, new in MODELS.items():
        arms = {
            "foreground only": (new(redundancy="static"), False),
            # Told to promote on queries, and then only asked through the pure `answer_one`.
            "background consulted, no promotion": (new(promote_on="predict"), False),
            "background consulted, with promotion": (new(), True),
        }
        for arm, (model, promote) in arms.items():
            by_table = [outcomes(model, table, (0, 2), promote) for table in tables]
            cells = []
            for level in zip(*by_table, strict=True):
                mean = average(map(average, level))
                cells += [mean.accuracy, mean.foreground_share, mean.rules_used]
            rows.append([name, arm, *(f"{cell:.1f}" for cell in cells)])
    figures = ["Accuracy %", "Foreground's answers %", "Rules used"]
    header = ["Model", "", *figures, *(f"{figure}, 2 unknown" for figure in figures)]
    print_table(f"What promotion buys, on {len(tables)} tables", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tables", description=__doc__)
    datasets.add_data_argument(parser)
    parts = ["accuracy", "unknowns", "promotion"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    docs_images = Path(__file__).parents[1] / "docs" / "images"
    parser.add_argument(
        "--images", type=Path, default=docs_images, help="folder for plots (default: docs/images)"
    )
    args = parser.parse_args()

    tables = [datasets.load(name, args.data) for name in datasets.table_names(args.data)]
    if "accuracy" in args.parts:
        report_accuracy(tables)
    if "unknowns" in args.parts:
        papers = [table for table in tables if table.name in PUBLISHED]
        report_unknowns(papers or tables[:3], args.images / "unknown-values.png")
    if "promotion" in args.parts:
        report_promotion(tables)


if __name__ == "__main__":
    main()
