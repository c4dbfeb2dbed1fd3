"""What each mechanism is worth: python -m benchmarks.ablation DATA

Each is switched off through the tuned constants, on the streams that it is meant for. The streams
that are kept aside play no part.
"""

import argparse
import functools
import math
import random
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import datasets, frozen, metrics, profiles
from benchmarks.field import online, protocols
from benchmarks.markdown import print_table
from benchmarks.streams.protocols import LABEL_DELAY, Figures
from yails_stream import YAILSClassifier, compile_kernels
from yails_stream.yails.kernels.tuning import TUNING

NEVER = 10**9
N_SPLITS = 10


class Ablation(NamedTuple):
    without: str
    benchmarks: str
    constants: dict[str, float]


ABLATIONS = [
    Ablation("Training the fast weight", "streams", {"fast_step": 0}),
    Ablation("Training the steady weight", "streams", {"steady_step": 0}),
    Ablation("Training the slow weight", "streams", {"slow_step": 0}),
    Ablation("Learning the blend", "streams", {"blend_variance": 0, "blend_drift": 0}),
    Ablation("Replay among common classes", "long", {"replays": 0, "early_replays": 0}),
    Ablation("Longer steps for larger weights", "clean", {"growth": 0}),
    Ablation("Shrinking", "streams rare", {"shrinking": 0, "rare_shrinking": 0}),
    Ablation("Searches of the latest", "streams", {"recent_searches": 0, "early_recent": 0}),
    Ablation("Searches of the hard", "long", {"hard_searches": 0, "early_recent": 1}),
    Ablation("Searches on residuals", "streams", {"residual_share": 0}),
    Ablation("A new model's extra work", "tables", {"early_replays": 0, "early_searches": 0}),
    Ablation("Noticing a sorted file", "sorted", {"sorted_run": NEVER}),
    Ablation("Dormant concepts", "recurring", {"alarm_level": NEVER}),
    Ablation("Treating rare classes apart", "rare files", {"rare_share": 0}),
    Ablation("More replays of rare classes", "rare", {"rare_mix": 0}),
    Ablation("More replays of late examples", "rare", {"rare_recency": 0}),
    Ablation("Replays that come with rare labels", "one-file", {"prompt_replays": 0}),
    Ablation("Following a rare class's rate", "rare", {"rate_horizon": NEVER}),
    Ablation("Keeping what looks rare", "profiles", {"lift_sampling": 0}),
    Ablation("Copying the scorecard's rules", "profiles", {"copied_points": NEVER}),
    Ablation("Hiding an id's burst", "bursts", {"most_hidden": 0}),
    Ablation("An id's lift", "rare", {"first_factor": 0, "lift_step": 0}),
    Ablation("An id's shares and novelty", "rare", {"other_step": 0}),
    Ablation("Pairs of categories", "rare", {"max_paired": 0}),
    Ablation("The margin for words", "text", {"word_margin": 0}),
    Ablation("Dropping some words in replay", "text", {"word_dropout": 0}),
    Ablation("Earlier reviews after a drift", "frozen", {"urgency": 0}),
    Ablation("A higher cost for naming an id", "noisy-ids", {"id_cost": 0}),
    Ablation("Fewer points for weak rules", "frozen-rare", {"optimism": 0}),
]

load, load_field = functools.cache(datasets.load), functools.cache(datasets.load_field)


def on_stream(name: str, data: Path, seed: int) -> Figures:
    stream, model = load(name, data), YAILSClassifier(seed=seed)
    answers, chances, late = [], [], [None] * LABEL_DELAY
    for position, (x, y) in enumerate(stream):
        later = stream.rows[position + LABEL_DELAY : position + LABEL_DELAY + 1]
        late += map(model.predict_one, later)
        score = model.predict_then_learn_one(x, y)
        answers.append(score.label)
        chances.append(score.probability)
    return {
        "accuracy": metrics.accuracy(stream.labels, answers),
        "late accuracy": metrics.accuracy(stream.labels, late),
        "log-loss": metrics.log_loss(chances),
    }


