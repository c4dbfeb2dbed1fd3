"""Print what `yails evaluate` found."""

from collections import Counter
from typing import Any

from yails_service.cli.commands.rule_tables import wording
from yails_service.cli.terminal import counted, print_table, printable
from yails_stream import Rule, YAILSClassifier

SHOWN_RULES = 5
SHOWN_CLASSES = 10
RARE = 1 / 4  # of the commonest class's rows

Report = dict[str, Any]


def print_report(report: Report, model: YAILSClassifier) -> None:
    kinds = Counter(report["features"].values())
    features = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "none"
    print(f"Rows: {report['n']:,}   Classes: {len(report['classes']):,}   Features: {features}\n")
    learners = {"YAILS": report} | {f"River {name}": s for name, s in report["compared"].items()}
    commonest = report["classes"][0]["n"]
    scored = sorted(report["per_class"], key=lambda item: -item["n"])
    rare = [item["label"] for item in scored if 0 < item["n"] < RARE * commonest]
    if rare:
        _print_classes(rare, learners)
    _print_overall(report, learners)
    if rules := model.foreground:
        _print_foreground(rules)


def _print_foreground(rules: list[Rule]) -> None:
    if any(rule.points is not None for rule in rules):
        print("\nThe scorecard as the file ends. Every rule that a row meets adds its points:")
    else:
        print("\nThe foreground as the file ends:")
    for rule in rules[:SHOWN_RULES]:
        print(f"  {printable(wording(rule))}")
    if len(rules) > SHOWN_RULES:
        print(f"  … and {counted(len(rules) - SHOWN_RULES, 'more rule')}")


def _print_classes(rare: list[Any], learners: dict[str, Report]) -> None:
    """Accuracy says nothing of a rare class: never to answer it scores well."""
    rows = []
    for label in rare[:SHOWN_CLASSES]:
        for name, scores in learners.items():
            own = next(item for item in scores["per_class"] if item["label"] == label)
            shares = [_shown(own[figure], ".1%") for figure in ("precision", "recall")]
            areas = [_shown(own[figure], ".3f") for figure in ("roc_auc", "pr_auc")]
            title = f"{label}, by {name}" if len(learners) > 1 else str(label)
            rows.append([title, f"{own['n']:,}", *shares, *areas])
    header = ["Rare class", "Rows", "Precision", "Recall", "ROC-AUC", "PR-AUC"]
    print_table(header, rows, text_column=0)
    if len(rare) > SHOWN_CLASSES:
        print(f"… and {len(rare) - SHOWN_CLASSES:,} rarer ones. --json lists every class.")
    print()


def _print_overall(report: Report, learners: dict[str, Report]) -> None:
    rows = [
        [
            name,
            f"{scores['accuracy']:.2%}",
            *(_shown(scores[figure], ".3f") for figure in ("kappa", "macro_f1", "log_loss")),
            f"{report['n'] / scores['seconds']:,.0f}",
        ]
        for name, scores in learners.items()
    ]
    rows.append(["Commonest label", f"{report['majority_accuracy']:.2%}"])
    if not report["delay"]:  # a late label cannot be repeated
        rows.append(["Last label", f"{report['last_label_accuracy']:.2%}"])
    print_table(["", "Accuracy", "Kappa", "Macro F1", "Log-loss", "Rows/s"], rows, text_column=0)


def _shown(figure: float | None, form: str) -> str:
    return "-" if figure is None else format(figure, form)
