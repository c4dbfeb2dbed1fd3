"""Profiles on raw event logs, and their speed and memory: python -m benchmarks.profiles DATA"""

import argparse
import datetime as dt
import multiprocessing
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from river import feature_extraction, stats, utils
from sklearn.metrics import average_precision_score

from benchmarks import datasets
from benchmarks.markdown import print_table
from yails_stream import Profiles, YAILSClassifier

DAY = 86_400
DELAY_DAYS, FIRST_SCORED_DAY, REFIT_DAYS = 8, 90, 7
SEEDS = range(3)
SPANS = [dt.timedelta(hours=1), *map(dt.timedelta, (1, 7, 30))]


class Log(NamedTuple):
    """The columns are `ts`, the entities and `amount`."""

    events: pd.DataFrame
    labels: np.ndarray

    @property
    def days(self) -> np.ndarray:
        return (self.events.ts - self.events.ts[0].normalize()).dt.days.to_numpy()

    @property
    def entities(self) -> list[str]:
        return [name for name in self.events if name not in ("ts", "amount")]

    def profiles(self, **options: Any) -> Profiles:
        return Profiles("ts", self.entities, ["amount"], **options)


def payments(data: Path) -> Log:
    events = pd.read_csv(data / "field/payments.csv.gz", parse_dates=["ts"])
    return Log(events.drop(columns="class"), events["class"].to_numpy(object))


def takeovers(n_users: int = 6_000, n_days: int = 180) -> Log:
    """A shop where accounts are taken over in bursts, mostly from devices that thieves use again.

    Honest users also shop in bursts, change devices and share them, and a fifth of the fraud is
    never reported. No merchant is to blame, unlike in `payments`.
    """
    random, rows = np.random.default_rng(0), []

    def visit(user: int, start: float, device: str, size: float, n: int, is_theft: bool) -> None:
        for moment in start + random.exponential(900, n).cumsum():
            label = "chargeback" if is_theft and random.random() < 0.8 else "paid"
            amount = round(random.lognormal(size, 0.7), 2)
            rows.append(
                (int(moment), f"u{user}", device, f"m{random.zipf(1.5) % 300}", amount, label)
            )

    for user in range(n_users):
        size, joined = random.normal(3.3, 0.8), max(0, random.uniform(-n_days, n_days))
        device, days = f"d{user}", np.arange(int(joined), n_days)
        for day in days[random.random(len(days)) < random.lognormal(-2.5, 0.9)]:
            if random.random() < 0.04:
                device = f"d{random.integers(10**9)}"
            used = f"d{random.integers(200)}" if random.random() < 0.03 else device
            visit(
                user,
                day * DAY + random.normal(15, 4) * 3_600,
                used,
                size,
                random.geometric(0.7),
                False,
            )
        if random.random() < 0.08:
            day = random.uniform(joined, n_days)
            thief = f"t{day // 20}-{random.integers(6)}" if random.random() < 0.6 else f"t{user}"
            visit(user, day * DAY, thief, 0.5 * size + 2.2, random.geometric(0.3), True)
    events = pd.DataFrame(sorted(rows), columns=["ts", "user", "device", "merchant", "amount", "y"])
    events["ts"] = pd.to_datetime(events.ts + 1_700_006_400, unit="s")
    return Log(events.drop(columns="y"), events.y.to_numpy(object))


def derive(log: Log, **options: Any) -> pd.DataFrame:
    """Observe each day after the labels of the eighth day before have come."""
    profiles, days, events, rows = (
        log.profiles(**options),
        log.days,
        log.events.to_dict("records"),
        [],
    )
    for day in range(days.max() + 1):
        for row in np.flatnonzero(days == day - DELAY_DAYS):
            profiles.label_one(events[row], log.labels[row])
        rows += [profiles.observe_one(events[row]) for row in np.flatnonzero(days == day)]
    return pd.DataFrame(rows)


def score_yails(
    log: Log, X: pd.DataFrame, is_rare: np.ndarray, seed: int = 0, frozen: bool = False
) -> np.ndarray:
    """A frozen scorecard is replaced each week."""
    model, days, scores = YAILSClassifier(seed=seed), log.days, np.zeros(len(X))
    for day in range(DELAY_DAYS, days.max() + 1):
        known = days == day - DELAY_DAYS
        model.learn_many(X[known], is_rare[known])
        if day >= FIRST_SCORED_DAY:
            if (day - FIRST_SCORED_DAY) % REFIT_DAYS == 0:
                scorer = model.freeze() if frozen else model
            scores[days == day] = scorer.predict_proba_many(X[days == day])[True]
    return scores


def score_lightgbm(log: Log, X: pd.DataFrame, is_rare: np.ndarray) -> np.ndarray:
    """It is refitted each week, on the numbers alone."""
    from lightgbm import LGBMClassifier

    model = LGBMClassifier(n_estimators=100, learning_rate=0.05, reg_lambda=5, n_jobs=1, verbose=-1)
    numbers, days, scores = X.select_dtypes("number").to_numpy(), log.days, np.zeros(len(X))
    for day in range(FIRST_SCORED_DAY, days.max() + 1, REFIT_DAYS):
        known, asked = days <= day - DELAY_DAYS, (day <= days) & (days < day + REFIT_DAYS)
        model.fit(numbers[known], is_rare[known])
        scores[asked] = model.predict_proba(numbers[asked])[:, 1]
    return scores


def precision(log: Log, X: pd.DataFrame, score: Callable[..., np.ndarray], **options: Any) -> float:
    is_rare = log.labels == pd.Series(log.labels).value_counts().idxmin()
    scored = log.days >= FIRST_SCORED_DAY
    scores = score(log, X, is_rare, **options)
    return float(average_precision_score(is_rare[scored], scores[scored]))