def on_table(name: str, data: Path, seed: int, is_sorted: bool = False) -> Figures:
    accuracies = []
    for split in range(N_SPLITS):
        (train, test), model = load(name, data).split(split), YAILSClassifier(seed=seed)
        for x, y in sorted(train, key=lambda example: example[1]) if is_sorted else train:
            model.learn_one(x, y)
        accuracies.append(metrics.accuracy(test.labels, [*map(model.predict_one, test.rows)]))
    return {"accuracy": fmean(accuracies)}


def on_field(name: str, data: Path, seed: int) -> Figures:
    stream = load_field(name, data)
    found = protocols.score(
        stream, protocols.answer_online(online.yails(stream, seed=seed), stream)
    )
    if stream.job == "rare":
        return {"ROC-AUC": found["roc_auc"], "average precision": found["average_precision"]}
    return {"accuracy": found.get("after_return") or found["accuracy"]}


def in_files(name: str, data: Path, seed: int) -> Figures:
    stream, figures = load_field(name, data), {}
    for order in ("rare last", "rare first"):
        answers = protocols.answer_in_files(online.yails(stream, seed=seed), stream, order)
        figures[f"ROC-AUC, {order}"] = protocols.score(stream, answers)["roc_auc"]
    return figures


def in_one_file(name: str, data: Path, seed: int) -> Figures:
    """Learn 70% of a rare stream with all of the rare class last, and answer the rest."""
    stream = load_field(name, data)
    examples, model, cut = list(stream), online.yails(stream, seed=seed), len(stream) * 7 // 10
    for x, y in sorted(examples[:cut], key=lambda example: example[1] == stream.positive):
        model.learn_one(x, y)
    scores = [model.predict_proba_one(x)[stream.positive] for x in stream.rows[cut:]]
    return {"ROC-AUC": roc_auc_score([y == stream.positive for y in stream.labels[cut:]], scores)}


def frozen_often(name: str, data: Path, seed: int) -> Figures:
    return {"accuracy": frozen.refreeze(load(name, data, 12_000), seed)[1] / 100}


def frozen_once(name: str, data: Path, seed: int) -> Figures:
    figures = frozen.by_yails(*frozen.load_rare(name, data)[1:], seed)[0]["freeze()"]
    return {"stated over delivered": figures[2]}


def on_profiles(name: str, data: Path, seed: int) -> Figures:
    log, X = profiled_payments(data)
    return {"average precision": profiles.precision(log, X, profiles.score_yails, seed=seed)}


@functools.cache
def profiled_payments(data: Path) -> tuple[profiles.Log, pd.DataFrame]:
    log = profiles.payments(data)
    return log, profiles.derive(log)


def on_bursts(name: str, data: Path, seed: int) -> Figures:
    """Learn payments with both their raw ids and hand-made features."""
    figures = frozen.by_yails(*frozen.load_rare(name, data)[1:], seed)[0]["The whole model"]
    return {"average precision": figures[1]}


def on_clean_cause(name: str, data: Path, seed: int) -> Figures:
    """Learn made-up rows, of which the 1% with the highest amounts are a class of their own."""
    model, draw = YAILSClassifier(seed=seed), random.Random(seed).random
    rows = [{"amount": 1000 * draw(), "noise": draw()} for _ in range(10_000)]
    chances = [model.predict_then_learn_one(x, x["amount"] > 990).probability for x in rows]
    return {"log-loss per 100 rows": 100 * metrics.log_loss(chances[5_000:])}


