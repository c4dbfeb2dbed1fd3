"""Single calls beside River's Rust tree, batches beside loops, and every other method."""

import itertools
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

import numba
from river import tree

from benchmarks import datasets, synthetic
from benchmarks.datasets import Dataset
from benchmarks.markdown import print_table
from benchmarks.speed.timing import (
    call_on_each,
    duration,
    megabytes,
    seconds,
    seconds_per_call,
    trained,
)
from benchmarks.streams.protocols import events_per_second, with_unknowns
from yails_stream import YAILSClassifier

EXPERT_RULE = "IF x0 > {} AND x1 <= 0.01 THEN c0"


def predict(data: Path | None) -> None:
    """Both models learn 10,000 rows of 10 numeric features, and are asked the next 5,000."""
    rows = []
    for name, stream in (
        ("hyper", datasets.load("hyper", data)),
        ("synthetic, 2 classes", synthetic.stream(15_000)),
        ("synthetic, 5 classes", synthetic.stream(15_000, n_classes=5)),
    ):
        past, queries = stream.take(range(10_000)), stream.rows[10_000:15_000]
        models = [trained(new(), past) for new in (YAILSClassifier, tree.HoeffdingTreeClassifier)]
        ours, theirs = (seconds_per_call(model.predict_one, queries) for model in models)
        probabilities = (seconds_per_call(model.predict_proba_one, queries) for model in models)
        rows.append([name, *map(duration, (ours, theirs, *probabilities))])
    header = ["Stream", "`predict_one`", "Rust tree", "`predict_proba_one`", "Rust tree"]
    print_table("One query of 10 features, beside River's Hoeffding tree", header, rows)


def batches(data: Path | None) -> None:
    mixed = datasets.load("agrawal", data)
    cases = {
        "100 rows, numeric": synthetic.stream(100),
        "1,000 rows, numeric": synthetic.stream(1_000),
        "100,000 rows, numeric": synthetic.stream(100_000),
        f"{len(mixed):,} rows, with text (agrawal)": mixed,
    }
    rows = []
    for name, stream in cases.items():
        learn_loop, learn_many, predict_loop, predict_many = times = _loop_and_batch(stream)
        gains = learn_loop / learn_many, predict_loop / predict_many
        rates = [f"{len(stream) / time:,.0f}" for time in times]
        rows.append([name, *rates[:2], f"{gains[0]:.2f}", *rates[2:], f"{gains[1]:.2f}"])
    header = ["pandas frame", "`learn_one` loop", "`learn_many`", "Gain"]
    header += ["`predict_one` loop", "`predict_many`", "Gain"]
    print_table("Rows/s in batches", header, rows)


def _loop_and_batch(stream: Dataset) -> tuple[float, float, float, float]:
    """The loops get their dicts ready made; the batches pay for reading the frame."""
    frame, labels = stream.frame()
    model = trained(YAILSClassifier(), stream)
    repeat = 2 if len(stream) > 10_000 else 9
    return (
        seconds(lambda: trained(YAILSClassifier(), stream), repeat),
        seconds(lambda: YAILSClassifier().learn_many(frame, labels), repeat),
        seconds(lambda: call_on_each(model.predict_one, stream.rows)),
        seconds(lambda: model.predict_many(frame)),
    )


