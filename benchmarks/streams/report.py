"""The tables of the stream benchmark."""

import math
from collections.abc import Callable, Collection, Mapping
from statistics import fmean, geometric_mean, median

from benchmarks.datasets import KEPT_ASIDE
from benchmarks.markdown import print_table
from benchmarks.streams.protocols import LABEL_DELAY
from benchmarks.streams.runs import LEARNERS, Results
from benchmarks.streams.yails import TURNOVER_SPAN

FORMATS: dict[str, Callable[[float], str]] = {
    "events_per_second": "{:,.0f}".format,
    "log_loss": "{:.3f}".format,
    "foreground_rules": "{:.1f}".format,
    "conditions": "{:.2f}".format,
    "most_conditions": "{:.3g}".format,
}  # Every other figure is a share, shown in percent.


def mean(
    results: Results, learner: str, figure: str, streams: Collection[str] | None = None
) -> float:
    """The mean over the streams that have this figure; the geometric mean for speed."""
    values = [
        figures[figure]
        for stream, figures in results[learner].items()
        if (streams is None or stream in streams) and not math.isnan(figures[figure])
    ]
    average = geometric_mean if figure == "events_per_second" else fmean
    return average(values) if values else math.nan


def show(figure: str, value: float) -> str:
    return "-" if math.isnan(value) else FORMATS.get(figure, lambda v: f"{100 * v:.1f}")(value)


def print_all(results: Results, steady: list[str]) -> None:
    _print_summary(results)
    for title, figure in (("Accuracy %", "accuracy"), ("Events/s", "events_per_second")):
        _print_by_stream(title, results, {LEARNERS[name].title: (name, figure) for name in results})
    _print_hard_conditions(results)
    if "yails" in results:
        _print_readability(results, steady)


def _print_summary(results: Results) -> None:
    figures = {
        "Kappa %": "kappa",
        "Temporal kappa %": "temporal_kappa",
        "Macro F1 %": "macro_f1",
        "Log-loss": "log_loss",
        "Events/s": "events_per_second",
    }
    rows = [
        [
            LEARNERS[name].title,
            show("accuracy", mean(results, name, "accuracy")),
            show("accuracy", mean(results, name, "accuracy", KEPT_ASIDE)),
            *(show(figure, mean(results, name, figure)) for figure in figures.values()),
            f"{median(each['bytes'] for each in streams.values()) / 1e6:.2f}",
            f"{median(each['rules'] for each in streams.values()):,.0f}",
        ]
        for name, streams in results.items()
    ]
    header = ["Learner", "Accuracy %", "Kept aside %", *figures, "MB", "Rules or leaves"]
    print_table(f"Means over {len(_streams(results))} streams", header, rows)
    print("Events/s is a geometric mean. MB and rules are medians, at each stream's end.\n")


def _print_hard_conditions(results: Results) -> None:
    figures = {
        f"labels {LABEL_DELAY} late %": "late_accuracy",
        "a quarter unknown %": "unknown_accuracy",
        "log-loss": "log_loss",
    }
    columns = {
        f"{LEARNERS[name].title}, {title}": (name, figure)
        for title, figure in figures.items()
        for name in ("yails", "arf")
        if name in results
    }
    if columns:
        _print_by_stream("Late labels, unknown values and log-loss", results, columns)


def _print_readability(results: Results, steady: list[str]) -> None:
    figures = {
        "Foreground rules": "foreground_rules",
        "Conditions per rule": "conditions",
        "Longest rule": "most_conditions",
        "Answers given %": "foreground_share",
        "Of them right %": "foreground_accuracy",
        f"Wordings changed per {TURNOVER_SPAN:,} events %": "turnover",
    }
    columns = {title: ("yails", figure) for title, figure in figures.items()}
    _print_by_stream("The foreground", results, columns)
    if steady:
        turnover = show("turnover", mean(results, "yails", "turnover", steady))
        print(f"Wordings changed on the steady streams ({', '.join(steady)}): {turnover}%.\n")


def _print_by_stream(title: str, results: Results, columns: Mapping[str, tuple[str, str]]) -> None:
    """Each column is a learner and one of its figures."""
    streams = _streams(results)
    groups = {name: [name] for name in streams} | {"**Mean**": streams}
    if set(streams) & set(KEPT_ASIDE):
        groups["**Kept aside from tuning**"] = list(KEPT_ASIDE)
    rows = [
        [label, *(show(f, mean(results, learner, f, group)) for learner, f in columns.values())]
        for label, group in groups.items()
    ]
    print_table(title, ["Stream", *columns], rows)


def _streams(results: Results) -> list[str]:
    return list(next(iter(results.values())))