def on_noisy_ids(name: str, data: Path, seed: int) -> Figures:
    """Learn made-up rows with a shop, whose risks differ a little, and an id that says nothing."""
    random = np.random.default_rng(seed)
    risks, (shops, noise) = random.gamma(1.0, 0.02, 2000), random.integers(0, 2000, (2, 80_000))
    X = pd.DataFrame({"shop": shops.astype(str), "noise": noise.astype(str)})
    y, model = random.random(len(X)) < risks[shops], YAILSClassifier(seed=seed)
    model.learn_many(X[:40_000], y[:40_000])
    found = model.freeze().validate(X[40_000:], y[40_000:])
    return {"most stated less delivered": float((found.stated - found.delivered).max())}


def benchmark_of(name: str, data: Path) -> tuple[Callable[[str, Path, int], Figures], list[str]]:
    """Return how a benchmark measures one stream, and its streams."""
    if name in ("tables", "sorted"):
        return functools.partial(on_table, is_sorted=name == "sorted"), datasets.table_names(data)
    if name == "clean":
        return on_clean_cause, ["amounts"]
    if name == "noisy-ids":
        return on_noisy_ids, ["shops"]
    if name in ("profiles", "bursts"):
        return on_profiles if name == "profiles" else on_bursts, ["payments"]
    if name in ("streams", "frozen"):
        streams = [s for s in datasets.stream_names(data) if s not in datasets.KEPT_ASIDE]
        return on_stream if name == "streams" else frozen_often, streams
    by_order = {"files": in_files, "one-file": in_one_file, "frozen-rare": frozen_once}
    measure, job = (by_order[name], "rare") if name in by_order else (on_field, name)
    return measure, [stream for stream, own in datasets.field_jobs(data).items() if own == job]


@contextmanager
def tuned(constants: dict[str, float]) -> Iterator[None]:
    usual = {name: getattr(TUNING, name) for name in constants}
    for name, value in constants.items():
        setattr(TUNING, name, type(usual[name])(value))
    try:
        yield
    finally:
        for name, value in usual.items():
            setattr(TUNING, name, value)


def measure(benchmark: str, constants: dict[str, float], data: Path, seed: int) -> Figures:
    on_one, streams = benchmark_of(benchmark, data)
    with tuned(constants):
        found = [on_one(stream, data, seed) for stream in streams]
    return {name: fmean(each[name] for each in found) for name in found[0]}


def compare(whole: list[Figures], ablated: list[Figures]) -> list[str]:
    """Describe the figure that moves most beside its noise: two standard errors over the seeds."""
    rows = []
    for name in whole[0]:
        before, after = ([each[name] for each in runs] for runs in (whole, ablated))
        noise = 2 * math.sqrt((variance(before) + variance(after)) / len(before))
        change = fmean(after) - fmean(before)
        texts = [name, f"{fmean(before):.3f}", f"{change:+.4f}", f"{noise:.4f}"]
        rows.append((abs(change) / (noise + 1e-12), texts))
    return max(rows)[1]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ablation", description=__doc__)
    datasets.add_data_argument(parser, required=True)
    parser.add_argument("--seeds", type=int, default=4, help="at least 2")
    parser.add_argument("--only", metavar="WORD", default="", help="the mechanisms that have it")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time; at most one per core")
    args = parser.parse_args()

    compile_kernels()
    cases = [
        (ablation, benchmark)
        for ablation in ABLATIONS
        if args.only.lower() in ablation.without.lower()
        for benchmark in ablation.benchmarks.split()
    ]
    with ProcessPoolExecutor(args.jobs) as pool:

        def run(benchmark: str, constants: dict[str, float]) -> list[Figures]:
            task = functools.partial(measure, benchmark, constants, args.data)
            return list(pool.map(task, range(args.seeds)))

        whole = {benchmark: run(benchmark, {}) for benchmark in {each for _, each in cases}}
        rows = [
            [ablation.without, name, *compare(whole[name], run(name, ablation.constants))]
            for ablation, name in cases
        ]
    print_table("Ablation", ["Without", "Benchmark", "Figure", "With", "Change", "Noise"], rows)


if __name__ == "__main__":
    main()