def bulk(data: Path | None) -> None:
    """Both models learn a stream, and answer a pandas frame of its rows, repeated as need be."""
    from lightgbm import LGBMClassifier

    cases = {
        "synthetic, 2 classes": synthetic.stream(20_000),
        "synthetic, 5 classes": synthetic.stream(20_000, n_classes=5),
        **{name: datasets.load(name, data, 20_000) for name in ("elec2", "adult") if data},
    }
    rows = []
    for name, stream in cases.items():
        frame, labels = stream.frame()
        model, few = trained(YAILSClassifier(), stream), frame[:100].copy()
        frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
        trees = LGBMClassifier(n_estimators=100, n_jobs=1, verbose=-1).fit(frame, labels)
        many = frame.sample(100_000, replace=True, random_state=0)
        with mock.patch.object(numba.config, "NUMBA_NUM_THREADS", 1):
            ours = seconds(partial(model.predict_proba_many, many))
        theirs = seconds(partial(trees.predict_proba, many), repeat=3)
        batch = seconds(partial(model.predict_proba_many, few), repeat=200)
        loop = seconds(partial(call_on_each, model.predict_proba_one, stream.rows[:100]), 200)
        large = duration(ours), duration(theirs), f"{theirs / ours:.1f}"
        rows.append([name, *large, duration(batch), duration(loop)])
    header = ["Stream", "100,000 rows", "LightGBM, 100 trees", "Times quicker"]
    header += ["100 rows", "`predict_proba_one` on each"]
    print_table("`predict_proba_many` on one core", header, rows)


def experts(data: Path | None) -> None:
    """The expert rules seldom match, so that each event is tested against all of them."""
    stream = synthetic.stream(30_000)
    rows = []
    for n_rules in (0, 10, 100):
        models = [YAILSClassifier() for _ in range(3)]
        for model, index in itertools.product(models, range(n_rules)):
            model.add_rule(EXPERT_RULE.format(index / n_rules), check=False)
        rate = max(events_per_second(model, stream) for model in models)
        query = seconds_per_call(models[0].predict_one, stream.rows[:5_000])
        rows.append([n_rules, duration(1 / rate), duration(query)])
    print_table("With expert rules", ["Rules", "Predict and learn", "`predict_one`"], rows)


def methods(data: Path | None) -> None:
    large = YAILSClassifier(window=8_192, max_rules=2_048)
    cases = {
        "Young: 200 rows, 10 features": (YAILSClassifier(), synthetic.stream(200)),
        "Default: 10 features": (YAILSClassifier(), synthetic.stream(20_000)),
        "Large: window 8,192, 2,048 rules, 100 features, 20 classes": (
            large,
            synthetic.stream(12_000, n_features=100, n_classes=20),
        ),
    }
    columns = [_time_methods(trained(model, stream), stream) for model, stream in cases.values()]
    rows = [[name, *(column[name] for column in columns)] for name in columns[0]]
    print_table("The other methods", ["", *cases], rows)


def _time_methods(model: YAILSClassifier, stream: Dataset) -> dict[str, str]:
    recent = stream.take(range(len(stream))[-2_000:])
    times = {
        f"`{method.__name__}`": seconds_per_call(method, recent.rows)
        for method in (model.predict_one, model.answer_one)
    }
    blanked = with_unknowns(recent).rows
    times["`predict_one`, a quarter unknown"] = seconds_per_call(model.predict_one, blanked)
    for method in (model.explain_one, model.debug_one):
        times[f"`{method.__name__}`"] = seconds_per_call(method, recent.rows[:20])

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.yails")
        times["`save`"] = seconds(partial(model.save, path))
        times["`load`"] = seconds(partial(YAILSClassifier.load, path))
        file_size = path.stat().st_size
        for name, read in (
            ("`foreground`", lambda fresh: fresh.foreground),
            ("`background`", lambda fresh: fresh.background),
            ("`feature_importances`", lambda fresh: fresh.feature_importances),
            ("`freeze`", lambda fresh: fresh.freeze()),
            ("`preview_rule`", lambda fresh: fresh.preview_rule(EXPERT_RULE.format(0.5))),
            ("`to_dataframe`", lambda fresh: fresh.to_dataframe()),
        ):
            # Each run reads a model of its own, so that no run finds an earlier one's work.
            copies = (YAILSClassifier.load(path) for _ in range(3))
            times[name] = min(seconds(partial(read, fresh), repeat=1) for fresh in copies)
    times["`distill`"] = seconds(model.distill, repeat=1)

    return {name: duration(time) for name, time in times.items()} | {
        "Rules": f"{len(model.foreground) + len(model.background):,}",
        "File": f"{file_size / 1e6:.2f} MB",
        "Memory": f"{megabytes(model):.2f} MB",
    }