def print_accuracy(logs: dict[str, Log]) -> None:
    rows = []
    for name, log in logs.items():
        X = derive(log)
        cases = {
            "Raw columns": (log.events, score_yails),
            "Profiles": (X, score_yails),
            "Their scorecard": (X, partial(score_yails, frozen=True)),
            "With `keep_ids`": (derive(log, keep_ids=True), score_yails),
        }
        runs = [[precision(log, *case, seed=seed) for seed in SEEDS] for case in cases.values()]
        figures = [f"{np.mean(run):.3f} ({min(run):.2f} to {max(run):.2f})" for run in runs]
        rows.append([name, *figures, f"{precision(log, X, score_lightgbm):.3f}"])
    print_table("Average precision from day 91", ["Log", *cases, "LightGBM, profiles"], rows)


class RiverProfiles:
    """The same features from River, but for the distinct and new values."""

    def __init__(self, entities: list[str]) -> None:
        def rolling(on: str, by: str, stat: Any, span: dt.timedelta) -> Any:
            return feature_extraction.Agg(on, by, utils.TimeRolling(stat, span))

        self.of_events, self.of_labels, self.of_all_time = {}, {}, {}
        for by in entities:
            for span in SPANS:
                self.of_events[f"{by}.count_{span}"] = rolling("one", by, stats.Sum, span)
                self.of_events[f"{by}.sum_{span}"] = rolling("amount", by, stats.Sum, span)
                self.of_labels[f"{by}.rate_{span}"] = rolling("is_rare", by, stats.Mean, span)
            self.of_labels[f"{by}.n_rare"] = rolling("is_rare", by, stats.Sum, SPANS[-1])
            self.of_all_time[f"{by}.usual"] = feature_extraction.Agg("amount", by, stats.Mean())
            self.of_all_time[f"{by}.first"] = feature_extraction.Agg("seconds", by, stats.Min())
            self.of_all_time[f"{by}.last"] = feature_extraction.Agg("seconds", by, stats.Max())
        self.features = self.of_events | self.of_labels | self.of_all_time

    def observe_one(self, event: dict[str, Any]) -> dict[str, Any]:
        ts = event["ts"]
        x = {**event, "one": 1, "seconds": ts.timestamp(), "hour": ts.hour, "day": ts.weekday()}
        for name, aggregate in self.features.items():
            (x[name],) = aggregate.transform_one(x).values()
        for aggregate in self.of_events.values():
            aggregate.learn_one(x, t=ts)
        for aggregate in self.of_all_time.values():
            aggregate.learn_one(x)
        return x

    def label_one(self, event: dict[str, Any], label: str) -> None:
        x = {**event, "is_rare": label == "fraud"}
        for aggregate in self.of_labels.values():
            aggregate.learn_one(x, t=x["ts"])


def print_speed(log: Log) -> None:
    """The two take turns on blocks of events, so that both meet the same machine."""
    events = [{**x, "ts": x["ts"].to_pydatetime()} for x in log.events.to_dict("records")]
    peers = {"Profiles": log.profiles(), "River": RiverProfiles(log.entities)}
    log.profiles().observe_many(log.events[:2], log.labels[:2])  # loads the kernels
    seconds = {name: np.zeros(2) for name in peers}
    for start in range(0, len(events), 5_000):
        block = events[start : start + 5_000]
        for name, peer in peers.items():
            began = time.process_time()
            for event in block:
                peer.observe_one(event)
            observed = time.process_time()
            for event, label in zip(block, log.labels[start:], strict=False):
                peer.label_one(event, label)
            seconds[name] += observed - began, time.process_time() - observed
    rows = [[name, *(1e6 * taken / len(events)).round(1)] for name, taken in seconds.items()]
    print_table("Microseconds for an event of `payments`", ["", "Observing", "Its label"], rows)
    began = time.process_time()
    log.profiles().observe_many(log.events, log.labels, label_delay="7d")
    print(f"A backfill takes {len(events) / (time.process_time() - began):,.0f} rows a second.\n")


def fill(n_users: int) -> list[str]:
    """Give each user one labelled payment, at one of 1,000 merchants."""
    profiles = Profiles("ts", ["user", "merchant"], ["amount"])
    for user in range(n_users):
        event = {"ts": 1.7e9 + user, "user": f"u{user}", "merchant": user % 1_000, "amount": 9.5}
        profiles.observe_one(event)
        profiles.label_one(event, "ok")
        if not user:
            before = resident_bytes()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1_024
    sizes = [profiles.memory_used, resident_bytes() - before, peak - before]
    return [f"{n_users:,}", f"{profiles.n_entities:,}", *(f"{size / 1e6:.0f}" for size in sizes)]


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def print_memory() -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        rows = pool.map(fill, [1_000_000, 3_000_000], chunksize=1)
    header = [
        "Users seen",
        "Entities kept",
        "`memory_used`, MB",
        "The process grew by",
        "At its peak",
    ]
    print_table("Memory", header, rows)


def main() -> None:
    parts = ["memory", "speed", "accuracy"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.profiles", description=__doc__)
    datasets.add_data_argument(parser, required=True)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    args = parser.parse_args()
    if "memory" in args.parts:
        print_memory()
    if "speed" in args.parts:
        print_speed(payments(args.data))
    if "accuracy" in args.parts:
        print_accuracy({"payments": payments(args.data), "takeovers": takeovers()})


if __name__ == "__main__":
    main()
