"""`yails evaluate`: predict each row, then learn it."""

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa

from yails_service.cli.commands import answers
from yails_service.cli.commands.models import compile_if_needed
from yails_service.cli.commands.rows import nothing_to_learn, reading
from yails_service.cli.commands.scores import Baselines, Classes, Scores
from yails_service.cli.errors import CommandError
from yails_service.cli.reading.batches import Batch
from yails_service.cli.reading.cells import Values
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import counted, print_json, print_table, printable, say
from yails_stream import YAILSClassifier

OURS = "YAILS"
SHOWN_RULES = 5


def run(
    source: Source,
    params: Sequence[str],
    peers: Sequence[str],
    *,
    paper: bool,
    save: Path | None,
    as_json: bool,
) -> None:
    if save is not None:
        _check_target(save, source)
    settings = _settings(params, paper=paper)
    reader = Reader(replace(source, declared_nominal=settings["nominal_attributes"] or ()))
    batches = iter(reader)
    first = next(batches, None)  # a fault in the file's head shows before any compiling
    if first is None:
        raise nothing_to_learn(reader)
    compile_if_needed()
    settings["nominal_attributes"] = list(reader.roles.nominal) or None
    model = YAILSClassifier(**settings)

    learners: dict[str, Callable[[Batch], Values]] = {
        OURS: lambda batch: answers.predict_then_learn(model, batch, reader)
    }
    for peer in map(str, peers):
        from yails_service.cli.commands.peers import RiverModel

        learners[peer] = RiverModel(peer, reader.roles.nominal, first).predict_then_learn

    # A kernel loads at its first call, which should not count against the model's speed.
    answers.predict_then_learn(YAILSClassifier(), Batch([1], pa.array([0]), {"x": [0.0]}), reader)

    scores = {name: Scores() for name in learners}
    baselines, classes = Baselines(), Classes()
    with reading(reader, "Learning") as done:
        for batch in chain([first], batches):
            truths = classes.encode(batch.labels)
            for name, learn in learners.items():
                start = time.perf_counter()
                given = learn(batch)
                scores[name].seconds += time.perf_counter() - start
                scores[name].add(truths, classes.encode(given))
            baselines.add(truths)
            done(batch.numbers[-1])

    ours = scores.pop(OURS)
    sizes = Counter({label: int(ours.truths[code]) for label, code in classes.codes.items()})
    report = {
        "n": sizes.total(),
        **ours.summary(),
        **baselines.summary(),
        "unlabelled": reader.unlabelled,
        "classes": [{"label": label, "n": n} for label, n in sizes.most_common() if n],
        "features": {feature.name: feature.kind for feature in model.features},
        "foreground_rules": len(model.foreground),
        "background_rules": len(model.background),
        "compared": {name: score.summary() for name, score in scores.items()},
    }
    if as_json:
        print_json(report)
    else:
        _print_report(report, model)
    if save is not None:
        _save(model, save)


def _settings(params: Sequence[str], *, paper: bool) -> dict[str, Any]:
    settings = (YAILSClassifier.paper() if paper else YAILSClassifier()).params
    for param in params:
        name, equals, text = param.partition("=")
        name = name.replace("-", "_")
        if not equals or name not in settings:
            raise CommandError(
                f"--param {param!r} is not NAME=VALUE with one of {', '.join(settings)}."
            )
        try:
            settings[name] = orjson.loads(text)
        except orjson.JSONDecodeError:
            settings[name] = text
    try:
        return YAILSClassifier(**settings).params
    except (ValueError, TypeError) as error:
        raise CommandError(f"--param: {error}") from None


def _check_target(path: Path, source: Source) -> None:
    """Find out now, not after the whole file has been learned."""
    if path.exists() and path.samefile(source.path):
        raise CommandError(f"--save {path} would overwrite the data file.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise CommandError(
            f"cannot save to {path}: {path.parent} is no folder that can be written."
        )


def _save(model: YAILSClassifier, path: Path) -> None:
    try:
        model.save(path)
    except OSError as error:
        raise CommandError(f"cannot save to {path}: {error.strerror}") from None
    say(f"Saved the model to {path}.")


def _print_report(report: dict[str, Any], model: YAILSClassifier) -> None:
    def row(name: str, score: dict[str, Any]) -> list[str]:
        speed = report["n"] / score["seconds"]
        return [
            name,
            f"{score['accuracy']:.2%}",
            f"{score['kappa']:.3f}",
            f"{score['macro_f1']:.3f}",
            f"{speed:,.0f}",
        ]

    kinds = Counter(report["features"].values())
    features = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items()) or "none"
    print(f"Rows: {report['n']:,}   Classes: {len(report['classes']):,}   Features: {features}\n")
    rows = [
        row(OURS, report),
        *(row(f"River {name}", score) for name, score in report["compared"].items()),
        ["Commonest label", f"{report['majority_accuracy']:.2%}"],
        ["Last label", f"{report['last_label_accuracy']:.2%}"],
    ]
    print_table(["", "Accuracy", "Kappa", "Macro F1", "Rows/s"], rows, text_column=0)
    if rules := model.foreground:
        print(f"\nThe best of {counted(len(rules), 'foreground rule')}, as the file ends:")
        for rule in rules[:SHOWN_RULES]:
            print(f"  {printable(str(rule))}")
