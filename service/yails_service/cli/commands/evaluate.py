"""`yails evaluate`: predict each row, then learn it."""

import os
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from yails_service.cli.commands import models
from yails_service.cli.commands.columns import read_for
from yails_service.cli.commands.event_logs import as_events
from yails_service.cli.commands.parameters import read_costs, read_params, read_profiles
from yails_service.cli.commands.prequential import Evaluation, Yails
from yails_service.cli.commands.report import Report, print_report
from yails_service.cli.commands.rows import nothing_to_learn, reading
from yails_service.cli.errors import CommandError, bad_arguments
from yails_service.cli.reading.batches import Batch, distinct
from yails_service.cli.reading.reader import Reader
from yails_service.cli.reading.roles import listed
from yails_service.cli.reading.source import Source
from yails_service.cli.terminal import print_json, say
from yails_stream import ProfiledClassifier, Profiles, YAILSClassifier
from yails_stream.profiles import read_span

MAX_CLASSES = 4096  # an id or an amount would fill the memory with classes
_FIGURES = ("accuracy", "kappa", "macro_f1", "log_loss", "per_class")


def run(
    source: Source,
    params: Sequence[str],
    costs: Sequence[str],
    peers: Sequence[str],
    profile: Sequence[str],
    *,
    paper: bool,
    delay: str | None,
    start: Path | None,
    save: Path | None,
    as_json: bool,
) -> None:
    if save is not None:
        _check_target(save, source)
    if start is not None and (params or paper or source.nominal or source.text or source.entity):
        raise CommandError("--from keeps the model's parameters. `yails configure` changes them.")
    saved = models.load_model(start) if start else models.Saved(_new_model(params, paper=paper))
    wait = _read_delay(delay, source, saved.profiled)
    reader = Reader(read_for(saved, source))
    batches = iter(reader)
    first = next(batches, None)  # a fault in the file's head shows before any compiling
    if first is None:
        raise nothing_to_learn(reader)
    model, profiled = saved
    of_profiles = read_profiles(source, reader.roles, profile)
    if start is None:
        nominal, text = list(reader.roles.nominal) or None, list(reader.roles.text) or None
        model = model.clone({"nominal_attributes": nominal, "text_attributes": text})
        with bad_arguments("the profiles: "):
            profiled = ProfiledClassifier(Profiles(**of_profiles), model) if of_profiles else None
    if profiled:
        profiled.label_delay = wait or None
    batches = as_events(chain([first], batches), reader, profiled)
    if (first := next(batches, None)) is None:
        raise nothing_to_learn(reader)
    if given_costs := read_costs(costs, [*model.classes, *distinct(first.labels)]):
        model.mutate({"costs": (model.params["costs"] or {}) | given_costs})
    models.compile_if_needed()

    ours, others = Evaluation(Yails(model), reader, wait), {}
    for peer in map(str, peers):
        from yails_service.cli.commands.peers import RiverModel

        others[peer] = Evaluation(RiverModel(peer, reader.roles.nominal, first), reader, wait)

    # A kernel loads at its first call, which should not count against the model's speed.
    Evaluation(Yails(type(model)()), reader, 0).take(Batch([1], pa.array([0]), {"x": [0.0]}), 1)

    labels: set[Any] = set()
    with reading(reader, "Learning") as done:
        for batch in chain([first], batches):
            labels.update(distinct(batch.labels))
            if len(labels) > MAX_CLASSES:
                raise CommandError(
                    f"there are more than {MAX_CLASSES:,} different labels. "
                    "--label must name a column of classes."
                )
            for evaluation in (ours, *others.values()):
                evaluation.take(batch, len(labels) + len(model.classes))
            done(batch.numbers[-1])
        ours.finish()
    if not ours.board.n:
        raise CommandError(f"--delay {wait} is as long as the file, so no row can be scored.")
    if unused := [str(label) for label in given_costs if label not in labels]:
        say(f"Note: --cost names {listed(unused)}, which no row has as its label.")

    report = _report(model, ours, others) | {"delay": wait, "unlabelled": reader.unlabelled}
    try:
        if as_json:
            print_json(report)
        else:
            print_report(report, model)
    finally:  # the report's reader may have gone, as `head` does
        if save is not None:
            models.save_model(models.Saved(model, profiled), save)
            say(f"Saved the model to {save}.")


def _new_model(params: Sequence[str], *, paper: bool) -> YAILSClassifier:
    of_paper = YAILSClassifier.paper().params
    start = of_paper if paper else {}
    given = read_params(params, start or YAILSClassifier().params | of_paper)
    with bad_arguments("--param: "):
        return YAILSClassifier.from_params(start | given)


def _read_delay(
    given: str | None, source: Source, profiled: ProfiledClassifier | None
) -> int | str:
    """Return a number of rows, or a span of time. A saved model's profiles keep theirs."""
    has_profiles = bool(profiled or source.entity)
    if given is None and profiled and profiled.label_delay:
        saved = profiled.label_delay
        return saved if isinstance(saved, str) else f"{saved}s"
    if given is None and has_profiles:
        say("Note: each label counts from the very next row. If yours come late, pass --delay.")
    delay: int | str = given if given and not given.isdecimal() else int(given or 0)
    if isinstance(delay, str) and not (profiled or source.time):
        raise CommandError(f"--delay {delay} needs --time, the column of each row's time.")
    if isinstance(delay, int) and (delay if has_profiles else source.time):
        raise CommandError("with --time, give --delay as a span of time, such as 7d.")
    with bad_arguments():
        read_span("--delay", delay)
    return delay


def _check_target(path: Path, source: Source) -> None:
    """Find out now, not after the whole file has been learned."""
    if path.exists() and path.samefile(source.path):
        raise CommandError(f"--save {path} would overwrite the data file.")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise CommandError(
            f"cannot save to {path}: {path.parent} is no folder that can be written."
        )


def _report(model: YAILSClassifier, ours: Evaluation, others: dict[str, Evaluation]) -> Report:
    report = _figures(ours, *_FIGURES, "majority_accuracy", "last_label_accuracy")
    sizes = Counter(ours.unscored) + Counter({c["label"]: c["n"] for c in report["per_class"]})
    return {
        "n": sizes.total(),
        **report,
        "classes": [{"label": label, "n": n} for label, n in sizes.most_common()],
        "features": {feature.name: feature.kind for feature in model.features},
        "foreground_rules": len(model.foreground),
        "background_rules": len(model.background),
        "compared": {name: _figures(evaluation, *_FIGURES) for name, evaluation in others.items()},
    }


def _figures(evaluation: Evaluation, *names: str) -> Report:
    scores: Report = dict(evaluation.board.scores("lifetime"))
    return {name: scores[name] for name in names} | {"seconds": evaluation.seconds}
