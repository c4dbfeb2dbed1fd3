"""The tables of the field benchmark."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean, geometric_mean

from benchmarks.field.learners import LEARNERS
from benchmarks.field.protocols import AFTER_RETURN, END_OF_SPAN, FILE_ORDERS, RARE_LABEL_DELAY
from benchmarks.markdown import print_table
from benchmarks.streams.protocols import Figures

Results = Mapping[tuple[str, str], Figures]  # By learner and stream.

FORMATS: dict[str, Callable[[float], str]] = {
    "roc_auc": "{:.3f}".format,
    "average_precision": "{:.3f}".format,
    "score_over_rate": "{:.2f}".format,
    "log_loss": "{:.3f}".format,
    "events_per_second": "{:,.0f}".format,
    "bytes": lambda size: f"{size / 1e6:.1f}",
}  # Every other figure is a share, shown in percent.

_IN_FILES = f"labels in files: {' / '.join(FILE_ORDERS)}"
_SECOND_HALF = {
    "accuracy % on the second half": ["accuracy"],
    "log-loss / calibration error %": ["log_loss", "calibration_error"],
}
TABLES = {
    "rare": {
        f"ROC-AUC / average precision, labels {RARE_LABEL_DELAY:,} rows late": [
            "roc_auc",
            "average_precision",
        ],
        "mean score over the true rate / log-loss": ["score_over_rate", "log_loss"],
        f"ROC-AUC, {_IN_FILES}": [f"roc_auc, {order}" for order in FILE_ORDERS],
        f"mean score over the true rate, {_IN_FILES}": [
            f"score_over_rate, {order}" for order in FILE_ORDERS
        ],
    },
    "text": _SECOND_HALF,
    "long": _SECOND_HALF,
    "recurring": {
        f"accuracy % on the {AFTER_RETURN} rows after a return / a span's last {END_OF_SPAN:,}": [
            "after_return",
            "end_of_span",
        ]
    },
}
TITLES = {
    "rare": "Rare classes",
    "text": "Text",
    "long": "Long memory",
    "recurring": "Recurring concepts",
}


def print_all(results: Results, jobs: Mapping[str, str]) -> None:
    for job, tables in TABLES.items():
        streams = [name for name in jobs if jobs[name] == job]
        costs = {"events/s / MB": ["events_per_second", "bytes"]}
        for title, figures in (tables | costs).items():
            _print(f"{TITLES[job]}: {title}", results, streams, figures)


def _print(title: str, results: Results, streams: Sequence[str], figures: Sequence[str]) -> None:
    learners = [
        learner
        for learner in LEARNERS
        if any(figures[0] in results.get((learner, stream), {}) for stream in streams)
    ]
    if not learners:
        return
    groups = {name: [name] for name in streams} | {"**Mean**": list(streams)}
    rows = [
        [name, *(_cell([results[each, s] for s in group], figures) for each in learners)]
        for name, group in groups.items()
    ]
    print_table(title, ["Stream", *(LEARNERS[learner].title for learner in learners)], rows)


def _cell(runs: Sequence[Figures], figures: Sequence[str]) -> str:
    """The mean of each figure over the runs; the geometric mean for speed."""
    if not all(figures[0] in run for run in runs):
        return "-"
    cells = []
    for figure in figures:
        average = geometric_mean if figure == "events_per_second" else fmean
        value = average(run[figure] for run in runs)
        kind = figure.partition(", ")[0]
        cells.append(FORMATS[kind](value) if kind in FORMATS else f"{100 * value:.1f}")
    return " / ".join(cells)
